// Package deferred keeps the prompt small: tools that are seldom used are only
// named in it, and ToolSearch gives their schemas when they are wanted.
//
// The tool list never changes for that. A provider that can hide tools is told
// to reveal one; for any other, the schema comes as text, and UseTool makes the call.
package deferred

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"rein/agent"
	"rein/internal/jsonx"
	"rein/llm"
	"rein/session"
)

const mostFound = 5

type searchInput struct {
	Query string `json:"query" jsonschema:"keywords, or select:Name,Name"`
	Most  int    `json:"max_results,omitempty" listed:"false"`
}

type useInput struct {
	Name  string         `json:"name"`
	Input map[string]any `json:"input,omitempty"`
}

type searcher struct {
	prompt atomic.Pointer[llm.Prompt] // of the present epoch
}

// New returns the mechanism.
func New() agent.Mechanism {
	s := new(searcher)
	search := agent.NewTool("ToolSearch", "Loads deferred tools.",
		func(in searchInput) agent.Effects { return agent.Effects{ReadOnly: true, Subject: in.Query} }, s.search)
	use := agent.NewTool[useInput]("UseTool", "Calls a deferred tool.", nil, nil)
	use.Listed = func(info llm.Info) bool { return !info.DefersTools }
	use.Forward = func(input json.RawMessage) (string, json.RawMessage) {
		in := struct {
			Name  string
			Input json.RawMessage
		}{Input: json.RawMessage("{}")}
		_ = json.Unmarshal(input, &in) // checked against the schema already
		return in.Name, in.Input
	}
	return agent.Mechanism{
		Name: "deferred tools", Tools: []*agent.Tool{search, use}, Section: section,
		Observe: func(r *session.Record) {
			if r.Epoch != nil {
				s.prompt.Store(r.Epoch.Prompt)
			}
		},
	}
}

func section(_ context.Context, a *agent.Agent) (string, []*session.Record, error) {
	var names []string
	info := a.Model().Info()
	for _, t := range a.Tools() {
		if t.DeferredFor(info) && (t.Listed == nil || t.Listed(info)) {
			names = append(names, t.Name)
		}
	}
	if names == nil {
		return "", nil, nil
	}
	return "Deferred tools, which ToolSearch loads: " + strings.Join(names, ", ") + ".", nil, nil
}

func (s *searcher) search(_ context.Context, call *agent.Call, in searchInput) (agent.Result, error) {
	sent := s.prompt.Load().Tools
	found, missing := find(call.Agent.Tools(), in, func(t *agent.Tool) bool {
		return !slices.ContainsFunc(sent, func(spec llm.Tool) bool { return spec.Name == t.Name && !spec.Deferred })
	})
	if len(found) == 0 || len(missing) > 0 {
		text, _, _ := section(context.Background(), call.Agent)
		return agent.Errorf("No tool matches %q. %s", cmp.Or(strings.Join(missing, ","), in.Query), text), nil
	}
	var references, schemas []llm.Block
	for _, t := range found {
		if slices.ContainsFunc(sent, func(spec llm.Tool) bool { return spec.Name == t.Name && spec.Deferred }) {
			references = append(references, llm.Block{Type: llm.ToolRefBlock, Name: t.Name})
		}
		schemas = append(schemas, llm.Text(string(jsonx.Encode(t.Spec()))))
	}
	if len(references) == len(found) {
		return agent.Result{Content: references}, nil
	}
	how := "Call these by name."
	if slices.ContainsFunc(sent, func(spec llm.Tool) bool { return spec.Name == "UseTool" }) {
		how = "Call these through UseTool."
	}
	return agent.Text(fmt.Sprintf("%s\n%s", how, llm.JoinText(schemas))), nil
}

// find returns the tools that a query names, or the hidden ones that match its words best.
func find(tools []*agent.Tool, in searchInput, hidden func(*agent.Tool) bool) (found []*agent.Tool, missing []string) {
	if names, ok := strings.CutPrefix(strings.TrimSpace(in.Query), "select:"); ok {
		for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == ',' || r == ' ' }) {
			if i := slices.IndexFunc(tools, func(t *agent.Tool) bool { return strings.EqualFold(t.Name, name) }); i < 0 {
				missing = append(missing, name)
			} else if !slices.Contains(found, tools[i]) {
				found = append(found, tools[i])
			}
		}
		return found, missing
	}
	scores := map[*agent.Tool]int{}
	for _, t := range tools {
		name, description := strings.ToLower(t.Name), strings.ToLower(t.Description)
		for word := range strings.FieldsSeq(strings.ToLower(in.Query)) {
			scores[t] += 3*min(1, strings.Count(name, word)) + min(1, strings.Count(description, word))
		}
		if scores[t] > 0 && t.Forward == nil && hidden(t) {
			found = append(found, t)
		}
	}
	slices.SortStableFunc(found, func(a, b *agent.Tool) int { return scores[b] - scores[a] })
	return found[:min(len(found), cmp.Or(max(in.Most, 0), mostFound))], nil
}
