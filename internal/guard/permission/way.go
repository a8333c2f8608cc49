package permission

import (
	"context"
	"slices"
	"sync/atomic"

	"rein/agent"
	"rein/internal/textfile"
	"rein/internal/workspace"
	"rein/session"
)

const name = "permission"

// modeChange and grant are the gate's state in the log.
type (
	modeChange struct {
		Mode Mode `json:"mode"`
	}
	grant struct {
		Rule string `json:"rule"`
	}
)

const (
	modeChanged session.Kind[modeChange] = "permission_mode"
	granted     session.Kind[grant]      = "approval"
	// disallowed holds the values of --disallowedTools, which a session keeps
	// until others are given: resuming must not quietly widen what may run.
	disallowed session.Kind[[]string] = "disallowed"
)

// way is one agent's way through the gate.
type way struct {
	gate  *Gate
	agent atomic.Pointer[agent.Agent] // nil while a resumed log is observed
	// logged is the mode by this agent's log.
	logged Mode
	denied []string // likewise
	// pending holds records that came about outside any call. The gate's lock guards it.
	pending []*session.Record
}

// running is a call that the gate has let through and that has not ended.
type running struct {
	ctx      context.Context // ends with the call
	gate     *Gate
	call     *agent.Call
	approved bool
	// records came about while it ran. The gate's lock guards them.
	records []*session.Record
}

// Mechanism returns one agent's way through the gate. The first is the main
// agent's, whose log restores the mode and whose inputs end a turn.
func (g *Gate) Mechanism() agent.Mechanism {
	w := &way{gate: g, logged: Sandbox}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.main == nil {
		g.main = w
	}
	return agent.Mechanism{
		Name: name, Observe: w.observe, Start: w.start, WrapTool: w.wrapTool, Keep: w.keep,
		BeforeStep: func(context.Context, *agent.Agent) ([]*session.Record, error) { return w.news(), nil },
		Close: func(a *agent.Agent) error {
			g.tenant.CompareAndSwap(a, nil)
			return a.Record(w.news()...)
		},
	}
}

func (w *way) observe(r *session.Record) {
	g, resuming := w.gate, w.agent.Load() == nil
	if approval, ok := granted.Of(r); ok && resuming {
		g.grant(approval.Rule)
	}
	if rules, ok := disallowed.Of(r); ok {
		if w.denied = rules; resuming && w == g.main && g.o.Deny == nil {
			g.restoreDenied(rules)
		}
	}
	if change, ok := modeChanged.Of(r); ok {
		if w.logged = change.Mode; resuming && w == g.main && g.o.Mode == "" && g.SetMode(change.Mode) != nil {
			_ = g.SetMode(g.startedIn) // always allowed, unlike a return to bypassPermissions
		}
	}
	if r.Message != nil && w == g.main && !resuming {
		g.mu.Lock()
		defer g.mu.Unlock()
		if r.From == session.FromUser {
			g.forTurn = g.forTurn[g.settled:]
			clear(g.answers)
		}
		g.settled = len(g.forTurn)
	}
}

func (w *way) start(_ context.Context, a *agent.Agent) error {
	g := w.gate
	if g.parent != nil {
		g.tenant.Store(a)
	}
	if w.agent.Store(a); w != g.main {
		return nil
	}
	for _, notice := range g.notices {
		a.Notify("%s", notice)
	}
	if mode := g.Mode(); w.logged == Bypass && mode != Bypass && g.o.Mode == "" {
		a.Notify("This session last ran in bypassPermissions mode, and goes on in %s mode. To keep the first, add --dangerously-skip-permissions.", mode)
	}
	if g.o.Deny == nil || slices.Equal(g.o.Deny, w.denied) {
		return nil
	}
	return a.Record(disallowed.New(g.o.Deny))
}

// restoreDenied puts a resumed session's deny rules in place of its earlier ones.
func (g *Gate) restoreDenied(values []string) {
	const source = "this session's --disallowedTools"
	others := slices.DeleteFunc(g.limits, func(r *rule) bool { return r.Source == source })
	g.limits = nil
	_ = g.add(ruleList{verdict: agent.Deny, texts: textfile.Words(values...), source: source, anchor: g.cfg.Dir}) // they were parsed before they were logged
	g.limits = append(g.limits, others...)
}

// news returns the records that are due, such as a change of mode.
func (w *way) news() []*session.Record {
	g := w.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	records := w.pending
	if w.pending = nil; g.mode != w.logged {
		records = append(records, modeChanged.New(modeChange{g.mode}), agent.Note(name, modeNote(g.mode)))
	}
	return records
}

func (w *way) keep() string {
	if w.logged == Sandbox {
		return ""
	}
	return modeNote(w.logged)
}

func modeNote(m Mode) string { return "The permission mode is now " + string(m) + ". " + m.meaning() }

func (w *way) wrapTool(ctx context.Context, call *agent.Call, next agent.ToolFunc) (result agent.Result) {
	g := w.gate
	o, err := g.decide(ctx, call)
	switch {
	case err != nil || ctx.Err() != nil:
		result = agent.Errorf("Not run: the turn was interrupted before this call was allowed.")
	case o.refusal != "":
		result = agent.Errorf("Not run: %s", o.refusal)
		result.Records = []*session.Record{agent.Denied.New(agent.Denial{Tool: call.Tool.Name, CallID: call.ID, Input: call.Input})}
	default:
		result = g.run(ctx, call, o.approved, next)
	}
	result.Records = append(result.Records, o.records...)
	return result
}

// run runs an allowed call, and keeps it at hand for what it asks on the way.
func (g *Gate) run(ctx context.Context, call *agent.Call, approved bool, next agent.ToolFunc) (result agent.Result) {
	during, end := context.WithCancel(ctx)
	r := &running{ctx: during, gate: g, call: call, approved: approved}
	g.mu.Lock()
	g.running = append(g.running, r)
	g.mu.Unlock()
	defer func() {
		end()
		g.mu.Lock()
		defer g.mu.Unlock()
		g.running = slices.DeleteFunc(g.running, func(other *running) bool { return other == r })
		result.Records = append(result.Records, r.records...)
	}()
	return next(ctx, call)
}

// lent reports whether a call that is under way has been let into a guarded
// place that holds path. Against an ask rule, only an answer counts for that.
func (g *Gate) lent(path string, against *judge) bool {
	needsAnswer := slices.ContainsFunc(against.findings, func(f finding) bool { return f.firm })
	g.mu.Lock()
	calls := slices.Clone(g.running)
	g.mu.Unlock()
	return slices.ContainsFunc(calls, func(r *running) bool {
		return r.gate == g && (r.approved || !needsAnswer) && slices.ContainsFunc(r.call.Effects.Reads, func(read string) bool {
			p := locate(read)
			return workspace.Within(p.real, path) && g.guards(p).verdict() == agent.Ask
		})
	})
}
