package checkout

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/workspace"
)

// Keeper takes pictures of a checkout that a model works in.
//
// It has a repository, an index and a configuration of its own, so nothing that
// the checkout's .git says is obeyed, and the work outlasts that folder. Its git
// is confined too: a link that is swapped in while it reads leads to no secret.
type Keeper struct {
	git   git
	state State
	out   string // the file in which git leaves a pack, a bundle or a diff, until the next
}

// Keep returns the keeper of a checkout that is in the state s, and hands the
// checkout over to the model. confine is called once the keeper's repository is
// in dir, and returns a workspace that can write there and read the checkout.
func (c *Checkout) Keep(ctx context.Context, dir string, s State, confine func() (*workspace.Workspace, error)) (*Keeper, error) {
	g, own := c.git.local(), filepath.Join(dir, ".git")
	if err := g.each(ctx, []string{"clone", "--quiet", "--template=", "--no-checkout", "--", ".", dir}); err != nil {
		return nil, err
	}
	// With this index, which knows the files' times, only those that change are ever read.
	if err := os.Link(filepath.Join(g.dir, ".git", "index"), filepath.Join(own, "index")); err != nil {
		return nil, err
	}
	if s.Files != s.Head {
		if err := g.each(ctx, []string{"reset", "--quiet"}); err != nil {
			return nil, err
		}
	}
	ws, err := confine()
	return &Keeper{git{ws: ws, dir: g.dir}.local().with("GIT_DIR="+own, "GIT_WORK_TREE="+g.dir), s, filepath.Join(dir, "out")}, err
}

// At returns a keeper for a state whose objects c has, and whose files are not
// checked out. It can commit, bundle and diff, and must not look.
func (c *Checkout) At(s State) *Keeper {
	return &Keeper{c.git.local(), s, filepath.Join(c.git.dir, "out")}
}

// Look returns the checkout's present state.
func (k *Keeper) Look(ctx context.Context) (s State, err error) {
	s = k.state
	if err := k.lookAtRefs(ctx, &s); err != nil {
		return s, err
	}
	if err := k.openNested(ctx); err != nil {
		return s, err
	}
	if err := k.git.each(ctx, []string{"add", "--all"}); err != nil {
		return s, err
	}
	if s.Head != k.state.Head {
		if err := k.addCommitted(ctx, s.Head); err != nil {
			return s, err
		}
	}
	if s.Tree, err = k.git.text(ctx, "write-tree"); err != nil {
		return s, err
	}
	if s.Tree != k.state.Tree || s.Head != k.state.Head {
		if s.Files, err = k.git.text(ctx, "commit-tree", "-p", s.Head, "-m", "checkpoint", s.Tree); err != nil {
			return s, err
		}
	}
	k.state = s
	return s, nil
}

// lookAtRefs takes over the model's commits. If it has done away with its
// repository, those from before stay.
func (k *Keeper) lookAtRefs(ctx context.Context, s *State) error {
	theirs := filepath.Join(k.git.dir, ".git")
	list, err := k.git.text(ctx, "ls-remote", "--symref", theirs, "HEAD", "refs/heads/*", "refs/stash")
	if err != nil {
		return ctx.Err()
	}
	now := State{Refs: map[string]string{}}
	for line := range strings.Lines(list) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		switch target, symbolic := strings.CutPrefix(value, "ref: "); {
		case ref == "HEAD" && symbolic && strings.HasPrefix(target, "refs/heads/"):
			now.Branch = target
		case symbolic:
		case ref == "HEAD":
			now.Head = value
		case ref == "refs/stash" || strings.HasPrefix(ref, "refs/heads/"):
			now.Refs[ref] = value
		}
	}
	if now.Head == "" { // on a branch with no commit
		return nil
	}
	known := s.tips()
	news := slices.DeleteFunc(slices.AppendSeq([]string{now.Head}, maps.Values(now.Refs)), func(hash string) bool { return slices.Contains(known, hash) })
	if len(news) > 0 {
		if err := k.git.pipe(ctx, strings.Join(news, "\n")+"\n", nil, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--stdin", theirs); err != nil {
			return err
		}
	}
	s.Head, s.Branch, s.Refs = now.Head, now.Branch, now.Refs
	return nil
}

