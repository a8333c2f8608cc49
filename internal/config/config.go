// Package config finds rein's folders, and reads its settings and environment.
// It knows no mechanism's settings: each asks for its own keys.
package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rein/internal/workspace"
)

// Options say where rein starts.
type Options struct {
	Dir string   // empty for the process's working directory
	Env []string // nil for the process's environment
	// Settings is a file or a JSON object that overrides the settings files.
	Settings string
	// Trust lets the folder's own settings take full effect, for this run only.
	Trust bool
	Only  Only
	// ManagedDir, if not empty, stands in for the administrator's folder.
	ManagedDir string
}

// Config is what rein knows before it starts. It does not change afterwards.
type Config struct {
	// Dir is where rein was started, and Root the project that holds it.
	// They and Home are absolute and free of links.
	Dir, Root, Home string
	// UserDir and ClaudeDir hold the user's own files. rein never writes to the second.
	UserDir, ClaudeDir string
	// ManagedDir holds the administrator's.
	ManagedDir string
	// StateDir holds all that rein stores, and ProjectState the part for Root.
	StateDir, ProjectState string
	// Layers are the settings files that exist, the weakest first.
	Layers []Layer
	// Grants are the things in the project that need the user's trust.
	Grants []Grant
	Only   Only
	// Unheeded has a sentence for each restriction of Claude Code's that is set, and that rein does not carry out.
	Unheeded []string

	project  *Config // if this is a worktree's
	dataDir  string
	env      environment
	trustAll bool
	trusted  map[string]string // grant name → digest
}

// Load reads the configuration. It runs nothing and writes nothing.
func Load(o Options) (*Config, error) {
	if o.Env == nil {
		o.Env = os.Environ()
	}
	c := &Config{env: newEnvironment(o.Env), trustAll: o.Trust, Only: o.Only, ManagedDir: cmp.Or(o.ManagedDir, managedDir())}
	if err := c.findFolders(o.Dir); err != nil {
		return nil, err
	}
	if origin, ok := c.origin(); ok {
		o.Dir = origin
		project, err := Load(o)
		if err != nil {
			return nil, err
		}
		moved := project.in(c.Root)
		moved.Dir, moved.ProjectState = c.Dir, c.ProjectState
		return moved, nil
	}
	for _, load := range []func() error{o.Only.check, c.loadTrust, func() error { return c.loadLayers(o.Settings) }, c.loadMCPFiles, c.loadEnv} {
		if err := load(); err != nil {
			return nil, err
		}
	}
	c.noteUnheededVariables()
	return c, nil
}

func (c *Config) findFolders(dir string) (err error) {
	if dir, err = filepath.Abs(dir); err == nil {
		c.Dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return fmt.Errorf("the working directory cannot be used: %w", err)
	}
	home := cmp.Or(c.Getenv("HOME"), c.Getenv("USERPROFILE"))
	if !filepath.IsAbs(home) {
		return fmt.Errorf("HOME is %q: set it to the folder under which rein may keep its sessions", home)
	}
	folder := func(variable string, fallback ...string) string {
		if path := c.Getenv(variable); filepath.IsAbs(path) { // relative ones are invalid, by the XDG specification
			return workspace.Real(path)
		}
		return filepath.Join(c.Home, filepath.Join(fallback...))
	}
	c.Home = workspace.Real(home)
	c.Root = workspace.FindRoot(c.Dir, c.Home)
	c.UserDir = filepath.Join(folder("XDG_CONFIG_HOME", ".config"), "rein")
	c.ClaudeDir = folder("CLAUDE_CONFIG_DIR", ".claude")
	c.StateDir = filepath.Join(folder("XDG_STATE_HOME", ".local", "state"), "rein")
	c.dataDir = filepath.Join(folder("XDG_DATA_HOME", ".local", "share"), "rein")
	c.ProjectState = filepath.Join(c.StateDir, "projects", slug(c.Root))
	return nil
}

// slug names a folder after a path: readably, and without collisions.
func slug(path string) string {
	name := strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`\/:*?"<>|[] `, r) {
			return '-'
		}
		return r
	}, filepath.Base(path))
	digest := sha256.Sum256([]byte(path))
	return fmt.Sprintf("%.40s-%x", name, digest[:6])
}

// ProjectDirs are the folders whose .rein and .claude count: Root, then Dir if
// that is another. The home directory is not one, since what it holds is the user's.
func (c *Config) ProjectDirs() []string {
	var dirs []string
	if c.Root != c.Home {
		dirs = append(dirs, c.Root)
	}
	if c.Dir != c.Root && c.Dir != c.Home {
		dirs = append(dirs, c.Dir)
	}
	return dirs
}

// Workspace returns a new workspace for the project, with no sandbox.
func (c *Config) Workspace() *workspace.Workspace {
	return workspace.New(c.Root, c.Dir, c.Home, c.commandEnv())
}
