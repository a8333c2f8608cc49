// Package permission is the one place that decides whether a call may run.
//
// Deny rules come first, then plan mode, ask rules, allow rules, and last what
// the mode lets run unasked. docs/permissions.md is the user's account of it.
package permission

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

// Options are the user's flags, and what the gate needs from the rest of rein.
type Options struct {
	// Mode is as the user spelled it. Empty means that of a resumed session, or
	// of the settings.
	Mode string
	// Allow and Deny are the values of --allowedTools and --disallowedTools, unsplit.
	Allow, Deny []string
	// AllowNet holds the values of --allow-net.
	AllowNet []string

	// Confined reports whether commands run in a sandbox.
	Confined func(context.Context) bool
	// HoldsBranch reports whether the sandbox lets commands move no branch but
	// their worktree's own. It may be nil.
	HoldsBranch func(context.Context) bool
	// Uncaptured returns files at or under path that undo could not bring back.
	Uncaptured func(ctx context.Context, path string) []string
	// BeforeAsking may answer in the user's place, and may change the call's input.
	BeforeAsking func(ctx context.Context, call *agent.Call, why string) agent.Advice
}

// Gate decides for every agent of a run. It is safe for concurrent use.
type Gate struct {
	o  Options
	ws *workspace.Workspace
	// parent is the gate of the main agent's checkout, if this is a child's in a worktree.
	parent *Gate
	// tenant is the child that works in this gate's worktree now, or nil.
	tenant atomic.Pointer[agent.Agent]
	*policy
}

// policy is what the gates of all checkouts share.
type policy struct {
	cfg *config.Config // of the user's own checkout, in which path rules start

	// These do not change once the main agent has caught up with its log.
	bounds
	startedIn Mode
	limits    []*rule // the deny rules, then the ask rules
	notices   []string
	// registries lists the package registries. It reads the user's files.
	registries func() []endpoint

	// asking has room for one: the question that is open.
	asking chan struct{}

	mu               sync.Mutex
	mode, beforePlan Mode
	// allowed and forTurn are replaced, never changed, so a judge may keep them.
	allowed, forTurn []*rule
	settled          int               // how many of forTurn the next input ends
	answers          map[string]string // on hosts, until the next input: scope → why not, or ""
	offered          []string          // the rules that the latest question would keep
	main             *way
	running          []*running // of all checkouts
}

// New reads the rules.
func New(cfg *config.Config, ws *workspace.Workspace, o Options) (g *Gate, err error) {
	g = &Gate{o: o, ws: ws, policy: &policy{cfg: cfg.Project(), asking: make(chan struct{}, 1), answers: map[string]string{}}}
	g.registries = sync.OnceValue(func() []endpoint { return registries(cfg) })
	if g.bounds, err = readBounds(g.cfg); err != nil {
		return nil, err
	}
	if g.startedIn, err = g.startingMode(); err != nil {
		return nil, err
	}
	g.mode = g.startedIn
	err = g.loadRules()
	g.notices = append(g.notices, cfg.Unheeded...)
	return g, err
}

// Rules returns the rules in force, in the order in which they count, and
// notices about those that were left out.
func (g *Gate) Rules() (rules []Rule, notices []string) {
	for _, r := range slices.Concat(g.limits, g.allowRules()) {
		rules = append(rules, r.Rule)
	}
	return rules, g.notices
}

func (g *Gate) allowRules() []*rule {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.forTurn) == 0 {
		return g.allowed
	}
	return slices.Concat(g.allowed, g.forTurn)
}

