package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"rein/internal/clip"
	"rein/internal/config/gitdir"
	"rein/internal/workspace"
)

// git runs git outside the sandbox, on files that a model has written. So it
// says where the repository is, whatever .git holds by now, and turns off all
// that would start a program or reach a host. Only commands that do not look
// into nested repositories may go through it: those have settings of their own.
type git struct {
	ws       *workspace.Workspace
	dir      string
	env      []string
	settings []string // names and values in turn
}

func (r *Repo) gitAt(ctx context.Context, at gitdir.Repo) (git, error) {
	g := git{ws: r.ws, dir: at.Checkout, env: []string{
		"GIT_DIR=" + at.Own, "GIT_COMMON_DIR=" + at.Common, "GIT_WORK_TREE=" + at.Checkout,
		"GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C",
	}}
	listing, err := g.run(ctx, "config", "-z", "--list")
	g.settings = []string{
		"core.hooksPath", os.DevNull, "core.fsmonitor", "false", "core.splitIndex", "false", "core.safecrlf", "false", "core.quotePath", "false",
		"submodule.recurse", "false", "commit.gpgSign", "false", "log.showSignature", "false", "merge.conflictStyle", "merge",
		"lfs.url", "file://" + os.DevNull, "lfs.skipDownloadErrors", "true",
	}
	identity := map[string]string{"user.name": "rein", "user.email": cmp.Or(r.ws.Getenv("EMAIL"), "rein@localhost")}
	for _, entry := range fields(listing) {
		key, value, _ := strings.Cut(entry, "\n")
		section, variable := key[:max(0, strings.IndexByte(key, '.'))], key[strings.LastIndexByte(key, '.')+1:]
		switch {
		case section == "user" && value != "":
			delete(identity, key)
		case section == "filter" && variable != "required" && !isLFS(value):
			g.settings = append(g.settings, key, "")
		case section == "merge" && variable == "driver" && value != "true": // which is how people say "keep ours"
			g.settings = append(g.settings, key, "git merge-file %A %O %B")
		case section == "hook" && variable == "command":
			g.settings = append(g.settings, strings.TrimSuffix(key, variable)+"enabled", "false")
		}
	}
	for key, value := range identity {
		g.settings = append(g.settings, key, value)
	}
	return g, err
}

// isLFS reports whether a filter is Git LFS's, which runs nothing from the tree.
func isLFS(command string) bool {
	return slices.Contains([]string{"git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"}, strings.Replace(command, " --skip", "", 1))
}

// redirectsGit reports whether a variable is one with which a caller, such as a
// hook that started rein, would point git at other files or programs.
func redirectsGit(pair string) bool {
	name, ours := strings.CutPrefix(pair, "GIT_")
	return ours && !slices.ContainsFunc([]string{"AUTHOR_", "COMMITTER_", "CONFIG_GLOBAL=", "CONFIG_SYSTEM=", "CONFIG_NOSYSTEM=", "EXEC_PATH="},
		func(kept string) bool { return strings.HasPrefix(name, kept) })
}

// withIndex returns g with another index file.
func (g git) withIndex(path string) git {
	g.env = append(slices.Clip(g.env), "GIT_INDEX_FILE="+path)
	return g
}

// failure is an exit of git with a code other than 0.
type failure struct {
	code       int
	verb, said string
}

func (f *failure) Error() string {
	text := "git " + f.verb + ": " + clip.Inert(clip.Line(f.said, 1000))
	if strings.Contains(f.said, "filter") && strings.Contains(f.said, "failed") {
		text += ". rein runs no filter but Git LFS's, since a filter can run the project's files outside the sandbox. If the files can do without it, unset its filter.NAME.required"
	}
	return text
}

// saidNo reports whether err is git's answer "no": the exit code 1.
func saidNo(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.code == 1
}

// run returns git's output, less its last newline.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

// feed is run with input. A git that has started is left to finish: killed, it
// would leave its locks, and half of its files.
func (g git) feed(ctx context.Context, input string, args ...string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	env := append(slices.Clip(g.env), fmt.Sprint("GIT_CONFIG_COUNT=", len(g.settings)/2))
	for i := range len(g.settings) / 2 {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, g.settings[2*i]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, g.settings[2*i+1]))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gitTimeout)
	defer cancel()
	var out, said strings.Builder
	exit, err := g.ws.Run(ctx, workspace.Command{Args: append([]string{"git"}, args...), Dir: g.dir, Env: env, Stdin: []byte(input), Stdout: &out, Stderr: &said})
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	if exit.Code != 0 {
		err = &failure{exit.Code, args[0], said.String()}
	}
	return strings.TrimSuffix(out.String(), "\n"), err
}

// fields splits the output of a command with -z.
func fields(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// resolve returns the commit that a name stands for, or "" if there is none.
func (g git) resolve(ctx context.Context, name string) (string, error) {
	id, err := g.run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if saidNo(err) {
		return "", nil
	}
	return id, err
}

// contains reports whether commit is tip or one of its ancestors.
func (g git) contains(ctx context.Context, tip, commit string) (bool, error) {
	_, err := g.run(ctx, "merge-base", "--is-ancestor", "--end-of-options", commit, tip)
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// commitTree makes a commit that no branch has yet. Empty parents are left out.
func (g git) commitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range slices.Compact(parents) {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return g.feed(ctx, strings.TrimSpace(strings.ReplaceAll(message, "\x00", ""))+"\n", args...)
}

// commitIndex commits the index on top of parent, or returns parent if they are the same.
func (g git) commitIndex(ctx context.Context, message, parent string, more ...string) (string, error) {
	tree, err := g.run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	if parent != "" && len(more) == 0 {
		if old, err := g.run(ctx, "rev-parse", parent+"^{tree}"); old == tree || err != nil {
			return parent, err
		}
	}
	return g.commitTree(ctx, tree, message, append([]string{parent}, more...)...)
}

func all(string) bool { return true }

// stage brings the index up to date with the files that are
// wanted. It is git add -A, which would run git in each nested repository. It
// returns the untracked ones of those, which no commit can hold.
func (g git) stage(ctx context.Context, wanted func(name string) bool) (nested []string, err error) {
	changed, err := g.run(ctx, "diff-files", "-z", "--name-status", "--ignore-submodules=dirty")
	if err != nil {
		return nil, err
	}
	untracked, err := g.run(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var gone, present []string
	for change := range slices.Chunk(fields(changed), 2) {
		if change[0] == "D" {
			gone = append(gone, change[1])
		} else {
			present = append(present, change[1])
		}
	}
	for _, name := range fields(untracked) {
		if strings.HasSuffix(name, "/") {
			nested = append(nested, name)
		} else {
			present = append(present, name)
		}
	}
	if len(gone) > 0 {
		_, err = g.feed(ctx, strings.Join(gone, "\x00"), "update-index", "--force-remove", "-z", "--stdin")
	}
	if present = slices.DeleteFunc(present, func(name string) bool { return !wanted(name) }); len(present) > 0 && err == nil {
		_, err = g.feed(ctx, strings.Join(present, "\x00"), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	}
	return nested, err
}
