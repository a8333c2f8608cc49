package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"rein/internal/workspace"
)

// Project returns the configuration of the user's own checkout: c itself,
// unless c is that of one of rein's worktrees.
func (c *Config) Project() *Config {
	if c.project != nil {
		return c.project
	}
	return c
}

// Worktrees is the folder that holds the project's worktrees. It lies outside
// the project, whose tools would trip over them, and outside StateDir, which
// is hidden from commands.
func (c *Config) Worktrees() string {
	return workspace.Real(filepath.Join(c.dataDir, "worktrees", filepath.Base(c.Project().ProjectState)))
}

// in returns the configuration for the worktree whose top is root. Settings,
// trust and approvals stay the project's, so nothing that is written in a
// worktree changes what rein may do.
func (c *Config) in(root string) *Config {
	moved := *c
	moved.project, moved.Root, moved.Dir = c.Project(), root, c.DirIn(root)
	return &moved
}

// DirIn returns the folder that stands for Dir in the checkout at root, or root
// if that has none, as for an ignored folder.
func (c *Config) DirIn(root string) string {
	if dir := workspace.Real(Twin(c.Dir, c.Root, root)); isDir(dir) && workspace.FindRoot(dir, c.Home) == root {
		return dir
	}
	return root
}

// ForChild returns the configuration and the boundary for children in the
// worktree at root. They have no undo: all that they can change is their own,
// and the folders that tools need, from sandbox.filesystem.allowWrite.
func (c *Config) ForChild(root string) (*Config, workspace.Boundary, error) {
	child := c.in(root)
	child.Layers = append(slices.Clip(c.Layers), Layer{Scope: Flag, Path: "--settings", values: map[string]json.RawMessage{"undo": []byte(`{"enabled": false}`)}})
	b, err := child.Boundary(nil)
	forTools, _ := c.List("sandbox.filesystem.allowWrite") // Boundary has read it too
	forTools = c.resolve(child.project.Root, forTools)
	b.Writable = slices.DeleteFunc(b.Writable, func(dir string) bool {
		return dir != root && (!slices.Contains(forTools, dir) || workspace.Within(dir, child.project.Root) || workspace.Within(dir, root))
	})
	return child, b, err
}

// Twin returns the path that is to the checkout to what path is to the checkout
// from. One that is not in from stays as it is.
func Twin(path, from, to string) string {
	if !workspace.Within(from, path) {
		return path
	}
	return filepath.Join(to, path[len(from):])
}

// inherit gives a worktree's boundary the project's: what is hidden there stays
// hidden, and what is guarded there is guarded in the worktree too.
func (c *Config) inherit(b *workspace.Boundary, addDirs []string) error {
	project, err := c.project.Boundary(addDirs)
	twins := func(paths []string) (moved []string) {
		for _, path := range paths {
			moved = append(moved, Twin(path, c.project.Root, c.Root))
		}
		return moved
	}
	b.Secret = slices.Concat(b.Secret, project.Secret, twins(project.Secret))
	slices.Sort(b.Secret)
	b.Secret = slices.Compact(b.Secret)
	b.Protected = append(b.Protected, slices.DeleteFunc(twins(project.Protected), func(path string) bool {
		return workspace.Within(filepath.Join(c.Root, ".git"), path) // which is a file here
	})...)
	// A folder such as ../lib is the one beside the project.
	b.Writable = b.Writable[:min(1, len(b.Writable))]
	for _, dir := range project.Writable {
		if !workspace.Within(c.project.Root, dir) {
			b.Writable = append(b.Writable, dir)
		}
	}
	return err
}

// origin returns the folder of the user's checkout that Dir stands for, if Root
// is one of rein's worktrees. It believes rein's own record of that worktree,
// and nothing in it.
func (c *Config) origin() (dir string, ok bool) {
	folder := filepath.Dir(c.Root)
	if filepath.Base(filepath.Dir(folder)) != "worktrees" {
		return "", false
	}
	var record struct{ Project, Dir string }
	text, err := os.ReadFile(filepath.Join(c.StateDir, "projects", filepath.Base(folder), "worktrees", filepath.Base(c.Root)+".json"))
	if err != nil || json.Unmarshal(text, &record) != nil || record.Dir != c.Root || !isDir(record.Project) {
		return "", false
	}
	return c.DirIn(record.Project), true
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
