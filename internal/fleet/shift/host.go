// Package shift is one worker's time with one job: it puts the job together from
// the store, runs the agent, and saves each step. It knows nothing of Temporal.
package shift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"rein"
	"rein/internal/config"
	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
	"rein/internal/jsonx"
	"rein/internal/workspace"
	"rein/internal/workspace/sandbox"
)

// Options describe a worker's machine.
type Options struct {
	Store *store.Store
	// Dir holds the jobs' folders. Workers on one machine share it, so that
	// each hides the others' jobs too.
	Dir string
	Env []string
	// Hide holds more paths that jobs must not read.
	Hide []string
	// Judge runs a trial's check. why is empty if it passes.
	Judge func(context.Context, Work) (why string, err error)
}

// Work is what a trial has left for its check.
type Work struct {
	job.Trial
	Dir, Answer string
	// The check runs the model's code, so it gets the job's Env, and must not read Hidden.
	Env, Hidden []string
}

// Host runs shifts, any number at once.
type Host struct {
	Options
	cfg     *config.Config // the worker's own
	jobEnv  []string
	hidden  []string
	secrets []string
}

// errNoSandbox is not permanent: another worker may have one.
var errNoSandbox = errors.New("no sandbox is in force on this worker, and jobs never run without one. rein doctor says why")

// Open returns a host whose settings are sound and whose sandbox works.
func Open(ctx context.Context, o Options) (h *Host, err error) {
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return nil, err
	}
	o.Dir = workspace.Real(o.Dir)
	if o.Store.Folder != "" && (workspace.Within(o.Store.Folder, o.Dir) || workspace.Within(o.Dir, o.Store.Folder)) {
		return nil, errors.New("the store and the folder for jobs lie one in the other: give each a place of its own")
	}
	h = &Host{Options: o}
	h.sweep()
	f, err := h.newFolder()
	if err != nil {
		return nil, err
	}
	defer f.remove()
	if err := os.MkdirAll(filepath.Join(f.repo, ".git"), 0o700); err != nil { // so that no checkout above is taken for the project
		return nil, err
	}
	if h.cfg, err = config.Load(config.Options{Dir: f.repo, Env: o.Env}); err != nil {
		return nil, err
	}
	if workspace.Within(o.Dir, h.cfg.Home) {
		return nil, fmt.Errorf("%s holds the home directory, and would be hidden from jobs: give them a folder of their own", o.Dir)
	}
	h.separate()
	if err := cmp.Or(h.lendLogins(f), rein.Check(h.options(f, job.Spec{}))); err != nil {
		return nil, err
	}
	ws, err := h.confine(ctx, f, f.repo)
	if err != nil {
		return nil, err
	}
	return h, ws.Close()
}

// TempDir is where the worker's own TMPDIR must point, so that no job sees
// the check of an eval's task.
func TempDir(dir string) (string, error) {
	temp, err := filepath.Abs(filepath.Join(dir, "tmp"))
	return temp, cmp.Or(err, os.MkdirAll(temp, 0o700))
}

// roleHosts hand a cloud machine's credentials to whoever asks.
var roleHosts = []string{"169.254.169.254", "169.254.170.2", "169.254.170.23", "[fd00:ec2::254]", "[fd00:ec2::23]", "metadata.google.internal"}

// unsaved are the tools whose state is in no log, and so would not move with a job.
var unsaved = []string{"TaskCreate", "TaskGet", "TaskUpdate", "TaskList", "CronCreate", "CronDelete", "CronList"}

// options are those of a job's agent. Nothing in its checkout is trusted, since
// its state folder starts empty.
func (h *Host) options(f *folder, s job.Spec) rein.Options {
	denied := slices.Clone(unsaved)
	for _, host := range roleHosts {
		denied = append(denied, "WebFetch(domain:"+host+")") // this holds for commands too
	}
	hidden := h.hidden
	if program, err := os.Executable(); err == nil && s.Trial != nil { // it holds the built-in tasks' answers
		hidden = append(slices.Clip(hidden), program)
	}
	settings := map[string]any{
		"autoMemoryEnabled": false,
		"env": map[string]string{
			// rein has found its folders by the time that it reads this, so it is for commands alone.
			"XDG_DATA_HOME": cmp.Or(h.cfg.Getenv("XDG_DATA_HOME"), filepath.Join(h.cfg.Home, ".local", "share")),
			"TMPDIR":        f.temp, // here, it outranks one in the worker's settings, which all jobs would share
		},
		"permissions": map[string]any{"deny": denied, "disableBypassPermissionsMode": "disable"},
		"sandbox":     map[string]any{"filesystem": map[string]any{"denyRead": hidden, "allowRead": []string{f.repo, f.temp, f.keep}}},
	}
	return rein.Options{
		Dir: f.repo, Settings: string(jsonx.Encode(settings)),
		// An agent file may ask for a worktree, which must not be where other jobs see it.
		Env:   append(slices.Clip(h.jobEnv), "XDG_STATE_HOME="+f.state, "XDG_DATA_HOME="+f.temp),
		Model: s.Model, Effort: s.Effort, Verify: s.Verify, Goal: s.Goal, MaxTurns: s.MaxTurns,
		PermissionMode: "sandbox", AllowedTools: s.AllowedTools, DisallowedTools: s.DisallowedTools, AllowNet: s.AllowNet,
	}
}

// config is what a job's agent would read if it were started in dir.
func (h *Host) config(f *folder, dir string) (*config.Config, error) {
	o := h.options(f, job.Spec{})
	return config.Load(config.Options{Dir: dir, Env: o.Env, Settings: o.Settings})
}

// lendLogins lets a job's agent, though none of its commands, find what rein login has stored.
func (h *Host) lendLogins(f *folder) error {
	const name = "logins.json"
	if err := os.MkdirAll(filepath.Join(f.state, "rein"), 0o700); err != nil {
		return err
	}
	return os.Symlink(filepath.Join(h.cfg.StateDir, name), filepath.Join(f.state, "rein", name))
}

// confine returns a sandbox that sees what the job sees, and writes to dir.
func (h *Host) confine(ctx context.Context, f *folder, dir string) (*workspace.Workspace, error) {
	cfg, err := h.config(f, dir)
	if err != nil {
		return nil, err
	}
	ws := cfg.Workspace()
	if ws.Boundary, err = cfg.Boundary(nil); err != nil {
		return nil, err
	}
	box, err := sandbox.New(cfg, ws, sandbox.Options{})
	if err == nil && !box.InForce(ctx) {
		err = cmp.Or(ctx.Err(), errNoSandbox)
	}
	if err != nil {
		return nil, errors.Join(err, ws.Close())
	}
	return ws, nil
}
