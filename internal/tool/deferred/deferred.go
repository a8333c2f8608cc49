// Package deferred keeps the prompt small: tools that are seldom used are only
// named in it, and ToolSearch gives their schemas when they are wanted.
//
// The tool list never changes for that. A provider that can hide tools is told
// to reveal one; for any other, the schema comes as text, and UseTool makes the call.
// Late tools, which no provider has been told of, always go that second way.
package deferred

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rein/agent"
	"rein/internal/jsonx"
	"rein/llm"
	"rein/session"
)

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
	late   atomic.Bool                // there were late tools when it began

	firstSearch func() time.Time
}

// New returns the mechanism.
func New() agent.Mechanism {
	s := &searcher{firstSearch: sync.OnceValue(time.Now)}
	search := agent.NewTool("ToolSearch", "Loads deferred tools.",
		func(in searchInput) agent.Effects { return agent.Effects{ReadOnly: true, Subject: in.Query} }, s.search)
	use := agent.NewTool[useInput]("UseTool", "Calls a deferred tool.", nil, nil)
	use.Listed = func(info llm.Info) bool { return !info.DefersTools || s.late.Load() }
	use.Forward = func(input json.RawMessage) (string, json.RawMessage) {
		var in struct {
			Name  string
			Input *json.RawMessage
		}
		_ = json.Unmarshal(input, &in) // checked against the schema already
		return in.Name, *cmp.Or(in.Input, new(json.RawMessage("{}")))
	}
	return agent.Mechanism{
		Name: "deferred tools", Tools: []*agent.Tool{search, use}, Section: s.section,
		Observe: func(r *session.Record) {
			if r.Epoch != nil {
				s.prompt.Store(r.Epoch.Prompt)
			}
		},
	}
}

func (s *searcher) section(_ context.Context, a *agent.Agent) (string, []*session.Record, error) {
	s.late.Store(len(a.Late(agent.NoWait(), "")) > 0)
	return listing(a), nil, nil
}

func listing(a *agent.Agent) string {
	info := a.Model().Info()
	deferred := slices.DeleteFunc(slices.Clone(a.Tools()), func(t *agent.Tool) bool {
		return !t.DeferredFor(info) || t.Listed != nil && !t.Listed(info)
	})
	if len(deferred) == 0 {
		return ""
	}
	return "Deferred tools, which ToolSearch loads: " + names(deferred) + "."
}

func names(tools []*agent.Tool) string {
	list := make([]string, len(tools))
	for i, t := range tools {
		list[i] = t.Name
	}
	return strings.Join(list, ", ")
}

func (s *searcher) search(ctx context.Context, call *agent.Call, in searchInput) (agent.Result, error) {
	sent := func(name string, deferred bool) bool {
		return slices.ContainsFunc(s.prompt.Load().Tools, func(spec llm.Tool) bool { return spec.Name == name && spec.Deferred == deferred })
	}
	f := s.find(ctx, call.Agent, in, func(t *agent.Tool) bool { return t.Forward == nil && !sent(t.Name, false) })
	if ctx.Err() != nil {
		return agent.Result{}, ctx.Err()
	}
	if len(f.found) == 0 || len(f.missing) > 0 {
		return agent.Errorf("No tool matches %q. %s%s", cmp.Or(strings.Join(f.missing, ","), in.Query), listing(call.Agent), f.remarks()), nil
	}
	var references, schemas []llm.Block
	for _, t := range f.found {
		if sent(t.Name, true) {
			references = append(references, llm.Block{Type: llm.ToolRefBlock, Name: t.Name})
		}
		schemas = append(schemas, llm.Text(string(jsonx.Encode(t.Spec()))))
	}
	if len(references) == len(f.found) {
		return agent.Result{Content: references}, nil
	}
	how := "Call these by name."
	if sent("UseTool", false) {
		how = "Call these through UseTool."
	}
	return agent.Text(fmt.Sprintf("%s\n%s%s", how, llm.JoinText(schemas), f.remarks())), nil
}
