package rein

import (
	"context"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/crew/board"
	"rein/internal/crew/subagent"
	"rein/internal/crew/team"
	"rein/internal/guard/goal"
	"rein/internal/guard/limit"
	"rein/internal/provider"
	"rein/internal/telemetry"
	"rein/internal/tool/lsp"
	"rein/internal/tool/mcp"
	"rein/internal/tool/web"
	"rein/llm"
)

// parts is what is made before there is a session: all that can fail for a
// fault in the configuration, and all that the agents of a run share.
type parts struct {
	options Options
	tuning  tuning
	*site
	checkouts *checkouts

	providers *provider.Set
	model     llm.Model
	modelName string // as the user chose it, or ""
	// modelNamed says that it was chosen for this run, and not only in the
	// settings, which a resumed session outranks.
	modelNamed bool

	budget  *limit.Budget
	pace    *limit.Pace
	watcher *telemetry.Watcher
	goals   agent.Mechanism

	mcpServers *mcp.Servers
	engine     *web.Engine
	languages  []lsp.Definition
	servers    *lsp.Servers // of the site

	roles        *subagent.Roles
	board        *board.Board
	teamSettings team.Settings
	mates        *team.Team // made with the main agent's mechanisms
}

func newParts(o Options) (p *parts, err error) {
	p = &parts{options: o, site: new(site), checkouts: new(checkouts)}
	if p.cfg, err = o.workConfig(); err != nil {
		return nil, err
	}
	if p.tuning, err = readTuning(p.cfg, o); err != nil {
		return nil, err
	}
	for _, open := range []func(Options) error{p.openModels, p.open, p.readRoles, p.openMCP} {
		if err = open(o); err != nil {
			return nil, err
		}
	}
	if p.teamSettings, err = team.ReadSettings(p.cfg.Get); err != nil {
		return nil, err
	}
	if p.engine, err = web.ReadEngine(p.cfg); err != nil {
		return nil, err
	}
	if p.languages, err = lsp.Read(p.cfg); err != nil {
		return nil, err
	}
	p.budget, p.pace, p.watcher, p.board = limit.NewBudget(p.tuning.usd), new(limit.Pace), telemetry.New(p.cfg), board.New(p.cfg.ProjectState)
	p.goals, err = goal.New(p.ws, goal.Options{Verify: o.Verify, Goal: o.Goal, JSONSchema: o.JSONSchema, Judge: p.smallModel})
	return p, err
}

// reportUnheeded names what the user has asked for and does not get.
func (p *parts) reportUnheeded(_ context.Context, a *agent.Agent) error {
	if untrusted := p.cfg.Untrusted(); len(untrusted) > 0 {
		a.Notify("%s", untrustedNotice(untrusted))
	}
	for _, name := range p.options.Tools {
		named := func(t *agent.Tool) bool { return strings.EqualFold(t.Name, name) }
		if !slices.ContainsFunc(a.Tools(), named) && name != formerAgent && !p.gate.Removes(name) && !strings.HasPrefix(name, "mcp__") {
			a.Notify("--tools names %q, and this agent has no such tool. Names are as in Bash, Read and Edit.", name)
		}
	}
	return nil
}

func untrustedNotice(names []string) string {
	return "Not in effect, because you have not trusted it as it stands: " + strings.Join(names, "; ") + ". To look it over and allow it: rein trust"
}
