package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"rein/internal/config"
	"rein/internal/gitignore"
	"rein/internal/jsonx"
	"rein/internal/workspace"
	"rein/internal/workspace/undo"
	"rein/llm"
	"rein/session"
)

// The most that is copied into a task that cannot start from a commit.
const (
	maxSnapshotFiles = 20_000
	maxSnapshotBytes = 200 << 20
)

// past is a session that is being made into a task.
type past struct {
	*Lab
	project *config.Config
	header  session.Header
	prompt  string
	patch   string   // the file that has its changes
	built   []string // the binary files that it made, such as compiled programs
}

// FromSession writes a task to the new folder dir. Its prompt is what the user
// said in the session whose id starts so, its start is the project as it was
// then, and its reference solution is what the agent changed. Its check puts
// back the tests as the session left them, and runs command.
func (l *Lab) FromSession(ctx context.Context, id, dir, command string) error {
	if _, err := os.Lstat(dir); err == nil {
		return fmt.Errorf("%s exists already: name a new folder", dir)
	}
	p, err := l.readSession(ctx, id)
	if err != nil {
		return err
	}
	draft := filepath.Join(l.scratch, "draft")
	start, end := filepath.Join(draft, startFolder), filepath.Join(l.scratch, "end")
	commit, err := p.findStart(ctx, start)
	if err == nil {
		err = cmp.Or(os.CopyFS(end, os.DirFS(start)), p.apply(ctx, end))
	}
	if err != nil {
		return err
	}
	if commit != "" {
		err = os.RemoveAll(start)
	}
	tests, failed := copyTests(end, filepath.Join(draft, checkFolder))
	if rel, _ := filepath.Rel(p.project.Root, p.project.Dir); rel != "." { // the one is in the other
		command = "cd './" + strings.ReplaceAll(filepath.ToSlash(rel), "'", `'\''`) + "'\n" + command
		p.prompt = fmt.Sprintf("Work in %s.\n\n%s", rel, p.prompt)
	}
	if tests > 0 {
		command = restoreTests + command
	}
	if err = cmp.Or(err, failed,
		writeFile(filepath.Join(draft, taskFile), p.taskText(dir, commit)),
		writeFile(filepath.Join(draft, checkScript), []byte(command+"\n")),
		os.Rename(p.patch, filepath.Join(draft, solutionPatch)),
	); err != nil {
		return err
	}
	return os.CopyFS(dir, os.DirFS(draft))
}

const restoreTests = `# Put the tests back, whatever the agent has done to them.
tar -C "$CHECK" -cf - . | tar -xmof -
`

// taskText is the task.md for the folder dir. It names the project in any case,
// since that now holds the solution.
func (p *past) taskText(dir, commit string) []byte {
	root := p.project.Root
	dir = workspace.Real(p.cfg.Workspace().Abs(dir))
	if rel, err := filepath.Rel(dir, root); err == nil && workspace.Within(root, dir) {
		root = filepath.ToSlash(rel) // so that the task works in any clone
	}
	source := fmt.Sprintf("hide: [%s]", jsonx.Encode(root))
	if commit != "" {
		source = fmt.Sprintf("repo: %s\ncommit: %q", jsonx.Encode(root), commit)
	}
	return fmt.Appendf(nil, "---\nversion: %d\n%s\n---\n%s\n", taskVersion, source, p.prompt)
}

func (l *Lab) readSession(ctx context.Context, id string) (p *past, err error) {
	entry, err := l.cfg.FindSession(id)
	if err != nil {
		return nil, err
	}
	p = &past{Lab: l, patch: filepath.Join(l.scratch, solutionPatch)}
	if p.header, _, err = entry.Peek(); err != nil {
		return nil, err
	}
	for r, err := range session.Read(entry.Path) {
		if err != nil {
			return nil, err
		}
		if r.From == session.FromUser {
			p.prompt = strings.TrimSpace(p.prompt + "\n\n" + l.redact(Variant{}, llm.JoinText(r.Message.Content)))
		}
	}
	if p.project, err = config.Load(config.Options{Dir: p.header.Dir, Env: l.o.Env}); err != nil {
		return nil, err
	}
	history, err := undo.Open(ctx, p.project)
	if err != nil {
		return nil, err
	}
	defer history.Close()
	var patch strings.Builder
	if err := history.Diff(ctx, &patch, entry.ID, p.project.Root); err != nil {
		return nil, err
	}
	if patch.Len() == 0 {
		return nil, fmt.Errorf("rein has no changes of session %.8s: it made none, they were undone, or its checkpoints have expired. rein sessions lists others", entry.ID)
	}
	text, built := splitPatch(patch.String())
	p.built = built
	return p, os.WriteFile(p.patch, []byte(text), 0o600)
}

