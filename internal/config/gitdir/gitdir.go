// Package gitdir knows which of a repository's files make git run programs. It
// runs no git itself, since that could run them.
package gitdir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/textfile"
	"rein/internal/workspace"
)

// Repo is where a checkout keeps its history. Its paths are free of links.
type Repo struct {
	Checkout string
	// Own is the checkout's git folder. Common holds the objects and the
	// configuration, and is another folder only for a linked worktree.
	Own, Common string
}

// Open finds the repository whose top is checkout.
func Open(checkout string) (Repo, bool) {
	r := Repo{Checkout: checkout, Own: filepath.Join(checkout, ".git")}
	info, err := os.Lstat(r.Own)
	if err != nil {
		return r, false
	}
	if !info.IsDir() {
		if pointer, err := textfile.ReadBytes(r.Own); err == nil {
			r.Own = pointedAt(checkout, strings.TrimPrefix(string(pointer), "gitdir: "))
		} else {
			r.Own = workspace.Real(r.Own)
		}
	}
	// A commondir file elsewhere is not git's own work, and is not believed.
	if r.Common = r.Own; filepath.Base(filepath.Dir(r.Own)) == "worktrees" {
		r.Common = filepath.Dir(filepath.Dir(r.Own))
	}
	_, err = os.Lstat(filepath.Join(r.Own, "HEAD"))
	return r, err == nil || info.IsDir()
}

// pointedAt returns the path that one of git's pointer files in dir names.
func pointedAt(dir, pointer string) string {
	if pointer = strings.TrimRight(pointer, "\r\n"); !filepath.IsAbs(pointer) {
		pointer = dir + string(filepath.Separator) + pointer // Join would take .. before the links
	}
	return workspace.Real(pointer)
}

// Acknowledged reports whether the git folder names the checkout as its own, as
// that of a linked worktree or a submodule does. Any folder can point at any repository.
func (r Repo) Acknowledged() bool {
	if back, err := textfile.ReadBytes(filepath.Join(r.Own, "gitdir")); err == nil && r.Own != r.Common {
		return pointedAt(r.Own, string(back)) == filepath.Join(r.Checkout, ".git")
	}
	return slices.ContainsFunc(read(filepath.Join(r.Own, "config")), func(e setting) bool {
		return e.Key == "core.worktree" && pointedAt(r.Own, e.Value) == r.Checkout
	})
}

// Controls returns the hooks and the configuration of the repository, of its
// worktrees and of its submodules, and the files that say where those are. They
// need not exist.
func (r Repo) Controls() []string {
	var paths []string
	if pointer := filepath.Join(r.Checkout, ".git"); pointer != r.Own {
		paths = append(paths, pointer)
	}
	return append(paths, controls(r.Common)...)
}

func controls(dir string) (paths []string) {
	for _, name := range []string{"hooks", "config", "config.worktree", "commondir"} {
		paths = append(paths, filepath.Join(dir, name))
	}
	for _, worktree := range folders(filepath.Join(dir, "worktrees")) {
		paths = append(paths, filepath.Join(worktree, "config.worktree"), filepath.Join(worktree, "commondir"))
	}
	for modules := folders(filepath.Join(dir, "modules")); len(modules) > 0; modules = modules[1:] {
		if _, err := os.Lstat(filepath.Join(modules[0], "HEAD")); err == nil {
			paths = append(paths, controls(modules[0])...)
		} else { // a submodule's name may hold slashes
			modules = append(modules, folders(modules[0])...)
		}
	}
	return paths
}

func folders(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // most repositories have none
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Referred returns the files that the repository's configuration and the
// user's include, and the folders that they name as core.hooksPath.
func (r Repo) Referred(home string, userConfigs ...string) (paths []string) {
	const mostFiles = 32 // includes may form a circle
	resolve := func(dir, value string) string {
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			dir, value = home, rest
		}
		return pointedAt(dir, value)
	}
	files := slices.Concat(userConfigs, []string{filepath.Join(r.Common, "config"), filepath.Join(r.Own, "config.worktree")})
	for i := 0; i < len(files) && i < mostFiles; i++ {
		for _, e := range read(files[i]) {
			switch {
			case e.Key == "core.hookspath":
				hooks := resolve(r.Checkout, e.Value)
				if filepath.Base(hooks) == "_" { // husky's, which run the scripts one folder up
					hooks = filepath.Dir(hooks)
				}
				paths = append(paths, hooks)
			case e.Key == "include.path" || strings.HasPrefix(e.Key, "includeif.") && strings.HasSuffix(e.Key, ".path"):
				included := resolve(filepath.Dir(files[i]), e.Value)
				files, paths = append(files, included), append(paths, included)
			}
		}
	}
	// A hook is often a link to a script in the checkout.
	hooks := filepath.Join(r.Common, "hooks")
	entries, _ := os.ReadDir(hooks)
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink {
			paths = append(paths, workspace.Real(filepath.Join(hooks, entry.Name())))
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return workspace.Within(path, r.Checkout) })
}

func read(config string) []setting {
	text, _ := textfile.Read(config) // what git cannot read has no effect
	entries, _ := parse(text)
	return entries
}
