// Package handle is what rein's own fronts need of an agent, and a program that
// uses the library does not.
package handle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/crew/board"
	"rein/internal/crew/cron"
	"rein/internal/crew/subagent"
	"rein/internal/gitignore"
	"rein/internal/guard/permission"
	"rein/internal/jsonx"
	"rein/internal/provider"
	"rein/internal/tool/file"
	"rein/internal/window/skill"
	"rein/internal/workspace"
)

// Handle is the parts of one main agent. Its methods are safe from any goroutine.
type Handle struct {
	Config    *config.Config
	Workspace *workspace.Workspace
	Gate      *permission.Gate
	Roles     *subagent.Roles
	Timetable *cron.Timetable
	Board     *board.Board
	Actor     board.Actor // who the agent is to the board
	ModelName string      // as the options or the settings chose it
}

// Holder keeps a handle in the type that embeds it, and adds nothing to what that exports.
type Holder struct{ h *Handle }

// Hold returns the holder of h.
func Hold(h *Handle) Holder { return Holder{h} }

func (h Holder) handle() *Handle { return h.h }

// Of returns the handle of a *rein.Agent.
func Of(a interface{ handle() *Handle }) *Handle { return a.handle() }

// TakeModeFrom goes on in the mode of an agent that has been closed. If that is
// plan mode, the plan ends in the mode that it would have there.
func (h *Handle) TakeModeFrom(closed *Handle) error {
	mode := closed.Gate.Mode()
	return errors.Join(closed.Gate.LeavePlan(), h.Gate.SetMode(closed.Gate.Mode()), h.Gate.SetMode(mode))
}

// OpenModel opens the model of this name, as --model takes it. An empty name
// stands for the one that the agent started with.
func (h *Handle) OpenModel(ctx context.Context, name string) (*provider.Model, error) {
	providers, err := provider.Load(h.Config) // afresh: the user may have logged in since
	if err != nil {
		return nil, err
	}
	return providers.Open(ctx, cmp.Or(name, h.ModelName))
}

// ModelChoice is a model that [Handle.OpenModel] takes.
type ModelChoice struct{ Name, About string }

// Models lists those of the providers that the user has. It may ask their servers.
func (h *Handle) Models(ctx context.Context) (choices []ModelChoice, err error) {
	providers, err := provider.Load(h.Config)
	if err != nil {
		return nil, err
	}
	offers, err := providers.Offers(ctx, false)
	for _, offer := range offers {
		for _, m := range offer.Models {
			var facts []string
			if m.Window > 0 {
				facts = append(facts, fmt.Sprintf("%dk window", m.Window/1000))
			}
			if m.Price != nil {
				facts = append(facts, fmt.Sprintf("$%g in, $%g out", m.Price.Input, m.Price.Output))
			}
			choices = append(choices, ModelChoice{offer.Provider.Name + "/" + m.ID, strings.Join(facts, " · ")})
		}
	}
	return choices, err
}

// Command is something that a prompt can start with, after a slash.
type Command struct {
	Name, Description string
	Hint              string // what may follow it
}

// Commands lists /compact, then the skills that the user may load.
func (h *Handle) Commands() []Command {
	commands := []Command{{"compact", "Make room in the model's window", "[focus]"}}
	for _, s := range skill.List(h.Config) {
		if s.ForUser && s.Problem == nil && s.Name != "compact" {
			commands = append(commands, Command{s.Name, s.Description, s.Hint})
		}
	}
	return commands
}

// maxFiles bounds [Handle.Files], for a folder as large as a home.
const maxFiles = 100_000

// Files lists those under the agent's folder that git does not ignore, relative to it.
func (h *Handle) Files(ctx context.Context) (paths []string) {
	for f := range gitignore.Walk(ctx, h.Workspace, h.Config.Dir, nil) {
		if f.Err == nil {
			paths = append(paths, f.Path)
		}
		if len(paths) == maxFiles {
			break
		}
	}
	return paths
}

// Tasks returns the project's tasks as rein tasks shows them. It reads the project's database.
func (h *Handle) Tasks(ctx context.Context) ([]board.Node, error) {
	tasks, err := h.Board.List(ctx, h.Actor)
	return board.Tree(board.Current(tasks)), err
}

// Change returns what the Write or the Edit in question would change. For any
// other question, its Path is empty.
func (h *Handle) Change(q agent.Question) file.Detail {
	return file.Preview(h.Workspace, q.Tool, Input(q))
}

// Input returns that of the call in question, with the absolute path of its file.
// Each agent has its own working directory, so only the asker can tell where a
// relative one leads.
func Input(q agent.Question) json.RawMessage {
	var in map[string]json.RawMessage
	var given string
	if json.Unmarshal(q.Input, &in) != nil || json.Unmarshal(in["file_path"], &given) != nil || filepath.IsAbs(given) {
		return q.Input
	}
	path, _, _ := strings.Cut(q.Detail, "\n")
	standIn := func(r rune) bool { return r == utf8.RuneError || '␀' <= r && r < '␠' } // then the real name is not known
	if !filepath.IsAbs(path) || filepath.Base(path) != filepath.Base(given) || strings.ContainsFunc(path, standIn) {
		return q.Input
	}
	in["file_path"] = jsonx.Encode(path)
	return jsonx.Encode(in)
}
