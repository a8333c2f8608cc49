package permission

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Mode says what runs without asking.
type Mode string

// The modes.
const (
	Sandbox     Mode = "sandbox"
	Default     Mode = "default"
	AcceptEdits Mode = "acceptEdits"
	Plan        Mode = "plan"
	DontAsk     Mode = "dontAsk"
	Bypass      Mode = "bypassPermissions"
)

// auto is Claude Code's name for the mode that asks least and is still guarded.
const auto = "auto"

func (g *Gate) parseMode(name string) (Mode, error) {
	name = strings.TrimSpace(name)
	for _, m := range []Mode{Sandbox, Default, AcceptEdits, Plan, DontAsk, Bypass} {
		if strings.EqualFold(name, string(m)) {
			return m, nil
		}
	}
	switch strings.ToLower(name) {
	case auto:
		return g.autoMode(), nil
	case "manual":
		return Default, nil
	}
	return "", fmt.Errorf("%q is not a permission mode: use sandbox, default, acceptEdits, plan, dontAsk or bypassPermissions", name)
}

func (g *Gate) autoMode() Mode {
	if g.noAuto {
		return Default
	}
	return Sandbox
}

// startingMode is the mode that the flag or the settings ask for.
func (g *Gate) startingMode() (mode Mode, err error) {
	name, source, forbiddenBy := auto, "", ""
	for _, l := range g.cfg.Layers {
		var wanted, bypass string
		if err := errors.Join(l.Get("permissions.defaultMode", &wanted), l.Get("permissions.disableBypassPermissionsMode", &bypass)); err != nil {
			return "", err
		}
		if wanted != "" {
			name, source = wanted, l.Path+": permissions.defaultMode"
		}
		if strings.EqualFold(strings.TrimSpace(bypass), "disable") {
			forbiddenBy = l.Path
		}
	}
	if g.o.Mode != "" {
		if usual, err := g.parseMode(name); err == nil && usual != Plan && usual != Bypass {
			g.beforePlan = usual
		}
		name, source = g.o.Mode, "--permission-mode"
	}
	if mode, err = g.parseMode(name); err != nil {
		return "", fmt.Errorf("%s: %w", source, err)
	}
	if mode == Bypass && forbiddenBy != "" {
		return "", fmt.Errorf("%s: bypassPermissions is forbidden by permissions.disableBypassPermissionsMode in %s: choose another mode", source, forbiddenBy)
	}
	return mode, nil
}

// Mode returns the mode in force.
func (g *Gate) Mode() Mode {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.mode
}

// SetMode changes the mode at once, from any goroutine. The change is logged,
// and the model told, before the next step. The sandbox stays as it was
// started, so only a run that began in [Bypass] can return to it.
func (g *Gate) SetMode(m Mode) error {
	m, err := g.parseMode(string(m))
	if err != nil {
		return err
	}
	if m == Bypass && g.startedIn != Bypass {
		return errors.New("bypassPermissions can only be chosen at the start: run rein again with --dangerously-skip-permissions")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.mode != Plan {
		g.beforePlan = g.mode
	}
	g.mode = m
	return nil
}

// LeavePlan returns from [Plan] to the mode that was in force before it, so
// that a plan cannot end with more rights than it began with.
func (g *Gate) LeavePlan() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.mode == Plan {
		g.mode = cmp.Or(g.beforePlan, g.autoMode())
	}
	return nil
}

// meaning is what the model needs to know of the mode.
func (m Mode) meaning() string {
	switch m {
	case Plan:
		return "Only read-only tools and commands run. Whatever would change something is refused."
	case Default:
		return "Edits, and commands that are not read-only, need the user's approval."
	case AcceptEdits:
		return "Edits in the project run freely. Other commands that are not read-only need the user's approval."
	case DontAsk:
		return "What is neither read-only nor approved in advance is refused."
	case Bypass:
		return "Nothing needs approval."
	default:
		return "Edits and commands in the project run freely. What cannot be taken back needs the user's approval."
	}
}
