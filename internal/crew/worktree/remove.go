package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/clip"
	"rein/internal/workspace"
)

// Status is what a worktree holds that is nowhere else.
type Status struct {
	// Now is a commit of its files as they stand, to compare with its Base.
	Now string
	// Branches are those of its own with commits that have not landed.
	Branches []string
	// Uncommitted are files, and Loose what no commit can hold: nested
	// repositories, and ignored files that are not known to be caches.
	Uncommitted, Loose []string
}

// Landed reports whether the worktree could go with nothing lost.
func (s Status) Landed() bool { return len(s.Branches)+len(s.Uncommitted)+len(s.Loose) == 0 }

func (s Status) String() string {
	var parts []string
	for i, list := range [][]string{s.Branches, s.Uncommitted, s.Loose} {
		if len(list) > 0 {
			parts = append(parts, []string{"commits on ", "uncommitted changes to ", "files outside git: "}[i]+clip.Line(strings.Join(list, ", "), 200))
		}
	}
	return clip.Inert(cmp.Or(strings.Join(parts, "; "), "nothing that has not landed"))
}

// Status changes nothing. Work has landed if one of the commits in landed has
// it, or a branch or tag that is not rein's, or the files of the checkout. With
// landed commits the work was a task's, and ignored files are taken for its builds.
func (t *Tree) Status(ctx context.Context, landed ...string) (s Status, err error) {
	g, err := t.repo.git(ctx)
	if err != nil {
		return s, err
	}
	listing, err := g.run(ctx, "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", heads+branchPrefix+t.Name)
	if err != nil {
		return s, err
	}
	tips := slices.Collect(strings.Lines(listing))
	head := ""
	if s.Now, err = g.resolve(ctx, heads+t.Branch); err != nil {
		return s, err
	}
	if s.Now = cmp.Or(s.Now, t.Base); t.Whole && exists(t.Dir) {
		if head, err = t.look(ctx, &s, len(landed) == 0); err != nil {
			return s, err
		}
		if !strings.Contains(listing, head) {
			tips = append(tips, head+" its HEAD")
		}
	}
	for _, line := range tips {
		tip, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if has, err := t.hasLanded(ctx, g, tip, landed); err != nil {
			return s, err
		} else if !has {
			s.Branches = append(s.Branches, name)
		}
	}
	if len(s.Uncommitted) > 0 && t.inCheckout(ctx, g, t.Base, s.Now) && t.inCheckout(ctx, g, head, s.Now) {
		s.Uncommitted = nil
	}
	return s, nil
}

// look fills in what the worktree's files have to say, and returns its HEAD.
func (t *Tree) look(ctx context.Context, s *Status, withIgnored bool) (head string, err error) {
	if err := t.checkKnown(); err != nil {
		return "", err
	}
	g, err := t.git(ctx)
	if err != nil {
		return "", err
	}
	g, discard, err := t.repo.scratchIndex(ctx, g, t.at())
	if err != nil {
		return "", err
	}
	defer discard()
	if head, err = g.resolve(ctx, "HEAD"); err == nil {
		head = cmp.Or(head, t.Base)
		s.Loose, err = g.stage(ctx, all)
	}
	if err == nil {
		s.Now, err = g.commitIndex(ctx, "The worktree", head)
	}
	if err != nil {
		return "", err
	}
	changed, err := g.run(ctx, "diff-tree", "-r", "-z", "--name-only", head, s.Now, "--")
	entries, listErr := g.run(ctx, "ls-files", "-z", "--stage")
	s.Uncommitted = fields(changed)
	for _, entry := range fields(entries) {
		if _, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") && exists(filepath.Join(t.Dir, name, ".git")) {
			s.Loose = append(s.Loose, name+"/") // a submodule, whose commits may be nowhere else
		}
	}
	if err = cmp.Or(err, listErr); err != nil || !withIgnored {
		return head, err
	}
	names, err := ignored(ctx, g)
	s.Loose = append(s.Loose, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(t.Given, name) })...)
	return head, err
}

