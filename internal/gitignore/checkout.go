package gitignore

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"rein/internal/workspace"
)

// checkout is what git knows of a working tree, beyond its .gitignore files.
type checkout struct {
	fold bool // core.ignoreCase
	// tracked returns the paths in the index, sorted, each ending in a NUL. It
	// is not needed until a rule ignores something.
	tracked func() string
}

// commonDir returns the folder with the shared files of the repository whose
// working tree is top, or "" if top is not one.
func commonDir(top string) string {
	dir := filepath.Join(top, ".git")
	if link, ok := strings.CutPrefix(readFile(dir), "gitdir: "); ok { // a linked worktree or a submodule
		dir = resolve(top, strings.TrimRight(link, "\r\n"))
	}
	if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err != nil {
		return ""
	}
	return resolve(dir, strings.TrimRight(readFile(filepath.Join(dir, "commondir")), "\r\n"))
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// openCheckout returns the top folder of a working tree. Git itself is asked
// for its settings and its index; where it cannot answer, the settings are the
// defaults and nothing is tracked.
func openCheckout(ctx context.Context, ws *workspace.Workspace, top, common string) folder {
	git := func(args ...string) string {
		var out strings.Builder
		// A file system monitor is a program that the repository chooses.
		args = append([]string{"git", "-c", "core.fsmonitor=false"}, args...)
		if exit, err := ws.Run(ctx, workspace.Command{Args: args, Dir: top, Stdout: &out}); err != nil || exit.Code != 0 {
			return ""
		}
		return out.String()
	}
	c := &checkout{tracked: sync.OnceValue(func() string { return git("ls-files", "-z") })}
	excludes := defaultExcludes(ws)
	for setting := range strings.SplitSeq(git("config", "-z", "--type=path", "--get-regexp", `^core\.(excludesfile|ignorecase)$`), "\x00") {
		switch key, value, _ := strings.Cut(setting, "\n"); key {
		case "core.ignorecase":
			c.fold = !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(value))
		case "core.excludesfile":
			excludes = resolve(top, value)
		}
	}
	var r *rules
	r = r.withFile(excludes, 0, c.fold).withFile(filepath.Join(common, "info", "exclude"), 0, c.fold)
	return folder{checkout: c, rules: r}
}

func defaultExcludes(ws *workspace.Workspace) string {
	config := filepath.Join(ws.Home, ".config")
	for _, pair := range ws.Env {
		if dir, ok := strings.CutPrefix(pair, "XDG_CONFIG_HOME="); ok && dir != "" {
			config = dir
		}
	}
	return filepath.Join(config, "git", "ignore")
}

// tracks reports whether the index holds a path that starts with prefix.
func (c *checkout) tracks(prefix string) bool {
	list := c.tracked()
	pathAt := func(i int) string { return list[strings.LastIndexByte(list[:i], 0)+1:] }
	i := sort.Search(len(list), func(i int) bool { return pathAt(i) >= prefix })
	return i < len(list) && strings.HasPrefix(pathAt(i), prefix)
}

// key returns a name as the rules see it.
func (c *checkout) key(name string) string {
	if !c.fold {
		return name
	}
	folded := []byte(name)
	for i, b := range folded {
		folded[i] = lower(b)
	}
	return string(folded)
}
