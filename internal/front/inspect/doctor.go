// Package inspect reports on what an agent has or would have, without running
// one: its set-up, its permission rules and its window.
package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"rein"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/guard/hook"
	"rein/internal/provider"
	"rein/internal/window/skill"
	"rein/internal/workspace"
	"rein/internal/workspace/sandbox"
	"rein/llm"
)

// Doctor checks what an agent with these options needs, and reports whether it found no fault.
func Doctor(ctx context.Context, o rein.Options, out io.Writer) bool {
	d := &doctor{out: out, o: o}
	d.examine(ctx)
	return d.faults == 0
}

// doctor prints one finding to a line, with its cure under it.
type doctor struct {
	out    io.Writer
	o      rein.Options
	cfg    *config.Config
	faults int
}

func (d *doctor) say(verdict, topic, text string) {
	if d.cfg != nil {
		for _, secret := range d.cfg.Secrets() { // people paste this report
			text = strings.ReplaceAll(text, secret, "[key]")
		}
	}
	fmt.Fprintf(d.out, "%-5s %-12s %s\n", verdict, topic, strings.ReplaceAll(clip.Inert(text), "\n", "\n"+strings.Repeat(" ", 19)))
}

func (d *doctor) warn(topic, text string) { d.say("warn", topic, text) }

// report tells of err or, without one, says what is fine.
func (d *doctor) report(topic string, err error, fine string) (ok bool) {
	if err != nil {
		d.faults++
		d.say("FAULT", topic, err.Error())
	} else {
		d.say("ok", topic, fine)
	}
	return err == nil
}

func (d *doctor) examine(ctx context.Context) {
	var err error
	if d.cfg, err = config.Load(config.Options{Settings: d.o.Settings}); err != nil {
		d.report("settings", fmt.Errorf("%w\nNothing else can be checked until this is mended", err), "")
		return
	}
	for _, layer := range d.cfg.Layers {
		d.report("settings", nil, layer.Path+" can be read")
	}
	d.report("state", writable(d.cfg.StateDir), d.cfg.StateDir+" can be written")
	ws := d.cfg.Workspace()
	defer ws.Close()
	if hooks, err := hook.New(d.cfg, ws, hook.Options{}); d.report("hooks", err, "valid") {
		for _, warning := range hooks.Warnings() {
			d.warn("hooks", warning)
		}
	}
	d.guards(ctx)
	d.skills()
	if m := d.findModel(ctx); m != nil {
		if d.faults == 0 { // else it would only repeat the first
			d.report("settings", rein.Check(d.o), "every value is valid")
		}
		d.testModel(ctx, m)
	}
	d.program(ctx, ws, "shell", "bash", "Install bash, and put it in PATH. On Windows it comes with Git.")
	d.program(ctx, ws, "git", "git", "Install git, and put it in PATH.")
}

// writable checks the folder without which no session can start.
func writable(dir string) error {
	var probe string
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		probe, err = os.MkdirTemp(dir, "doctor-")
	}
	if err != nil {
		return fmt.Errorf("%w\nFree some space, or point XDG_STATE_HOME at a writable folder", err)
	}
	return os.Remove(probe)
}

func (d *doctor) guards(ctx context.Context) {
	var notices bytes.Buffer
	var shortfall error
	err := withGate(d.o, &notices, func(in *inspection) error {
		shortfall = in.ws.Sandbox.(*sandbox.Sandbox).Shortfall(ctx)
		return nil
	})
	if !d.report("permissions", err, "valid") {
		return
	}
	for line := range strings.Lines(notices.String()) {
		d.warn("settings", strings.TrimSpace(strings.TrimPrefix(line, "rein:")))
	}
	if shortfall == nil {
		d.report("sandbox", nil, "in force")
	} else {
		d.warn("sandbox", "not in force: "+shortfall.Error()+".\ndocs/security.md says, under Platforms, what each system needs.")
	}
}

func (d *doctor) skills() {
	loaded := 0
	for _, s := range skill.List(d.cfg) {
		switch {
		case s.Problem == nil:
			loaded++
		case errors.Is(s.Problem, skill.ErrShadowed):
			d.warn("skills", fmt.Sprintf("%s is not used: %v", s.Path, s.Problem))
		default:
			d.report("skills", fmt.Errorf("%s does not load: %w", s.Path, s.Problem), "")
		}
	}
	d.report("skills", nil, fmt.Sprintf("%d loaded", loaded))
}

func (d *doctor) findModel(ctx context.Context) (m *provider.Model) {
	var name string
	providers, err := provider.Load(d.cfg)
	if err == nil {
		name, err = providers.Chosen(d.o.Model)
	}
	if err == nil {
		m, err = providers.Open(ctx, name)
	}
	if err != nil {
		d.report("provider", err, "")
		return nil
	}
	d.report("provider", nil, cmp.Or(m.Found, "Using "+m.Name+"."))
	return m
}

// testModel makes one request, and puts a failure down to the first of the
// endpoint, the key and the model that is at fault.
func (d *doctor) testModel(ctx context.Context, m *provider.Model) {
	host, keyName := m.Source()
	err := m.Test(ctx)
	var endpointErr, keyErr error
	switch failure := llm.AsError(err); {
	case err == nil, failure != nil && (failure.Kind == llm.UnknownModel || failure.Status == 400 && failure.Kind != llm.BadKey && failure.Kind != llm.OutOfCredit):
	case failure != nil && (failure.Kind == llm.BadKey || failure.Kind == llm.OutOfCredit || failure.Kind == llm.RateLimited):
		keyErr = err
	default:
		endpointErr = err
	}
	if !d.report("endpoint", endpointErr, host+" answers") || !d.report("key", keyErr, cmp.Or(keyName, "none is needed")) {
		return
	}
	info, window, price := m.Info(), "unknown", "unknown, so the budget counts tokens"
	if info.Window > 0 {
		window = fmt.Sprint(info.Window, " tokens")
	}
	if info.Price != nil {
		price = fmt.Sprintf("$%.4g in and $%.4g out per million tokens", info.Price.Input, info.Price.Output)
	}
	if d.report("model", err, fmt.Sprintf("%s replies. Window: %s. Price: %s.", info.ID, window, price)) && m.WindowWarning() != "" {
		d.warn("model", m.WindowWarning())
	}
}

func (d *doctor) program(ctx context.Context, ws *workspace.Workspace, topic, name, cure string) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var out bytes.Buffer
	exit, err := ws.Run(ctx, workspace.Command{Args: []string{name, "--version"}, Stdout: &out, Stderr: &out})
	if err == nil && exit.Code != 0 {
		err = errors.New(clip.Line(out.String(), 200))
	}
	if err != nil {
		err = fmt.Errorf("%s does not run: %w\n%s", name, err, cure)
	}
	version, _, _ := strings.Cut(out.String(), "\n")
	d.report(topic, err, version)
}