// caches are the names of ignored files and folders that tools make again.
const caches = ` node_modules __pycache__ .venv venv .tox .mypy_cache .pytest_cache .ruff_cache .coverage .cache .gradle target .next .turbo .DS_Store `

// ignored lists the ignored files, with whole folders as one, less the caches.
func ignored(ctx context.Context, g git) ([]string, error) {
	listing, err := g.run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
	return slices.DeleteFunc(fields(listing), func(name string) bool {
		return slices.ContainsFunc(strings.Split(path.Clean(name), "/"), func(part string) bool { return strings.Contains(caches, " "+part+" ") })
	}), err
}

func (t *Tree) hasLanded(ctx context.Context, g git, tip string, landed []string) (bool, error) {
	if tip == t.Base {
		return true, nil
	}
	others := append([]string{"rev-list", "--max-count=1", tip, "--not", "--exclude=" + branchPrefix + "*", "--branches", "--tags", "--remotes", t.Base}, landed...)
	if own, err := g.run(ctx, append(others, "--")...); own == "" || err != nil {
		return err == nil, err
	}
	base, err := g.run(ctx, "merge-base", tip, t.Base)
	return err == nil && t.inCheckout(ctx, g, base, tip), ctx.Err()
}

// inCheckout reports whether the checkout's files have the difference from base
// to tip, as after git apply, a cherry-pick or a squash.
func (t *Tree) inCheckout(ctx context.Context, g git, base, tip string) bool {
	if t.repo.at.Checkout == t.Dir {
		return false
	}
	listing, err := g.run(ctx, "diff-tree", "-r", "-z", "--name-only", base, tip, "--")
	names := slices.Sorted(slices.Values(fields(listing)))
	c := Change{repo: t.repo, base: base, tip: tip, wanted: func(name string) bool { // the rest stays out of the repository
		_, changed := slices.BinarySearch(names, name)
		return changed && t.repo.mayCopy(name)
	}}
	return err == nil && c.prepare(ctx) == nil && len(c.Paths) == 0
}

// Remove removes the worktree and its branches if all in it has landed, as
// [Tree.Status] has it. Otherwise it returns what keeps it.
func (t *Tree) Remove(ctx context.Context, landed ...string) (kept string, err error) {
	s, err := t.Status(ctx, landed...)
	if err != nil {
		return "", err
	}
	if !s.Landed() {
		return s.String(), nil
	}
	if err = t.Discard(ctx); errors.Is(err, errInUse) {
		return err.Error(), nil
	}
	return "", err
}

var errInUse = errors.New("another rein is working in it")

// Discard removes the worktree and its branches, whatever is in them. It is for
// when the user has said so.
func (t *Tree) Discard(ctx context.Context) error {
	r := t.repo
	g, err := r.git(ctx)
	if err != nil {
		return err
	}
	g.dir = r.at.Common // the checkout may be the one that goes
	return r.alone(ctx, func() error {
		if t.release(); t.InUse() {
			return errInUse
		}
		ctx := context.WithoutCancel(ctx)
		deletions, err := g.run(ctx, "for-each-ref", "--format=delete %(refname)", heads+branchPrefix+t.Name)
		if t.Whole = false; err == nil { // so that what a crash leaves is not taken for work
			err = t.save()
		}
		if t.dropLocks(); err == nil && deletions != "" && t.checkLinks() == nil {
			_, err = g.feed(ctx, deletions+"\n", "update-ref", "--no-deref", "--stdin")
		}
		// In one step, since the sandboxes of other worktrees would put single files back.
		leaving := filepath.Join(r.at.Common, "rein-removing")
		if err == nil && t.GitDir != "" && !behindLink(t.GitDir) && workspace.RemoveTree(leaving) == nil {
			_ = os.Rename(t.GitDir, leaving) // else it goes from where it is
		}
		for _, path := range slices.Concat([]string{t.Dir, leaving}, t.ownFolders(), []string{r.state(t.Name + ".json"), r.state(t.Name + ".use")}) {
			if err == nil {
				err = workspace.RemoveTree(path)
			}
		}
		if err != nil {
			return fmt.Errorf("the worktree %s cannot be removed: %w", t.Name, err)
		}
		return nil
	})
}
