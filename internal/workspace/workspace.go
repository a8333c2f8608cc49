// Package workspace is one checkout: its files and its processes.
package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// Workspace is where an agent works. It is safe for concurrent use.
type Workspace struct {
	// Root is the project's folder, and Start the one in which rein was started.
	// Both are absolute and free of links.
	Root, Start string
	// Home is the user's home directory.
	Home string
	// Env is the environment of commands. It holds none of rein's own keys.
	Env []string
	// Boundary says what may be read and written. It is set before any command runs.
	Boundary Boundary
	// Sandbox, if not nil, starts every command, also those that it must not confine.
	// It is set before the first command runs.
	Sandbox Starter

	*shared
	dir atomic.Pointer[string]
}

// shared is what the forks of a workspace have in common.
type shared struct {
	host Host
	mu   sync.Mutex
	temp string
}

// New returns the workspace for work that starts in dir.
func New(root, dir, home string, env []string) *Workspace {
	w := &Workspace{Root: root, Start: dir, Home: home, Env: env, shared: new(shared)}
	w.Chdir(dir)
	return w
}

// Fork returns the same workspace with a working directory of its own, for
// another agent. It needs no Close.
func (w *Workspace) Fork() *Workspace {
	fork := New(w.Root, w.Start, w.Home, w.Env)
	fork.Boundary, fork.Sandbox, fork.shared = w.Boundary, w.Sandbox, w.shared
	return fork
}

// FindRoot returns the top of the git checkout that holds dir, or else dir.
// A repository at or above the home directory holds dotfiles, not a project.
func FindRoot(dir, home string) string {
	for d := dir; !Within(d, home) && d != filepath.Dir(d); d = filepath.Dir(d) {
		if _, err := os.Lstat(filepath.Join(d, ".git")); err == nil {
			return d
		}
	}
	return dir
}

// Dir is the working directory: where the shell last was.
func (w *Workspace) Dir() string { return *w.dir.Load() }

// Chdir changes the working directory. The process's own is never changed.
func (w *Workspace) Chdir(dir string) { w.dir.Store(&dir) }

// Abs resolves a path as the model may write it: absolute, under ~, or
// relative to the working directory. It leaves links alone.
func (w *Workspace) Abs(path string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(w.Home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	default:
		return filepath.Join(w.Dir(), path)
	}
}

// Rel is the short form of an absolute path: relative if it is under the
// working directory. Abs undoes it.
func (w *Workspace) Rel(path string) string {
	if rel, err := filepath.Rel(w.Dir(), path); err == nil && filepath.IsLocal(rel) && rel[0] != '~' {
		return rel
	}
	return path
}

// Within reports whether path is dir or lies under it, going by their names.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// Real resolves the links in an absolute path, whose end need not exist. A
// link to something that does not exist yet is followed too, as a write would.
func Real(path string) string {
	const maxLinks = 40
	rest := ""
	for links := 0; ; {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(resolved, rest)
		}
		parent := filepath.Dir(path)
		if target, err := os.Readlink(path); err == nil && links < maxLinks {
			if links++; !filepath.IsAbs(target) {
				target = filepath.Join(Real(parent), target)
			}
			path = target
			continue
		}
		if parent == path {
			return filepath.Join(path, rest)
		}
		path, rest = parent, filepath.Join(filepath.Base(path), rest)
	}
}

// Temp returns a folder for this workspace alone, made on first use and
// removed by Close. It is in the TMPDIR of Env, or else in the process's own.
func (w *Workspace) Temp() (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.temp == "" {
		parent := w.Getenv("TMPDIR")
		if !filepath.IsAbs(parent) {
			parent = os.TempDir()
		}
		dir, err := os.MkdirTemp(parent, "rein-")
		if err != nil {
			return "", err
		}
		w.temp = Real(dir)
	}
	return w.temp, nil
}

// Close ends the processes that commands left behind, and removes Temp.
func (w *Workspace) Close() error {
	w.host.Close()
	var err error
	if w.Sandbox != nil {
		err = w.Sandbox.Close()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return errors.Join(err, os.RemoveAll(w.temp))
}
