package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/config"
	"rein/internal/jsonx"
	"rein/internal/telemetry"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

// Options say what a lab's sandboxes allow.
type Options struct {
	Dir string   // where the user's settings are looked for; empty for the process's directory
	Env []string // nil for the process's environment
	// AllowNet holds hosts as --allow-net takes them.
	AllowNet []string
	// Hide holds paths to hide beside the tasks, and AllowRead exceptions from all that is hidden.
	Hide, AllowRead []string
	// NoSandbox confines and hides nothing. It is for a machine that is itself thrown away.
	NoSandbox bool
}

// Lab is where tasks are tried. Once they are loaded, it is safe for concurrent use.
type Lab struct {
	o       Options
	cfg     *config.Config // the user's own
	env     []string       // the user's, with rein's keys
	keys    []string       // rein's own, to keep out of what is saved
	carried map[string]any // those of the user's settings that trials get
	scratch string         // holds every trial's files, and is hidden
	secrets []string       // the paths that any sandbox of the user's hides
	hidden  []string       // those that a lab adds
}

const scratchPattern = "rein-eval-*"

// Open returns a lab whose sandbox works. The caller must close it.
func Open(ctx context.Context, o Options) (l *Lab, err error) {
	if o.Env == nil {
		o.Env = os.Environ()
	}
	l = &Lab{o: o}
	if l.cfg, err = config.Load(config.Options{Dir: o.Dir, Env: o.Env}); err != nil {
		return nil, err
	}
	l.env, l.keys = slices.Concat(o.Env, dotenv(l.cfg)), telemetry.Keys(l.cfg)
	if lacking := l.lacks([]string{"bash", "git"}); lacking != "" {
		return nil, fmt.Errorf("tasks need bash and git: install %s", lacking)
	}
	boundary, err := l.cfg.Boundary(nil)
	if err = cmp.Or(err, l.carrySettings()); err != nil {
		return nil, err
	}
	if l.scratch, err = os.MkdirTemp("", scratchPattern); err != nil {
		return nil, err
	}
	l.scratch, l.secrets = workspace.Real(l.scratch), boundary.Secret
	for _, path := range append([]string{l.cfg.UserDir, l.cfg.ClaudeDir, filepath.Join(l.cfg.Home, ".agents")}, o.Hide...) {
		l.hide(path)
	}
	l.o.AllowRead = nil
	for _, path := range o.AllowRead {
		l.o.AllowRead = append(l.o.AllowRead, workspace.Real(l.cfg.Workspace().Abs(path)))
	}
	if err := l.trySandbox(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Close removes the files of all trials.
func (l *Lab) Close() error { return workspace.RemoveTree(l.scratch) }

func (l *Lab) hide(path string) {
	if path == "" {
		return
	}
	if path = workspace.Real(l.cfg.Workspace().Abs(path)); !workspace.WithinAny(l.hidden, path) && !workspace.Within(l.scratch, path) {
		l.hidden = append(l.hidden, path)
	}
}

// lacks names those of the programs that commands would not find.
func (l *Lab) lacks(programs []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(programs), func(name string) bool {
		return slices.ContainsFunc(filepath.SplitList(l.cfg.Getenv("PATH")), func(dir string) bool {
			_, err := exec.LookPath(filepath.Join(dir, name))
			return err == nil && filepath.IsAbs(dir)
		})
	}), ", ")
}

// dotenv returns the variables in force that the project's .env names. A trial
// runs elsewhere, and would not find the file.
func dotenv(cfg *config.Config) (pairs []string) {
	for _, dir := range cfg.ProjectDirs() {
		text, _ := textfile.Read(filepath.Join(dir, ".env")) // most projects have none
		for line := range strings.Lines(text) {
			name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
			if name = strings.ToUpper(strings.TrimSpace(name)); cfg.Getenv(name) != "" {
				pairs = append(pairs, name+"="+cfg.Getenv(name))
			}
		}
	}
	return pairs
}

