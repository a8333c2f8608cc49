package permission

import (
	"context"
	"encoding/json"
	"slices"

	"rein/agent"
)

// This file has what a front needs where a program answers for the user.

// Connection is the Tool of a question about a command's connection. Its Input has a host and a port.
const Connection = "Net"

// The keys of an answer, beside the first choice, a plain yes, and the last, a no.
const (
	ForSession = "session" // yes, and keep the offered rules
	ForProject = "project"
	// Amended is a yes to the input that the answer's text holds, in place of the call's own.
	Amended = "amended"
)

// Offered returns the rules that q offers to keep, while it is open.
func (g *Gate) Offered(q agent.Question) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.ContainsFunc(q.Choices, func(c agent.Choice) bool { return c.Key == ForSession }) {
		return nil
	}
	return g.offered
}

// rejudge judges a call whose input was changed by whoever was asked about it.
// They answer for the input that they gave, but not to a rule that they were not asked about.
func (g *Gate) rejudge(ctx context.Context, call *agent.Call, asked []finding) (j *judge, answered bool) {
	call.Advice = agent.Advice{} // that was about another input
	j = g.judgeCall(ctx, call)
	return j, !slices.ContainsFunc(j.findings, func(f finding) bool { return f.firm && !slices.Contains(asked, f) })
}

// amend gives a call the input that its approval is for, and returns the findings that this settles.
func (g *Gate) amend(ctx context.Context, call *agent.Call, input json.RawMessage, asked []finding) ([]finding, outcome) {
	if err := call.SetInput(input); err != nil {
		return nil, outcome{refusal: "it was approved with another input, which is not valid: " + err.Error()}
	}
	j, answered := g.rejudge(ctx, call, asked)
	if !answered && j.verdict() == agent.Ask {
		return nil, outcome{}
	}
	return j.findings, outcome{approved: true}
}
