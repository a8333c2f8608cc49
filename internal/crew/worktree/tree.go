package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"rein/internal/config"
	"rein/internal/config/gitdir"
	"rein/internal/jsonx"
	"rein/internal/workspace"
)

const (
	heads = "refs/heads/"
	// A worktree's branches are rein/NAME/LABEL: in a folder of their own, which
	// is all of the refs that its sandbox needs to write to.
	branchPrefix = "rein/"
	firstLabel   = "work"
	// keepFile stops git from removing that folder when it packs the refs. Git
	// passes over what is named like a lock.
	keepFile = "keep.lock"

	version = 1
	maxName = 64
)

// Tree is one of rein's worktrees, and the record of it. It is for one
// goroutine at a time.
type Tree struct {
	Version int       `json:"version"`
	Name    string    `json:"name"`
	Dir     string    `json:"dir"`
	Project string    `json:"project"` // the user's checkout
	GitDir  string    `json:"gitDir"`  // its own folder in the repository
	Created time.Time `json:"created"`
	Branch  string    `json:"branch"`
	// Base is the commit on which its own work starts.
	Base string `json:"base"`
	// Whole says that its files are checked out, and Ready that it is set up.
	Whole bool `json:"whole"`
	Ready bool `json:"ready"`
	// Given are the ignored files and folders that it had once it was set up.
	Given []string `json:"given,omitempty"`
	// Conflicted are the files in which a rebase has left markers, on any of its branches.
	Conflicted []string `json:"conflicted,omitempty"`

	repo *Repo
}

// Slug turns any text into a name for a worktree, with room for a suffix.
func Slug(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(c rune) bool { return !inName(c) || c == '-' })
	return cmp.Or(strings.TrimRight(fmt.Sprintf("%.32s", strings.Join(words, "-")), "-"), "agent")
}

func inName(c rune) bool {
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_'
}

// checkName returns the name in lower case, since some file systems would take
// two spellings for one.
func checkName(name string) (string, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	if lower == "" || len(lower) > maxName || lower[0] == '-' || strings.ContainsFunc(lower, func(c rune) bool { return !inName(c) }) {
		return "", fmt.Errorf("%.80q cannot name a worktree: use up to %d of a-z, 0-9, - and _, as in %s", name, maxName, Slug(name))
	}
	return lower, nil
}

func (t *Tree) save() error { return config.WritePrivate(t.repo.state(t.Name+".json"), jsonx.Line(t)) }

// Get returns a worktree to look at or to remove, or [ErrNotFound].
func (r *Repo) Get(name string) (*Tree, error) {
	name, err := checkName(name)
	if err != nil {
		return nil, err
	}
	path, t := r.state(name+".json"), &Tree{repo: r}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the worktree %s: %w. rein worktrees lists those that do", name, ErrNotFound)
	}
	if err = cmp.Or(err, json.Unmarshal(text, t)); err == nil && (t.Version != version || t.Name != name) {
		err = errors.New("another version of rein wrote it")
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read (%w). Delete it, and remove the worktree with git worktree remove", path, err)
	}
	return t, nil
}

// ErrNotFound is for a name that no worktree has.
var ErrNotFound = errors.New("it does not exist")

// List returns the project's worktrees, the oldest first, and the faults of
// those whose records cannot be read.
func (r *Repo) List() (trees []*Tree, err error) {
	entries, _ := os.ReadDir(r.state("")) // there are none before the first
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			if t, fault := r.Get(name); fault == nil {
				trees = append(trees, t)
			} else if !errors.Is(fault, ErrNotFound) {
				err = errors.Join(err, fault)
			}
		}
	}
	slices.SortFunc(trees, func(a, b *Tree) int { return a.Created.Compare(b.Created) })
	return trees, err
}

// Create makes a worktree at commit, on the new branch rein/NAME/work, with the
// ignored files that the settings name. Until the repository is closed, no
// other process removes it. The error for a name that is taken is [fs.ErrExist].
func (r *Repo) Create(ctx context.Context, name, commit string) (*Tree, error) {
	name, err := checkName(name)
	if err != nil {
		return nil, err
	}
	t := &Tree{
		Version: version, Name: name, Dir: filepath.Join(r.cfg.Worktrees(), name), Project: r.cfg.Project().Root,
		Created: time.Now(), Branch: branchPrefix + name + "/" + firstLabel, Base: commit, repo: r,
	}
	g, err := r.git(ctx)
	if err == nil {
		err = r.alone(ctx, func() error { return t.claim(ctx, g) })
	}
	if err != nil {
		return nil, err
	}
	if err := t.build(ctx, g); err != nil {
		return nil, errors.Join(fmt.Errorf("the worktree %s cannot be made: %w", name, err), t.Discard(context.WithoutCancel(ctx)))
	}
	return t, nil
}

