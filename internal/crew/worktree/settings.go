package worktree

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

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