// openNested makes git treat a new repository in the checkout as a plain folder,
// whose files it would otherwise leave out. It does so for any folder in which
// the index has an entry; the next add removes that again.
func (k *Keeper) openNested(ctx context.Context) error {
	const depth = 10
	for range depth {
		list, err := k.git.text(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		var entries strings.Builder
		for path := range strings.SplitSeq(list, "\x00") {
			if strings.HasSuffix(path, "/") {
				fmt.Fprintf(&entries, "100644 %s\t%s.rein-nested\x00", k.state.Base, path) // any hash will do
			}
		}
		if err != nil || entries.Len() == 0 {
			return err
		}
		if err := k.git.pipe(ctx, entries.String(), nil, "update-index", "-z", "--index-info"); err != nil {
			return err
		}
	}
	return nil
}

// addCommitted takes in the files that the model has committed though git ignores them.
func (k *Keeper) addCommitted(ctx context.Context, head string) error {
	list, err := k.git.text(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", head, "--")
	var paths strings.Builder
	for path := range strings.SplitSeq(list, "\x00") {
		file := filepath.Join(k.git.dir, path)
		if info, err := os.Lstat(file); err == nil && !info.IsDir() && workspace.Real(filepath.Dir(file)) == filepath.Dir(file) {
			paths.WriteString(path + "\x00")
		}
	}
	if err != nil || paths.Len() == 0 {
		return err
	}
	return k.git.pipe(ctx, paths.String(), nil, "update-index", "-z", "--add", "--remove", "--stdin")
}

// Pack returns the objects that s has and since lacks.
func (k *Keeper) Pack(ctx context.Context, s, since State) (*os.File, error) {
	revs := strings.Join(s.tips(), "\n") + "\n^" + strings.Join(since.tips(), "\n^") + "\n"
	return k.git.file(ctx, revs, k.out, "pack-objects", "--quiet", "--revs", "--thin", "--stdout", "--delta-base-offset")
}

// Commit returns a commit with all of the work as it was last looked at: the
// model's own if that has it all, or "" if no file differs from the base.
func (k *Keeper) Commit(ctx context.Context, message string) (string, error) {
	s := k.state
	list, err := k.git.text(ctx, "rev-parse", s.Base+"^{tree}", s.Head+"^{tree}", s.Files+"^{tree}")
	trees := strings.Fields(list)
	switch {
	case err != nil || trees[2] == trees[0]:
		return "", err
	case trees[2] == trees[1]:
		return s.Head, nil
	}
	var commit strings.Builder
	err = k.git.pipe(ctx, strings.ReplaceAll(message, "\x00", "")+"\n", &commit, "commit-tree", "-p", s.Head, trees[2])
	return strings.TrimSpace(commit.String()), err
}

// Bundle returns the commit as a branch, for anyone who has the base.
func (k *Keeper) Bundle(ctx context.Context, commit, branch string) (*os.File, error) {
	ref := "refs/heads/" + branch
	if err := k.git.each(ctx, []string{"update-ref", "--", ref, commit}); err != nil {
		return nil, err
	}
	// A job that only went back in history has no new commit, and git makes no empty bundle.
	since := []string{"^" + k.state.Base}
	if k.git.each(ctx, []string{"merge-base", "--is-ancestor", commit, k.state.Base}) == nil {
		since = []string{"--max-count=1"}
	}
	return k.git.file(ctx, "", k.out, slices.Concat([]string{"bundle", "create", "--quiet", "-", ref}, since)...)
}

// Diff returns the changes from the base to the commit, as git apply takes them.
func (k *Keeper) Diff(ctx context.Context, commit string) (*os.File, error) {
	return k.git.file(ctx, "", k.out, "diff-tree", "-r", "--patch", "--binary", "--find-renames", k.state.Base, commit)
}
