// Package worktree gives work a git worktree and a branch of its own, and
// brings it home: [Repo.Snapshot], [Repo.Create], [Tree.Commit], [Tree.Rebase],
// [Repo.Advance], [Repo.Prepare], [Tree.Remove].
//
// It never changes the user's index, stash, HEAD or branches. Commits are
// passed as their ids. The merges need git 2.38.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"rein/internal/config"
	"rein/internal/config/gitdir"
	"rein/internal/workspace"
)

// gitTimeout ends a git that hangs, as on a pipe in a file's place.
const gitTimeout = 10 * time.Minute

// ErrNoGit is wrapped by the errors that say why a project can have no worktrees.
var ErrNoGit = errors.New("worktrees need git")

// Repo is the repository of the checkout that the main agent works in. It is
// safe for concurrent use, also by several processes.
type Repo struct {
	Settings Settings

	cfg     *config.Config
	at      gitdir.Repo
	ws      *workspace.Workspace // with no sandbox
	mayRead func(path string) bool

	mu   sync.Mutex
	held map[string]*flock.Flock // by the names of the worktrees in use
}

// Open starts no process and writes nothing. Files for which mayRead is false
// get into no snapshot and no worktree, unless the user has staged them.
func Open(cfg *config.Config, mayRead func(path string) bool) (*Repo, error) {
	at, ok := gitdir.Open(cfg.Project().Root)
	if !ok || cfg.Root == cfg.Home {
		return nil, fmt.Errorf("%w, and %s is not in a repository. git init makes one", ErrNoGit, cfg.Dir)
	}
	settings, err := ReadSettings(cfg)
	if err != nil {
		return nil, err
	}
	r := &Repo{Settings: settings, cfg: cfg, at: at, ws: cfg.Workspace(), mayRead: mayRead, held: map[string]*flock.Flock{}}
	r.ws.Env = slices.DeleteFunc(r.ws.Env, redirectsGit)
	if _, err := r.ws.LookPath("git"); err != nil {
		return nil, fmt.Errorf("%w, which is not in PATH. Install it", ErrNoGit)
	}
	if cfg.Project() != cfg { // the checkout is itself a worktree, whose .git is not to be believed
		t, err := r.Get(filepath.Base(cfg.Root))
		if err != nil {
			return nil, err
		}
		r.at = t.at()
	}
	return r, nil
}

// Close lets other processes remove the worktrees that this one has used. A nil
// Repo has none.
func (r *Repo) Close() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.ws.Close()
	for _, lock := range r.held {
		err = errors.Join(err, lock.Close())
	}
	clear(r.held)
	return err
}

func (r *Repo) git(ctx context.Context) (git, error) { return r.gitAt(ctx, r.at) }

// state returns a path in the folder of the records, which commands cannot reach.
func (r *Repo) state(name string) string {
	return filepath.Join(r.cfg.Project().ProjectState, "worktrees", name)
}

// Snapshot returns a commit of the checkout as it stands, with what is
// uncommitted or untracked: HEAD if there is nothing such, and else a child of
// it that is on no branch.
func (r *Repo) Snapshot(ctx context.Context) (commit string, err error) {
	g, err := r.git(ctx)
	if err != nil {
		return "", err
	}
	g, discard, err := r.scratchIndex(ctx, g, r.at)
	if err != nil {
		return "", err
	}
	defer discard()
	return r.snapshot(ctx, g, r.mayCopy)
}

func (r *Repo) snapshot(ctx context.Context, g git, wanted func(name string) bool) (string, error) {
	head, err := g.resolve(ctx, "HEAD")
	if err == nil {
		_, err = g.stage(ctx, wanted)
	}
	if err != nil {
		return "", err
	}
	return g.commitIndex(ctx, "Take in the checkout's uncommitted changes", head)
}

// mayCopy reports whether a file of the checkout may go where commands can read
// it. A link gives away nothing of its target.
func (r *Repo) mayCopy(name string) bool {
	path := filepath.Join(r.at.Checkout, name)
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == fs.ModeSymlink || r.mayRead(path)
}

// scratchIndex returns g with a copy of a checkout's index, which spares git
// from reading the files that have not changed.
func (r *Repo) scratchIndex(ctx context.Context, g git, at gitdir.Repo) (_ git, discard func(), err error) {
	if err := os.MkdirAll(r.state(""), 0o700); err != nil {
		return g, nil, err
	}
	dir, err := os.MkdirTemp(r.state(""), ".index-")
	if err != nil {
		return g, nil, err
	}
	discard = func() { _ = os.RemoveAll(dir) } // what stays is only litter
	if err := copyFiles(ctx, at.Own, dir, "index"); err != nil {
		discard()
		return g, nil, err
	}
	return g.withIndex(filepath.Join(dir, "index")), discard, nil
}

// Tip returns the commit that a branch is at, or "" if there is no such branch.
func (r *Repo) Tip(ctx context.Context, branch string) (string, error) {
	g, err := r.git(ctx)
	if err != nil {
		return "", err
	}
	return g.resolve(ctx, heads+branch)
}

// Contains reports whether commit is tip or one of its ancestors.
func (r *Repo) Contains(ctx context.Context, tip, commit string) (bool, error) {
	g, err := r.git(ctx)
	if err != nil {
		return false, err
	}
	return g.contains(ctx, tip, commit)
}

// errMoved says that a branch was not where the caller thought.
var errMoved = errors.New("the branch has moved")

// Advance moves a branch from one commit to another, in one step or not at all.
// An empty from makes the branch, and an empty to deletes it. The branch is one
// of rein's own, such as rein/team-1a2b/landed.
func (r *Repo) Advance(ctx context.Context, branch, from, to string) error {
	if !strings.HasPrefix(branch, branchPrefix) {
		return fmt.Errorf("%s is not one of rein's branches, which start with %s", branch, branchPrefix)
	}
	g, err := r.git(ctx)
	if err != nil {
		return err
	}
	if to == "" {
		_, err = g.run(ctx, "update-ref", "--no-deref", "-d", "--", heads+branch, from)
	} else {
		_, err = g.run(ctx, "update-ref", "--no-deref", "--", heads+branch, to, from)
	}
	if err != nil {
		if now, unknown := g.resolve(ctx, heads+branch); unknown == nil && now != from {
			return fmt.Errorf("%s: %w", branch, errMoved)
		}
	}
	return err
}

// Diff returns the patch from one commit to another, after a count of the
// lines changed in each file.
func (r *Repo) Diff(ctx context.Context, from, to string) (string, error) {
	return r.diff(ctx, from, to, "--patch")
}

func (r *Repo) diff(ctx context.Context, from, to, form string) (string, error) {
	g, err := r.git(ctx)
	if err != nil {
		return "", err
	}
	return g.run(ctx, "diff-tree", "-r", "--find-renames", "--stat", form, "--no-ext-diff", "--no-textconv", "--end-of-options", from, to, "--")
}