// alone runs do while nothing else makes or removes a worktree, which git does
// not guard against itself.
func (r *Repo) alone(ctx context.Context, do func() error) error {
	if err := os.MkdirAll(r.state(""), 0o700); err != nil {
		return err
	}
	lock := flock.New(r.state(".lock"))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

// claim writes the record first, so that a crash leaves nothing unknown.
func (t *Tree) claim(ctx context.Context, g git) error {
	branches, err := g.run(ctx, "for-each-ref", "--count=1", "--format=%(refname:short)", heads+branchPrefix+t.Name)
	switch {
	case err != nil:
		return err
	case exists(t.repo.state(t.Name+".json")) || exists(t.Dir):
		return fmt.Errorf("%s: %w. Choose another name", t.Dir, fs.ErrExist)
	case branches != "":
		return fmt.Errorf("the branch %s: %w. Choose another name, or delete the branch", branches, fs.ErrExist)
	}
	if err := t.hold(); err != nil {
		return err
	}
	return t.save()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// build makes the files, from the branch if that is there already.
func (t *Tree) build(ctx context.Context, g git) error {
	if err := t.checkLinks(); err != nil {
		return err
	}
	err := t.repo.alone(ctx, func() error {
		tip, err := g.resolve(ctx, heads+t.Branch)
		args := []string{"worktree", "add", "--quiet", "--no-checkout", "--force", "--force", "--", t.Dir, t.Branch}
		if tip == "" {
			args = append(args[:6], "--no-track", "-b", t.Branch, "--", t.Dir, t.Base)
		}
		if err = cmp.Or(err, os.MkdirAll(filepath.Dir(t.Dir), 0o700)); err == nil {
			_, err = g.run(ctx, args...)
		}
		return err
	})
	if err != nil {
		return err
	}
	at, _ := gitdir.Open(t.Dir) // git has just made it
	t.GitDir = at.Own
	own, err := t.git(ctx)
	if err == nil {
		_, err = own.run(ctx, "read-tree", "--reset", "-u", "HEAD")
	}
	if err != nil {
		return err
	}
	copied, err := t.repo.copyIgnored(ctx, g, t.Dir)
	if err != nil {
		return err
	}
	if t.Whole, t.Ready = true, t.repo.Settings.Setup == ""; t.Ready && copied {
		return t.prepared(ctx)
	}
	return t.save()
}

// prepared notes that the worktree is set up.
func (t *Tree) prepared(ctx context.Context) error {
	g, err := t.git(ctx)
	if err == nil {
		t.Given, err = ignored(ctx, g)
	}
	if t.Ready = err == nil; err != nil {
		return err
	}
	return t.save()
}

// Find returns a worktree that was made earlier, to work in, or [ErrNotFound].
// It completes one that a crash left half made, and checks out again one whose
// folder was deleted. Until the repository is closed, no other process removes it.
func (r *Repo) Find(ctx context.Context, name string) (t *Tree, err error) {
	err = r.alone(ctx, func() error {
		if t, err = r.Get(name); err != nil {
			return err
		}
		if !t.InUse() {
			t.dropLocks()
		} else if !t.Whole {
			return fmt.Errorf("the worktree %s is just being made. Try again in a moment", t.Name)
		}
		return t.hold()
	})
	if err != nil {
		return nil, err
	}
	if t.Whole && exists(t.Dir) {
		if err := t.checkKnown(); err != nil {
			return nil, err
		}
		return t, nil
	}
	g, err := r.git(ctx)
	if err != nil {
		return nil, err
	}
	t.Whole, t.Ready = false, false
	if err = cmp.Or(t.save(), workspace.RemoveTree(t.Dir)); err == nil { // nobody has worked in it
		err = t.build(ctx, g)
	}
	if err != nil {
		t.release()
		return nil, err
	}
	return t, nil
}

// checkKnown says so if the repository no longer knows the worktree.
func (t *Tree) checkKnown() error {
	if exists(filepath.Join(t.GitDir, "HEAD")) {
		return nil
	}
	return fmt.Errorf("the repository no longer knows the worktree %s. Take what you need from %s, then run: rein worktrees clean --force %[1]s", t.Name, t.Dir)
}
