// Package checkout is a job's repository on a worker: cloned, saved step by
// step, put together again elsewhere, and in the end bundled or pushed.
//
// Outside the sandbox, git runs in a checkout only before the model has. From
// then on it is a [Keeper] that reads it.
package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/fleet/job"
)

// State is a checkout at one moment, as hashes.
type State struct {
	// Base is the commit that the job was given.
	Base string `json:"base"`
	// Head is checked out, on Branch unless that is empty.
	Head   string `json:"head"`
	Branch string `json:"branch,omitempty"`
	// Refs holds the branches and the top of the stash.
	Refs map[string]string `json:"refs,omitempty"`
	// Files is a commit on top of Head with all files that git does not ignore,
	// or Head itself if that has them. Tree is its tree.
	Files string `json:"files"`
	Tree  string `json:"tree,omitempty"`
}

// tips are the commits from which all of the state can be reached.
func (s State) tips() []string {
	return slices.AppendSeq([]string{s.Base, s.Head, s.Files}, maps.Values(s.Refs))
}

// Checkout is a repository that no model has touched yet.
type Checkout struct {
	git    git
	cloned bool
}

// Clone copies a repository to dir, and checks nothing out. env holds the
// machine's logins.
func Clone(ctx context.Context, dir string, env []string, url string) (*Checkout, error) {
	c := &Checkout{git: onHost(dir, env), cloned: true}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return c, c.git.remote().each(ctx, []string{"clone", "--quiet", "--template=", "--no-checkout", "--origin=origin", "--", url, "."})
}

// FromPack is [Clone] for a commit that [Local.Pack] has written.
func FromPack(ctx context.Context, dir string, env []string, commit string, pack func(io.Writer) error) (*Checkout, error) {
	c, format := &Checkout{git: onHost(dir, env)}, "sha1"
	if len(commit) > 40 {
		format = "sha256"
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := c.git.local().each(ctx, []string{"init", "--quiet", "--template=", "--object-format=" + format}); err != nil {
		return nil, err
	}
	return c, c.Unpack(ctx, pack)
}

// Unpack adds the objects of a pack.
func (c *Checkout) Unpack(ctx context.Context, write func(io.Writer) error) error {
	return c.git.local().feed(ctx, write, "index-pack", "--stdin", "--fix-thin")
}

// Unbundle adds the objects of a bundle.
func (c *Checkout) Unbundle(ctx context.Context, write func(io.Writer) error) error {
	file, err := os.Create(filepath.Join(c.git.dir, ".git", "incoming.bundle"))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(write(file), file.Close()); err != nil {
		return err
	}
	return c.git.local().each(ctx, []string{"bundle", "unbundle", file.Name()})
}

// Find returns the hash of a branch, a tag or a commit, or for "" that of the
// default branch. What the clone lacks, such as refs/pull/1/head, is fetched.
func (c *Checkout) Find(ctx context.Context, name string) (string, error) {
	name = cmp.Or(name, "HEAD")
	for _, try := range []string{name, "refs/remotes/origin/" + name} {
		if hash, err := c.git.local().resolve(ctx, try); err == nil || ctx.Err() != nil {
			return hash, err
		}
	}
	err := errors.New("it was not uploaded")
	if c.cloned {
		if err = c.git.remote().each(ctx, []string{"fetch", "--quiet", "--", "origin", name}); err == nil {
			return c.git.local().resolve(ctx, "FETCH_HEAD")
		}
	}
	return "", job.Permanent{Err: fmt.Errorf("the repository has no commit %s: push it first (%w)", name, err)}
}

// Start checks base out on a new branch, and merges the commits into it.
func (c *Checkout) Start(ctx context.Context, base, branch string, merge []string) (State, error) {
	g, s := c.git.local(), State{Base: base, Head: base, Branch: "refs/heads/" + branch}
	err := g.each(ctx, []string{"checkout", "--quiet", "--force", "-B", branch, base, "--"})
	for _, commit := range merge {
		if err != nil {
			break
		}
		if err = g.each(ctx, []string{"merge", "--quiet", "--no-edit", "--message=Merge the work of an earlier job", commit}); err == nil {
			s.Head, err = g.resolve(ctx, "HEAD")
		} else if files, _ := g.text(ctx, "diff", "--name-only", "--diff-filter=U"); files != "" {
			err = job.Permanent{Err: fmt.Errorf("the jobs before it conflict in %s: make one of them come after the other", strings.ReplaceAll(files, "\n", ", "))}
		}
	}
	s.Files, s.Refs = s.Head, map[string]string{s.Branch: s.Head}
	return s, err
}

// Restore makes the checkout what it was in s, whose objects it must have.
// Nothing is left staged.
func (c *Checkout) Restore(ctx context.Context, s State) error {
	var commands [][]string
	for ref, hash := range s.Refs {
		commands = append(commands, []string{"update-ref", "--create-reflog", "-m", "saved", "--", ref, hash})
	}
	head := []string{"update-ref", "--no-deref", "HEAD", s.Head}
	if s.Branch != "" {
		head = []string{"symbolic-ref", "--", "HEAD", s.Branch}
	}
	return c.git.local().each(ctx, append(commands, head, []string{"read-tree", "--reset", "-u", s.Files})...)
}

// Push sets a branch of the origin to a commit. It never forces.
func (c *Checkout) Push(ctx context.Context, commit, branch string) error {
	err := c.git.remote().each(ctx, []string{"push", "--no-follow-tags", "--recurse-submodules=no", "--", "origin", commit + ":refs/heads/" + branch})
	if err != nil && strings.Contains(err.Error(), "rejected]") {
		return job.Permanent{Err: fmt.Errorf("the branch %s was refused: fetch the job's bundle in its place (%w)", branch, err)}
	}
	return err
}

// Local is a checkout of the submitter's own.
type Local struct {
	git git
	// Commit is the one to work on. Dirty says that there are changes beside it,
	// and Ignored that there are files which git ignores.
	Commit         string
	Dirty, Ignored bool
}

// OpenLocal finds a commit, or for "" the one that is checked out, in dir.
func OpenLocal(ctx context.Context, dir, commit string, env []string) (*Local, error) {
	l := &Local{git: onHost(dir, env)}
	shallow, err := l.git.text(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return nil, fmt.Errorf("the repo %s is neither a URL nor a git checkout (%w)", dir, err)
	}
	if shallow == "true" {
		return nil, fmt.Errorf("%s is a shallow clone: give its URL as the repo, or run git fetch --unshallow", dir)
	}
	if l.Commit, err = l.git.resolve(ctx, cmp.Or(commit, "HEAD")); err != nil {
		return nil, fmt.Errorf("%s has no commit %s", dir, cmp.Or(commit, "yet"))
	}
	if commit == "" {
		changes, _ := l.git.text(ctx, "status", "--porcelain", "--ignored") // a bare repository has none
		for line := range strings.Lines(changes) {
			ignored := strings.HasPrefix(line, "!!")
			l.Dirty, l.Ignored = l.Dirty || !ignored, l.Ignored || ignored
		}
	}
	return l, nil
}

// Pack writes the commit with its history.
func (l *Local) Pack(ctx context.Context, w io.Writer) error {
	cmd := exec.CommandContext(ctx, "git", "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = l.git.dir, l.git.ws.Env, strings.NewReader(l.Commit+"\n"), w, &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("git pack-objects: %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return nil
}
