package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"rein/internal/config"
	"rein/internal/config/gitdir"
	"rein/internal/workspace"
)

// This file keeps worktrees out of each other's way, and out of the user's.

func (t *Tree) useLock() *flock.Flock { return flock.New(t.repo.state(t.Name + ".use")) }

func (t *Tree) hold() error {
	r := t.repo
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held[t.Name] == nil {
		r.held[t.Name] = t.useLock()
	}
	return r.held[t.Name].RLock()
}

// release lets other processes remove the worktree.
func (t *Tree) release() {
	r := t.repo
	r.mu.Lock()
	defer r.mu.Unlock()
	if lock := r.held[t.Name]; lock != nil {
		lock.Close()
	}
	delete(r.held, t.Name)
}

// InUse reports whether a running rein, this one included, works in the worktree.
func (t *Tree) InUse() bool {
	lock := t.useLock()
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}

// ownFolders are the folders of the repository that are this worktree's alone.
// A command may have put a link on the way to one, which then is none of them.
func (t *Tree) ownFolders() []string {
	folders := branchFolders(t.repo.at.Common, t.Name)
	if t.GitDir != "" {
		folders = append(folders, t.GitDir)
	}
	return slices.DeleteFunc(folders, behindLink)
}

func behindLink(path string) bool {
	return workspace.Real(filepath.Dir(path)) != filepath.Dir(path)
}

// branchFolders returns the folders, in the git folder common, that hold the
// branches of the worktree with that name, and their logs.
func branchFolders(common, name string) []string {
	return []string{filepath.Join(common, heads, branchPrefix, name), filepath.Join(common, "logs", heads, branchPrefix, name)}
}

// sweep removes the files of the worktree's own folders that unwanted picks.
func (t *Tree) sweep(unwanted func(fs.DirEntry) bool) {
	for _, dir := range t.ownFolders() {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // git reports what is amiss
			if entry != nil && !entry.IsDir() && unwanted(entry) {
				_ = os.Remove(path)
			}
			return nil
		})
	}
}

// dropLocks removes the locks of a git that was killed with the last rein.
func (t *Tree) dropLocks() {
	t.sweep(func(e fs.DirEntry) bool { return strings.HasSuffix(e.Name(), ".lock") && e.Name() != keepFile })
}

func (t *Tree) at() gitdir.Repo {
	return gitdir.Repo{Checkout: t.Dir, Own: t.GitDir, Common: t.repo.at.Common}
}

// checkLinks keeps git from writing where a command has pointed a link.
func (t *Tree) checkLinks() error {
	for _, folder := range append(branchFolders(t.repo.at.Common, t.Name), t.GitDir) {
		if folder != "" && behindLink(folder) {
			return fmt.Errorf("there is a symbolic link on the way to %s, which git did not make: remove it", folder)
		}
	}
	return nil
}

// git first removes the links that commands have left where git will write.
func (t *Tree) git(ctx context.Context) (git, error) {
	if err := t.checkLinks(); err != nil {
		return git{}, err
	}
	t.sweep(func(e fs.DirEntry) bool { return !e.Type().IsRegular() })
	return t.repo.gitAt(ctx, t.at())
}

// Confine returns, for the sandbox of the worktree that cfg is for, the parts of the
// shared git folder that its commands must leave alone, and the folders in
// those that are its own.
func Confine(cfg *config.Config) (shared, own []string, err error) {
	dir := cfg.Root
	project, _ := gitdir.Open(cfg.Project().Root)
	r := &Repo{cfg: cfg, at: project}
	t, err := r.Get(filepath.Base(dir))
	if err != nil {
		return nil, nil, err
	}
	if t.Dir != dir {
		return nil, nil, fmt.Errorf("%s is not one of rein's worktrees", dir)
	}
	if exists(filepath.Join(project.Common, "reftable")) { // which has all refs in the same files
		return nil, []string{t.GitDir}, nil
	}
	root, err := os.OpenRoot(project.Common)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	for _, folder := range branchFolders("", t.Name) {
		if err := cmp.Or(root.MkdirAll(folder, 0o777), root.WriteFile(filepath.Join(folder, keepFile), nil, 0o666)); err != nil {
			return nil, nil, err
		}
	}
	for _, name := range []string{"refs", "logs", "worktrees", "modules", "info", "objects/pack", "objects/info", "HEAD", "index", "packed-refs"} {
		shared = append(shared, filepath.Join(project.Common, name))
	}
	return shared, t.ownFolders(), nil
}