// AllowForTurn adds allow rules that last until the user's next input. If it
// is called while an input is on its way in, they last for the turn that it starts.
func (g *Gate) AllowForTurn(rules []string) error {
	var parsed []*rule
	for _, text := range textfile.Words(rules...) {
		r, err := g.parseRule(Rule{agent.Allow, text, "this turn"}, g.cfg.Dir)
		if err != nil {
			return err
		}
		if g.admits(r) {
			parsed = append(parsed, r)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.forTurn = slices.Concat(g.forTurn, parsed)
	return nil
}

// Restrict adds a deny or ask rule. It must be called before any agent starts.
func (g *Gate) Restrict(r Rule) error {
	return g.add(ruleList{verdict: r.Verdict, texts: []string{r.Text}, source: r.Source, anchor: g.cfg.Dir})
}

// Removes reports whether the run goes without the tool, or a rule denies it as a whole.
func (g *Gate) Removes(tool string) bool {
	if !g.cfg.Only.Has(tool) {
		return true
	}
	tool = strings.ToLower(tool)
	return slices.ContainsFunc(g.limits, func(r *rule) bool { return r.Verdict == agent.Deny && r.spec == "" && r.names(tool) })
}

// MayRead reports whether the file at an absolute path may reach the model
// though no call has named it: in a search, by an import, in a copy. No mode
// and no allow rule opens a secret to that. It is quick enough to ask for each
// result of a search.
func (g *Gate) MayRead(path string) bool {
	p := locate(path)
	j := g.guards(p)
	return j.verdict() == agent.Allow || j.verdict() == agent.Ask && g.lent(p.real, j)
}

// guards finds what stands against reading a place, whatever may allow it.
func (g *Gate) guards(p place) *judge {
	j := &judge{gate: g, mode: Default, limits: g.limits}
	j.read(p)
	return j
}

// DeniedReads returns the patterns of the Read deny rules, for the sandbox.
func (g *Gate) DeniedReads() []string {
	return g.deniedPaths(func(r *rule) bool { return r.tool == readTool })
}

// DeniedWrites is the same for the Edit deny rules. The sandbox knows no
// exceptions, so a rule that has some is left to the gate.
func (g *Gate) DeniedWrites() []string {
	return g.deniedPaths(func(r *rule) bool { return r.tool == editTool && r.except == nil })
}

func (g *Gate) deniedPaths(counts func(*rule) bool) (patterns []string) {
	for _, r := range g.limits {
		if r.Verdict == agent.Deny && counts(r) {
			for _, p := range r.paths {
				patterns = append(patterns, p.String())
			}
		}
	}
	return patterns
}

// Matches reports whether a rule, such as Bash(git *), covers any part of the
// call, or may turn out to. One for paths also covers the commands that name them.
func (g *Gate) Matches(text string, call *agent.Call) (bool, error) {
	r, err := g.parseRule(Rule{agent.Ask, text, "a hook"}, g.cfg.Dir)
	if err != nil {
		return false, err
	}
	// Where nothing else asks, whatever is found is the rule's doing. No sandbox knows of the rule.
	j := &judge{
		gate: &Gate{o: g.o, ws: g.ws, policy: &policy{cfg: g.cfg}}, mode: Bypass, limits: []*rule{r}, confined: func() bool { return false },
		name: call.Tool.Name, tool: strings.ToLower(call.Tool.Name), input: call.Input, effects: call.Effects,
	}
	j.call()
	return j.verdict() != agent.Allow, nil
}

// Explain judges a shell command as if the model had asked for it, and gives
// the reasons.
func (g *Gate) Explain(ctx context.Context, command string) (agent.Verdict, []string) {
	j := g.newJudge(ctx, "Bash", agent.Effects{Command: command, Dir: g.ws.Dir()})
	j.explains = true
	j.call()
	var reasons []string
	for _, f := range j.decisive() {
		reasons = append(reasons, f.why)
	}
	if j.verdict() == agent.Ask && j.mode == DontAsk {
		return agent.Deny, append(reasons, dontAskReason)
	}
	if rules := j.cure(); j.verdict() == agent.Ask && rules != nil {
		reasons = append(reasons, "it would run unasked with "+flagsFor(rules))
	}
	return j.verdict(), reasons
}
