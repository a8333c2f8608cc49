package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"rein/internal/config/gitdir"
	"rein/internal/workspace"
)

// Boundary returns the boundary of the project, with addDirs and those of the
// settings writable too. The home directory, and any folder above it, never is.
func (c *Config) Boundary(addDirs []string) (workspace.Boundary, error) {
	b, added, err := c.sandboxPaths()
	if err != nil {
		return b, err
	}
	more, err := c.List("permissions.additionalDirectories")
	if err != nil {
		return b, err
	}
	for _, dir := range c.resolve(c.Project().Dir, addDirs) {
		if !isDir(dir) {
			return b, fmt.Errorf("--add-dir: %s is not a folder: correct the name, or make it first", dir)
		}
	}
	for _, dir := range slices.Concat([]string{c.Root}, c.resolve(c.Dir, slices.Concat(addDirs, more)), added) {
		if !workspace.Within(dir, c.Home) && !slices.Contains(b.Writable, dir) {
			b.Writable = append(b.Writable, dir)
		}
	}
	r := resolver{c.Home: {c.Home, true}, c.Root: {c.Root, true}}
	b.Secret = append(b.Secret, c.secretPaths(r)...)
	if c.project != nil {
		if err := c.inherit(&b, addDirs); err != nil {
			return b, err
		}
	}
	b.Readable = append(b.Readable, filepath.Join(r.real(c.Project().ProjectState), cacheName))
	c.protect(&b, r)
	return b, nil
}

// sandboxPaths returns what the sandbox's settings hide, show and protect, and what they make writable.
func (c *Config) sandboxPaths() (b workspace.Boundary, writable []string, err error) {
	list := func(from *Config, key string) []string {
		paths, failure := from.List(key)
		err = cmp.Or(err, failure)
		return c.resolve(c.Root, paths)
	}
	mayShow, err := c.ManagedIf("sandbox.filesystem.allowManagedReadPathsOnly")
	b.Readable, b.Secret = list(mayShow, "sandbox.filesystem.allowRead"), list(c, "sandbox.filesystem.denyRead")
	b.Protected, writable = list(c, "sandbox.filesystem.denyWrite"), list(c, "sandbox.filesystem.allowWrite")
	files, failure := Join[struct{ Path string }](c, "sandbox.credentials.files")
	for _, file := range files {
		b.Secret = append(b.Secret, c.resolve(c.Root, []string{file.Path})...)
	}
	return b, writable, cmp.Or(err, failure)
}

// HiddenBySettings returns those of the boundary's secret paths that settings name.
func (c *Config) HiddenBySettings() []string {
	own, _, _ := c.sandboxPaths() // Boundary has reported any fault
	if c.project != nil {
		return append(own.Secret, c.project.HiddenBySettings()...)
	}
	return own.Secret
}

const cacheName = "cache"

// CacheDir holds the project's own copies of build caches, which commands write to.
func (c *Config) CacheDir() string {
	return filepath.Join(workspace.Real(c.Project().ProjectState), cacheName)
}

// resolve reads paths as users write them: absolute, under ~, or relative to dir.
func (c *Config) resolve(dir string, paths []string) (absolute []string) {
	ws := workspace.New(c.Root, dir, c.Home, nil)
	for _, path := range paths {
		if path = strings.TrimSpace(path); path != "" {
			absolute = append(absolute, workspace.Real(ws.Abs(strings.TrimSuffix(path, "/**"))))
		}
	}
	return absolute
}

// resolver is [workspace.Real] for many paths on the way to the first request:
// it looks at each folder once, and not under one that is missing.
type resolver map[string]resolved

type resolved struct {
	path   string
	exists bool
}

func (r resolver) real(path string) string { return r.find(path).path }

func (r resolver) find(path string) resolved {
	found, known := r[path]
	if known {
		return found
	}
	if filepath.Dir(path) == path {
		return resolved{path, true}
	}
	parent := r.find(filepath.Dir(path))
	if found.path = filepath.Join(parent.path, filepath.Base(path)); parent.exists {
		info, err := os.Lstat(found.path)
		if found.exists = err == nil; found.exists && !info.IsDir() && !info.Mode().IsRegular() {
			found.path = workspace.Real(found.path)
		}
	}
	r[path] = found
	return found
}

// protect completes b.Protected and b.Repositories.
func (c *Config) protect(b *workspace.Boundary, r resolver) {
	paths := append(c.atHome(r, shellFiles+"\n"+runAtHome), r.real(c.UserDir), r.real(c.ClaudeDir))
	for _, l := range c.Layers {
		if path, _ := filepath.Abs(l.Path); l.Path != "--settings" {
			paths = append(paths, r.real(path))
		}
	}
	paths = append(paths, ownProgram(r)...)
	userConfigs := []string{filepath.Join(c.Home, ".gitconfig"), filepath.Join(filepath.Dir(c.UserDir), "git", "config")}
	dirs := slices.Clone(b.Writable)
	if c.Dir != c.Root {
		dirs = append(dirs, c.Dir)
	}
	for _, dir := range dirs {
		own := []string{filepath.Join(dir, ".rein"), filepath.Join(dir, ".claude"), filepath.Join(dir, ".mcp.json")}
		if repo, ok := gitdir.Open(dir); ok {
			own, paths = append(own, repo.Controls()...), append(paths, repo.Referred(c.Home, userConfigs...)...)
			if !workspace.WithinAny(b.Writable, repo.Common) && !workspace.Within(repo.Common, c.Home) && repo.Acknowledged() {
				b.Repositories = append(b.Repositories, repo.Common)
			}
		}
		for _, path := range own {
			if paths = append(paths, path); isLink(path) {
				paths = append(paths, r.real(path))
			}
		}
	}
	for _, path := range paths { // the rest cannot be written to anyway
		if workspace.WithinAny(b.Writable, path) || workspace.WithinAny(b.Repositories, path) {
			b.Protected = append(b.Protected, path)
		}
	}
	slices.Sort(b.Protected)
	b.Protected = slices.Compact(b.Protected)
}

// startsItselfByName says that rein's helper processes come from whatever file
// has rein's path by then. Linux can name the running program itself.
var startsItselfByName = runtime.GOOS != "linux"

// ownProgram returns rein's own file, if a change to it would run outside the sandbox.
func ownProgram(r resolver) []string {
	if !startsItselfByName {
		return nil
	}
	path, err := os.Executable()
	if err != nil { // then it cannot start itself either
		return nil
	}
	return []string{filepath.Join(r.real(filepath.Dir(path)), filepath.Base(path)), r.real(path)}
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