// carrySettings picks what a trial needs to reach its model, and what the user
// has forbidden. Hooks, servers, allow rules and the like would make the score
// depend on who measures it.
func (l *Lab) carrySettings() error {
	l.carried = map[string]any{}
	var errs []error
	for _, key := range []string{"model", "effortLevel", "maxRetries", "idleTimeoutSeconds", "sandbox.backend"} {
		var value json.RawMessage
		if errs = append(errs, l.cfg.Get(key, &value)); value != nil {
			set(l.carried, key, value)
		}
	}
	for _, key := range []string{"providers", "models"} {
		members := map[string]json.RawMessage{}
		errs = append(errs, l.cfg.Get(key, &members))
		set(l.carried, key, members)
	}
	for _, key := range []string{"permissions.deny", "sandbox.passEnv", "sandbox.network.deniedDomains"} {
		list, err := l.cfg.List(key)
		errs = append(errs, err)
		set(l.carried, key, append([]string{}, list...))
	}
	env := map[string]any{}
	errs = append(errs, l.cfg.Get("env", &env))
	// By the time that rein reads these it has found its folders, so they are for commands alone.
	env["XDG_CONFIG_HOME"], env["XDG_STATE_HOME"] = filepath.Dir(l.cfg.UserDir), filepath.Dir(l.cfg.StateDir)
	l.carried["env"] = env
	return errors.Join(errs...)
}

// set puts a value at a key such as a.b.c. It copies the objects on the way,
// which may be shared.
func set(settings map[string]any, key string, value any) {
	if name, rest, nested := strings.Cut(key, "."); nested {
		inner := map[string]any{}
		old, _ := settings[name].(map[string]any)
		maps.Copy(inner, old)
		set(inner, rest, value)
		key, value = name, inner
	}
	settings[key] = value
}

// nest is what stands in for the user's own folders in one step of a trial: no
// memory, sessions, instructions or caches go in, and none come out.
type nest struct {
	dir  string
	temp string   // the only part of dir that commands see
	env  []string // leads rein there
}

// newNest returns a nest for work on the visible folders. The caller removes its dir.
func (l *Lab) newNest(visible ...string) (*nest, error) {
	dir, err := os.MkdirTemp(l.scratch, "nest-")
	if err != nil {
		return nil, err
	}
	n := &nest{dir: dir, temp: filepath.Join(dir, "tmp")}
	configHome, stateHome := filepath.Join(dir, "config"), filepath.Join(dir, "state")
	n.env = slices.Concat(withoutGit(l.env), []string{
		"XDG_CONFIG_HOME=" + configHome, "XDG_STATE_HOME=" + stateHome, "CLAUDE_CONFIG_DIR=" + filepath.Join(dir, "claude"), "TMPDIR=" + n.temp,
	})
	labs, _ := fs.Glob(os.DirFS(filepath.Dir(l.scratch)), scratchPattern) // the pattern is well-formed
	for i, name := range labs {
		labs[i] = filepath.Join(filepath.Dir(l.scratch), name)
	}
	settings := maps.Clone(l.carried)
	set(settings, "sandbox.filesystem.denyRead", slices.Concat(l.secrets, l.hidden, labs, []string{l.scratch}))
	set(settings, "sandbox.filesystem.allowRead", slices.Concat(visible, l.o.AllowRead, []string{n.temp}))
	err = cmp.Or(
		writeFile(filepath.Join(configHome, "rein", "settings.json"), jsonx.Line(settings)),
		os.MkdirAll(filepath.Join(stateHome, "rein"), 0o700), os.Mkdir(n.temp, 0o700),
	)
	// rein looks here for the user's logins, and for the caches and mirrors of build tools.
	links := map[string]string{filepath.Join(stateHome, "rein", "logins.json"): filepath.Join(l.cfg.StateDir, "logins.json")}
	for _, tool := range []string{"go", "pip", "uv"} {
		links[filepath.Join(configHome, tool)] = filepath.Join(filepath.Dir(l.cfg.UserDir), tool)
	}
	for link, target := range links {
		if _, missing := os.Stat(target); missing == nil {
			err = cmp.Or(err, os.Symlink(target, link))
		}
	}
	return n, err
}

// withoutGit drops the variables that, as in a hook, tie git to the user's repository.
func withoutGit(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") })
}
