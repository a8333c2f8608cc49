package rein

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"rein/agent"
	"rein/internal/gitignore"
	"rein/internal/guard/permission"
	"rein/internal/provider"
	"rein/internal/tool/file"
	"rein/internal/window/skill"
)

// This file has what a front needs beyond [agent.Agent].

// SetPermissionMode changes the mode at once, from any goroutine.
func (a *Agent) SetPermissionMode(mode string) error {
	return a.parts.gate.SetMode(permission.Mode(mode))
}

// TakeModeFrom goes on in the mode of an agent that has been closed. If that is
// plan mode, the plan ends in the mode that it would have there.
func (a *Agent) TakeModeFrom(closed *Agent) error {
	mode := closed.parts.gate.Mode()
	return errors.Join(closed.parts.gate.LeavePlan(), a.parts.gate.SetMode(closed.parts.gate.Mode()), a.parts.gate.SetMode(mode))
}

// OfferedRules returns the permission rules that an open question offers to keep.
func (a *Agent) OfferedRules(q agent.Question) []string { return a.parts.gate.Offered(q) }

// Sandboxed reports whether commands are confined. It waits for the sandbox's self-test.
func (a *Agent) Sandboxed(ctx context.Context) bool { return a.parts.sandbox.InForce(ctx) }

// UseModel goes on with the model of this name, as --model takes it, also after
// a resume. No run may be under way.
func (a *Agent) UseModel(ctx context.Context, name string) error {
	model, err := a.OpenModel(ctx, name)
	if err != nil {
		return err
	}
	return model.Serve(a.Agent)
}

// OpenModel is the part of [Agent.UseModel] that can fail, and is safe during a
// run. An empty name stands for the model that the options or the settings chose.
func (a *Agent) OpenModel(ctx context.Context, name string) (*provider.Model, error) {
	providers, err := provider.Load(a.parts.cfg) // afresh: the user may have logged in since
	if err != nil {
		return nil, err
	}
	return providers.Open(ctx, cmp.Or(name, a.parts.modelName))
}

// Command is something that a prompt can start with, after a slash.
type Command struct {
	Name, Description string
	Hint              string // what may follow it
}

// Commands lists /compact, then the skills that the user may load.
func (a *Agent) Commands() []Command {
	commands := []Command{{"compact", "Make room in the model's window", "[focus]"}}
	for _, s := range skill.List(a.parts.cfg) {
		if s.ForUser && s.Problem == nil && s.Name != "compact" {
			commands = append(commands, Command{s.Name, s.Description, s.Hint})
		}
	}
	return commands
}

// AgentType is a type of subagent.
type AgentType struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// AgentTypes lists those that the model can start.
func (a *Agent) AgentTypes() (types []AgentType) {
	for _, role := range a.parts.roles.All() {
		types = append(types, AgentType{role.Name, role.Description})
	}
	return types
}

// ModelChoice is a model that [Agent.UseModel] takes.
type ModelChoice struct{ Name, About string }

// Models lists those of the providers that the user has. It may ask their servers.
func (a *Agent) Models(ctx context.Context) (choices []ModelChoice, err error) {
	providers, err := provider.Load(a.parts.cfg)
	if err != nil {
		return nil, err
	}
	offers, err := providers.Offers(ctx, false)
	for _, offer := range offers {
		for _, m := range offer.Models {
			choice := ModelChoice{Name: offer.Provider.Name + "/" + m.ID}
			if m.Window > 0 {
				choice.About = fmt.Sprintf("%dk window", m.Window/1000)
			}
			if m.Price != nil {
				choice.About += fmt.Sprintf(" · $%g in, $%g out", m.Price.Input, m.Price.Output)
			}
			choices = append(choices, choice)
		}
	}
	return choices, err
}

// maxFiles bounds [Agent.Files], for a folder as large as a home.
const maxFiles = 100_000

// Files lists those under [Agent.Dir] that git does not ignore, relative to it.
func (a *Agent) Files(ctx context.Context) (paths []string) {
	for f := range gitignore.Walk(ctx, a.parts.ws, a.parts.cfg.Dir, nil) {
		if f.Err == nil {
			paths = append(paths, f.Path)
		}
		if len(paths) == maxFiles {
			break
		}
	}
	return paths
}

// Change returns the file that the Write or the Edit in question would change,
// and the unified diff of that, or as much of it as there is if cut is set. For
// any other question, path is empty.
func (a *Agent) Change(q agent.Question) (path, diff string, cut bool) {
	d := file.Preview(a.parts.ws, q.Tool, q.Input)
	return d.Path, d.Diff, d.DiffCut
}