// splitPatch drops from a patch the binary files, which it only names, and returns those that are new.
func splitPatch(patch string) (text string, added []string) {
	const head = "\ndiff --git "
	files := slices.DeleteFunc(strings.Split("\n"+strings.TrimSuffix(patch, "\n"), head), func(file string) bool {
		_, names, binary := strings.Cut(file, "\nBinary files ")
		if name, isNew := strings.CutPrefix(strings.TrimSuffix(names, " differ"), "/dev/null and "); isNew {
			unquoted, _ := strconv.Unquote(name) // most are not quoted
			added = append(added, strings.TrimPrefix(cmp.Or(unquoted, name), "b/"))
		}
		return binary
	})
	return strings.TrimPrefix(strings.Join(files, head), "\n") + "\n", added
}

// apply applies the session's changes to dir, which is the lab's own and no repository.
func (p *past) apply(ctx context.Context, dir string, flags ...string) error {
	_, err := p.git(ctx, dir, slices.Concat([]string{"--git-dir=" + os.DevNull, "apply", "--whitespace=nowarn"}, flags, []string{p.patch})...)
	return err
}

// findStart writes the files that the session started from to dir. It returns
// the commit that has them, if one has.
func (p *past) findStart(ctx context.Context, dir string) (commit string, err error) {
	root, committed := p.project.Root, filepath.Join(p.scratch, "committed")
	// The log of HEAD counts whole seconds, so a commit in the session's first one may be the session's own.
	for _, at := range []time.Time{p.header.Time, p.header.Time.Add(-time.Second)} {
		commit, err = p.git(ctx, root, "rev-parse", "-q", "--verify", "HEAD@{"+at.UTC().Format("2006-01-02 15:04:05 -0700")+"}")
		if err == nil {
			err = cmp.Or(os.RemoveAll(committed), os.Mkdir(committed, 0o700), p.export(ctx, root, commit, committed), p.apply(ctx, committed, "--check"))
		}
		if err == nil {
			break
		}
		commit = ""
	}
	// If HEAD has not moved, what is uncommitted now, apart from the session's work, most likely was so then.
	if head, _ := p.git(ctx, root, "rev-parse", "HEAD"); commit == "" || head == commit {
		if err = p.snapshot(ctx, dir); err == nil {
			if err = p.apply(ctx, dir, "--reverse"); err != nil {
				err = fmt.Errorf("the files that the session changed have changed again since, and no commit has them as they were: %w", err)
			}
		}
		if commit == "" || err == nil && !sameFiles(dir, committed) {
			return "", err
		}
	}
	return commit, cmp.Or(os.RemoveAll(dir), os.MkdirAll(filepath.Dir(dir), 0o700), os.Rename(committed, dir))
}

// snapshot copies the project, without what git ignores and what may hold keys.
func (p *past) snapshot(ctx context.Context, dir string) error {
	ws, root := p.project.Workspace(), p.project.Root
	boundary, err := p.project.Boundary(nil)
	if err = cmp.Or(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	isNoTask := func(dir string) bool {
		_, err := os.Stat(filepath.Join(root, dir, taskFile))
		_, noCheck := os.Stat(filepath.Join(root, dir, checkScript))
		return err != nil || noCheck != nil
	}
	files, size := 0, int64(0)
	for f := range gitignore.Walk(ctx, ws, root, isNoTask) {
		from := filepath.Join(root, f.Path)
		info, err := os.Lstat(from)
		if err = cmp.Or(f.Err, err); err != nil {
			return err
		}
		if files, size = files+1, size+info.Size(); files > maxSnapshotFiles || size > maxSnapshotBytes {
			return fmt.Errorf("the session did not start from a commit, and %s has more than the %d files or %d MiB that rein would copy", root, maxSnapshotFiles, maxSnapshotBytes>>20)
		}
		if boundary.Zone(from) != workspace.Secret && !strings.HasPrefix(path.Base(f.Path)+".", ".env.") && !slices.Contains(p.built, f.Path) {
			if err := copyFile(from, filepath.Join(dir, f.Path)); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// copyFile copies a file with its mode, or a link as a link.
func copyFile(from, to string) error {
	info, err := os.Lstat(from)
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(to), 0o755)); err != nil {
		return err
	}
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, info.Mode().Perm())
}

func sameFiles(a, b string) bool {
	x, errA := digest(&Task{Dir: a})
	y, errB := digest(&Task{Dir: b})
	return errors.Join(errA, errB) == nil && x == y
}

// copyTests copies the files that are tests, going by their names.
func copyTests(from, to string) (count int, err error) {
	err = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("/._-", r) })
		if err != nil || entry.IsDir() || !slices.ContainsFunc(words, func(word string) bool {
			return slices.Contains([]string{"test", "tests", "testdata", "spec", "conftest"}, word)
		}) {
			return err
		}
		count++
		return copyFile(filepath.Join(from, name), filepath.Join(to, name))
	})
	return count, err
}
