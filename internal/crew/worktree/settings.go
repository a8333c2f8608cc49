package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"rein/internal/config"
)

// Settings are those under the key "worktree".
type Settings struct {
	// Copy holds patterns, from the project's top, for the ignored files and
	// folders that a new worktree gets a copy of.
	Copy []string `json:"copy"`
	// Setup is a shell command for [Tree.SetUp].
	Setup               string  `json:"setup"`
	SetupTimeoutSeconds float64 `json:"setupTimeoutSeconds"`
}

// ReadSettings reads and checks the settings.
func ReadSettings(cfg *config.Config) (s Settings, err error) {
	s.SetupTimeoutSeconds = 600
	if err := cfg.Get("worktree", &s); err != nil {
		return s, err
	}
	if s.Copy, err = cfg.List("worktree.copy"); err != nil {
		return s, err
	}
	s.Copy = slices.DeleteFunc(s.Copy, func(pattern string) bool { return strings.TrimSpace(pattern) == "" })
	for i, pattern := range s.Copy {
		s.Copy[i] = path.Clean(strings.Trim(strings.TrimSpace(pattern), "/"))
		if !doublestar.ValidatePattern(s.Copy[i]) || !fs.ValidPath(s.Copy[i]) || strings.HasPrefix(s.Copy[i], "~/") {
			return s, fmt.Errorf("worktree.copy in the settings has %q: give a path inside the project, such as .env or **/*.local.json", pattern)
		}
	}
	if s.SetupTimeoutSeconds <= 0 || s.SetupTimeoutSeconds > 86_400 {
		return s, fmt.Errorf("worktree.setupTimeoutSeconds in the settings is %g: it must be more than 0, and at most a day", s.SetupTimeoutSeconds)
	}
	s.Setup = strings.TrimSpace(s.Setup)
	return s, nil
}

// agentFiles are copied whatever the settings say, so that an agent in a
// worktree has the instructions, skills and hook scripts of one in the checkout.
const agentFiles = ".rein .claude .mcp.json AGENTS.md AGENTS.local.md CLAUDE.md CLAUDE.local.md"

// copyIgnored copies ignored files from the checkout to a new worktree, and
// reports whether there may have been any.
func (r *Repo) copyIgnored(ctx context.Context, g git, dir string) (bool, error) {
	patterns := append(strings.Fields(agentFiles), r.Settings.Copy...)
	var starts []string // so that git need not list all of node_modules
	for _, start := range patterns {
		if strings.ContainsAny(start, `*?[{\`) {
			start, _ = doublestar.SplitPattern(start)
		}
		if exists(filepath.Join(r.at.Checkout, start)) {
			starts = append(starts, start)
		}
	}
	if starts == nil {
		return false, nil
	}
	listing, err := g.run(ctx, append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, starts...)...)
	names := slices.DeleteFunc(fields(listing), func(name string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return covers(pattern, name) }) || !r.mayCopy(name)
	})
	if err != nil || len(names) == 0 {
		return false, err
	}
	return true, copyFiles(ctx, r.at.Checkout, dir, names...)
}

// copyFiles passes over a file that is missing in from, or is in to already. No
// link leads it out of either.
func copyFiles(ctx context.Context, from, to string, names ...string) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer target.Close()
	for _, name := range names {
		if err := cmp.Or(ctx.Err(), copyFile(source, target, name)); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func covers(pattern, name string) bool {
	return pattern == "." || doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
}

// copyFile copies a link as a link, and a plain file with its mode and time.
// It passes over anything else.
func copyFile(from, to *os.Root, name string) error {
	info, err := from.Lstat(name)
	if err == nil {
		err = to.MkdirAll(filepath.Dir(name), 0o777)
	}
	if err != nil {
		return err
	}
	if target, err := from.Readlink(name); err == nil {
		return to.Symlink(target, name)
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return cmp.Or(err, copied.Close(), to.Chtimes(name, time.Time{}, info.ModTime()))
}
