package permission

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
)

// finding is one reason for a verdict.
type finding struct {
	verdict agent.Verdict
	why     string
	// rule, if not empty, is the narrowest allow rule that would settle a question.
	rule string
	// once says that an answer must not be remembered, since the rule could
	// cover more next time than the question showed.
	once bool
	// firm says that a hook's allow does not settle it.
	firm bool
}

// yields reports whether it is a question that a hook's allow settles.
func (f finding) yields() bool { return f.verdict == agent.Ask && !f.firm }

// judge collects the findings on one call. It has its own view of the gate, so
// that a change of mode halfway cannot mix two modes.
type judge struct {
	gate            *Gate
	ctx             context.Context
	mode            Mode
	limits, allowed []*rule
	confined        func() bool // may block: ask only where the answer matters
	explains        bool        // note the reasons to allow, too

	name, tool string // the tool, as it is spelled and in lower case
	input      json.RawMessage
	effects    agent.Effects

	findings []finding
}

func (g *Gate) newJudge(ctx context.Context, tool string, effects agent.Effects) *judge {
	return &judge{
		gate: g, ctx: ctx, mode: g.Mode(), limits: g.limits, allowed: g.allowRules(),
		confined: func() bool { return g.startedIn != Bypass && !effects.Unconfined && g.o.Confined(ctx) },
		name:     tool, tool: strings.ToLower(tool), effects: effects,
	}
}

// judgeCall judges a call, and weighs the advice that it carries.
func (g *Gate) judgeCall(ctx context.Context, call *agent.Call) *judge {
	j := g.newJudge(ctx, call.Tool.Name, call.Effects)
	j.input = call.Input
	j.call()
	switch advice := call.Advice; advice.Verdict {
	case agent.Allow:
		j.findings = slices.DeleteFunc(j.findings, finding.yields)
	case agent.Ask, agent.Deny:
		j.add(finding{verdict: advice.Verdict, why: "a hook says so: " + cmp.Or(advice.Reason, "it gave no reason"), firm: true})
	}
	return j
}

// call judges all that the call declares.
func (j *judge) call() {
	e := j.effects
	for _, r := range j.limits {
		if r.coversCall(j.tool, e.Subject, j.input) {
			j.limit(r, j.name)
		}
	}
	changes := !e.ReadOnly
	if e.Command != "" {
		changes = !j.command()
	}
	for _, path := range e.Reads {
		j.read(locate(path))
	}
	for _, path := range e.Writes {
		j.write(locate(path))
	}
	for _, host := range e.Hosts {
		j.fetch(host)
	}
	j.keepInside()
	if j.mode == Plan && (changes || len(e.Writes) > 0) {
		j.add(finding{verdict: agent.Deny, why: "plan mode allows only what is read-only"})
	}
	if e.Unconfined && j.gate.keepsCommands {
		j.add(finding{verdict: agent.Deny, why: "no command may leave the sandbox here, since sandbox.allowUnsandboxedCommands is false"})
	}
	if e.Unconfined && j.mode != Bypass {
		j.add(finding{verdict: agent.Ask, why: "it would run outside the sandbox", firm: true})
	}
	if changes && e.Command == "" && len(e.Writes) == 0 && j.toolRule() == nil {
		j.ask(j.name, "%s does not say what it changes", j.name)
	}
}

// toolRule returns an allow rule that covers the whole call, or nil.
func (j *judge) toolRule() *rule {
	return j.allowRule(func(r *rule) bool { return r.coversCall(j.tool, j.effects.Subject, j.input) })
}

func (j *judge) allowRule(covers func(*rule) bool) *rule {
	if i := slices.IndexFunc(j.allowed, covers); i >= 0 {
		return j.allowed[i]
	}
	return nil
}

// maxFindings bounds those of one verdict that are told apart.
const maxFindings = 50

func (j *judge) add(f finding) {
	if len(j.findings) >= maxFindings && f.verdict != agent.Deny {
		f = finding{verdict: f.verdict, why: "and more", firm: f.firm}
	}
	if !slices.Contains(j.findings, f) && (f.verdict != agent.Deny || j.verdict() != agent.Deny) {
		j.findings = append(j.findings, f)
	}
}

// limit notes that a deny or ask rule covers what.
func (j *judge) limit(r *rule, what string) {
	j.add(finding{verdict: r.Verdict, why: fmt.Sprintf("%s is covered by %v", what, r.Rule), firm: true})
}

// doubt notes that a deny or ask rule may cover what, which only the user can settle.
func (j *judge) doubt(r *rule, what string) {
	j.add(finding{verdict: agent.Ask, why: fmt.Sprintf("%s is not known before it runs, and may be covered by %v", what, r.Rule), firm: true})
}

// ask notes a question that the mode puts, and that rule would settle.
func (j *judge) ask(rule, format string, args ...any) {
	if j.mode != Bypass {
		j.add(finding{verdict: agent.Ask, why: fmt.Sprintf(format, args...), rule: rule})
	}
}

// pass notes why a command may run, if anyone wants to know.
func (j *judge) pass(command string, why any) {
	if j.explains {
		j.add(finding{verdict: agent.Allow, why: fmt.Sprintf("%s: %v", quote(command), why)})
	}
}

func quote(command string) string { return "`" + clip.Line(command, 120) + "`" }

func (j *judge) verdict() agent.Verdict {
	verdict := agent.Allow
	for _, f := range j.findings {
		if f.verdict != agent.Allow && verdict != agent.Deny {
			verdict = f.verdict
		}
	}
	return verdict
}

// decisive returns the findings that make the verdict.
func (j *judge) decisive() []finding {
	verdict := j.verdict()
	return slices.DeleteFunc(slices.Clone(j.findings), func(f finding) bool { return f.verdict != verdict })
}

func (j *judge) why() string {
	var reasons []string
	for _, f := range j.decisive() {
		reasons = append(reasons, f.why)
	}
	return strings.Join(reasons, "; ")
}

// cure returns the allow rules that would settle the questions, or nil if none would.
func (j *judge) cure() (rules []string) {
	for _, f := range j.decisive() {
		if f.rule == "" || j.gate.managedRules {
			return nil
		}
		if !slices.Contains(rules, f.rule) {
			rules = append(rules, f.rule)
		}
	}
	return rules
}

// flagsFor returns the flags that add allow rules, ready for a shell.
func flagsFor(rules []string) string {
	flags := make([]string, len(rules))
	for i, rule := range rules {
		flags[i] = "--allowedTools '" + strings.ReplaceAll(rule, "'", `'\''`) + "'"
	}
	return strings.Join(flags, " ")
}
