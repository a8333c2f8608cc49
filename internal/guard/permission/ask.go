package permission

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/session"
)

// The keys of the first and the last choice.
const (
	once = "once"
	no   = "no"
)

// maxRounds bounds the questions about one call: a program may amend it for ever.
const maxRounds = 8

const dontAskReason = "dontAsk mode refuses what would need approval"

// outcome is how a call or a connection fared.
type outcome struct {
	refusal  string // why not, for the model; empty if it may go ahead
	approved bool   // the user, or a hook in the user's place, said yes
	records  []*session.Record
	amended  json.RawMessage // the input that a yes is for, if not the one asked about
}

// takeTurn waits until no other question is open.
func (g *Gate) takeTurn(ctx context.Context) (done func(), err error) {
	select {
	case g.asking <- struct{}{}:
		return func() { <-g.asking }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// decide judges a call and, where that leaves a question, settles it.
func (g *Gate) decide(ctx context.Context, call *agent.Call) (o outcome, err error) {
	j := g.judgeCall(ctx, call)
	if j.verdict() == agent.Ask {
		done, err := g.takeTurn(ctx)
		if err != nil {
			return o, err
		}
		defer done()
		j = g.judgeCall(ctx, call) // the answer before may have settled this too
	}
	for round := 0; j.verdict() == agent.Ask && j.mode != DontAsk; round++ {
		if round == maxRounds {
			o.refusal = "each approval changed it so that it needed another"
			return o, nil
		}
		shown, answer, err := g.settle(ctx, call, j)
		o.refusal, o.approved, o.records = answer.refusal, answer.approved, append(o.records, answer.records...)
		if err != nil || o.refusal != "" {
			return o, err
		}
		// The mode or the files may have changed meanwhile, and a yes covers only what it was shown.
		j = g.judgeCall(ctx, call)
		if !slices.ContainsFunc(j.findings, func(f finding) bool { return !slices.Contains(shown, f) }) && j.verdict() != agent.Deny {
			return o, nil
		}
	}
	switch j.verdict() {
	case agent.Deny:
		o.refusal = j.why() + ". Do not try to get around that."
	case agent.Ask:
		o.refusal = unasked(j.why(), dontAskReason, flagsFor(j.cure()))
	}
	return o, nil
}

// settle puts the judge's questions to the hooks, then to the user. It returns
// the findings that were answered.
func (g *Gate) settle(ctx context.Context, call *agent.Call, j *judge) (shown []finding, o outcome, err error) {
	if g.o.BeforeAsking != nil {
		input := call.Input
		advice := g.o.BeforeAsking(ctx, call, j.why())
		if advice.Verdict == agent.Deny {
			return nil, outcome{refusal: "a hook refused it: " + cmp.Or(advice.Reason, "it gave no reason")}, nil
		}
		approved := advice.Verdict == agent.Allow
		if !bytes.Equal(input, call.Input) {
			var answered bool
			j, answered = g.rejudge(ctx, call, j.findings)
			approved = approved && answered
		}
		if approved || j.verdict() != agent.Ask {
			return j.findings, outcome{approved: approved}, nil
		}
	}
	rules := j.cure()
	if slices.ContainsFunc(j.findings, func(f finding) bool { return f.once }) {
		rules = nil
	}
	q := agent.Question{Title: "Allow this use of " + call.Tool.Name + "?", Detail: describe(call, j), Choices: choices("Yes, this once", rules)}
	q.Tool, q.CallID, q.Input = call.Tool.Name, call.ID, call.Input
	o, err = g.put(ctx, call.Agent, q, rules, unasked(j.why(), nobodyThere, flagsFor(j.cure())))
	if o.amended != nil {
		shown, o = g.amend(ctx, call, o.amended, j.findings)
		return shown, o, nil
	}
	return j.findings, o, err
}

// describe shows all of what is asked about, and why.
func describe(call *agent.Call, j *judge) string {
	e := call.Effects
	lines := []string{cmp.Or(e.Command, strings.Join(slices.Compact(slices.Concat(e.Writes, e.Reads)), "\n"), string(call.Input)), ""}
	if e.Command != "" && e.Dir != j.gate.ws.Start {
		lines = append(lines, "- it runs in "+e.Dir)
	}
	for _, f := range j.decisive() {
		lines = append(lines, "- "+f.why)
	}
	return clip.Inert(strings.Join(lines, "\n"))
}

// choices offers to remember the rules, if there are any.
func choices(onceLabel string, rules []string) []agent.Choice {
	list := []agent.Choice{{Key: once, Label: onceLabel}}
	if covered := clip.Inert(strings.Join(rules, " and ")); covered != "" {
		list = append(list,
			agent.Choice{Key: ForSession, Label: "Yes, and allow " + covered + " for this session"},
			agent.Choice{Key: ForProject, Label: "Yes, and always allow " + covered + " in this project"})
	}
	return append(list, agent.Choice{Key: no, Label: "No", Detail: "You can say what to do instead."})
}

// put asks the user, and remembers the rules for as long as the answer says.
func (g *Gate) put(ctx context.Context, a *agent.Agent, q agent.Question, rules []string, unattended string) (o outcome, err error) {
	g.mu.Lock()
	g.offered = rules
	g.mu.Unlock()
	if g.noQuestions {
		return outcome{refusal: unattended}, nil
	}
	answer, err := a.Ask(ctx, q)
	if err != nil || answer.Unattended {
		return outcome{refusal: unattended}, err
	}
	if slices.Equal(answer.Keys, []string{Amended}) {
		return outcome{refusal: "it was approved with another input only", amended: json.RawMessage(answer.Text)}, nil
	}
	key := no
	if len(answer.Keys) == 1 && slices.ContainsFunc(q.Choices, func(c agent.Choice) bool { return c.Key == answer.Keys[0] }) {
		key = answer.Keys[0]
	}
	switch text := strings.TrimSpace(answer.Text); {
	case key == no && text != "":
		return outcome{refusal: "the user said no, and added: " + text}, nil
	case key == no:
		return outcome{refusal: "the user said no. Do not try to get around that."}, nil
	case key == once:
		rules = nil
	}
	for _, rule := range rules {
		g.grant(rule)
		if key == ForSession {
			o.records = append(o.records, granted.New(grant{rule}))
			g.tellMain(a, granted.New(grant{rule}))
		} else if err := g.cfg.Remember(rule); err != nil {
			a.Notify("%s is allowed for this run, but could not be saved: %v", rule, err)
		}
	}
	o.approved = true
	return o, nil
}

// tellMain gives the main agent's log a record of what a child was told, since
// that is the log which a resumed session reads.
func (g *Gate) tellMain(from *agent.Agent, r *session.Record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.main != nil && g.main.agent.Load() != from {
		g.main.pending = append(g.main.pending, r)
	}
}

// grant adds an allow rule for the rest of the run.
func (g *Gate) grant(text string) {
	r, err := g.parseRule(Rule{agent.Allow, text, "this session"}, g.cfg.Dir)
	g.mu.Lock()
	defer g.mu.Unlock()
	if err == nil && g.admits(r) && !slices.ContainsFunc(g.allowed, func(have *rule) bool { return have.Text == text }) {
		g.allowed = append(slices.Clip(g.allowed), r)
	}
}

const nobodyThere = "nobody is there to ask"

// unasked is the refusal for a question that could not be put.
func unasked(why, whyNot, cure string) string {
	text := fmt.Sprintf("it needs the user's approval (%s), and %s. Do not try to get around that: do the rest, and tell the user.", why, whyNot)
	if cure != "" {
		text += " The user can allow it with " + cure
	}
	return text
}
