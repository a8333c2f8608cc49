package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/jsonx"
)

// The most that is taken from a server: items in a list, and bytes of text.
const (
	maxListed       = 10_000
	maxDescription  = 4 << 10
	maxInstructions = 4 << 10
	maxSchema       = 64 << 10
)

// catalog is what a server offers. It is replaced, never changed.
type catalog struct {
	tools        []*agent.Tool // by name
	prompts      []prompt      // by name
	instructions string
	resources    bool
}

// noCatalog is that of a server that has never been ready.
var noCatalog = new(catalog)

func (c *catalog) tool(name string) *agent.Tool {
	if i, ok := slices.BinarySearchFunc(c.tools, name, func(t *agent.Tool, name string) int { return strings.Compare(t.Name, name) }); ok {
		return c.tools[i]
	}
	return nil
}

// refresh fetches the lists of a link that is ready, if they have changed. If
// that fails, the old ones stay.
func (s *server) refresh(ctx context.Context, l *link) {
	select {
	case l.listing <- struct{}{}:
		defer func() { <-l.listing }()
	case <-ctx.Done():
		return
	}
	if l.stale.Swap(false) {
		timed, cancel := context.WithTimeout(ctx, s.set.startTimeout)
		defer cancel()
		if err := s.list(timed, l); errors.Is(err, errUndelivered) {
			l.end(errUndelivered)
		} else if err != nil && ctx.Err() != nil { // the next to ask may have more time
			l.stale.Store(true)
		}
	}
}

func (s *server) list(ctx context.Context, l *link) error {
	opening := l.session.InitializeResult()
	c := &catalog{instructions: quoted(clip.Ends(strings.TrimSpace(opening.Instructions), maxInstructions, ""))}
	if offers := opening.Capabilities; offers != nil {
		if c.resources = offers.Resources != nil; offers.Tools != nil {
			tools, err := collect(l.session.Tools(ctx, nil))
			if err != nil {
				return err
			}
			c.tools = s.adaptTools(tools)
		}
		if offers.Prompts != nil {
			prompts, err := collect(l.session.Prompts(ctx, nil))
			if err != nil && (ctx.Err() != nil || errors.Is(err, errLogin) || len(c.tools) == 0) {
				return err
			}
			c.prompts = s.adaptPrompts(prompts)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catalog = c
	return nil
}

// collect gathers the pages of a list. A server that lacks the method has an empty one.
func collect[T any](items iter.Seq2[*T, error]) (all []*T, _ error) {
	for item, err := range items {
		switch refusal, ok := errors.AsType[*jsonrpc.Error](err); {
		case ok && refusal.Code == jsonrpc.CodeMethodNotFound:
		case err != nil:
			return nil, err
		case len(all) == maxListed:
			return nil, fmt.Errorf("one of its lists has more than %d items", maxListed)
		case item != nil:
			all = append(all, item)
		}
	}
	return all, nil
}

// byAlias returns items in the order of the names that rein gives them. Of two with one name, it has the first.
func byAlias[T any](key string, items []T, name func(T) string) iter.Seq2[string, T] {
	names, first := make([]string, len(items)), map[string]T{}
	for i, item := range items {
		names[i] = name(item)
	}
	alias := aliases(key, names)
	for i, item := range slices.Backward(items) {
		first[alias[names[i]]] = item
	}
	return func(yield func(string, T) bool) {
		for _, alias := range slices.Sorted(maps.Keys(first)) {
			if !yield(alias, first[alias]) {
				return
			}
		}
	}
}

// adaptTools makes tools that declare nothing, whatever the server says of
// them, so that each call is asked about unless a rule allows it.
func (s *server) adaptTools(listed []*sdk.Tool) (tools []*agent.Tool) {
	for alias, t := range byAlias(s.key, listed, func(t *sdk.Tool) string { return t.Name }) {
		if s.set.denied(s.prefix()+spell(t.Name)) || s.set.denied(s.prefix()+t.Name) { // a rule may have the name in full, or as the server spells it
			continue
		}
		schema, err := adaptSchema(t.InputSchema)
		if err != nil {
			s.set.notify("The tool %s is left out: %v.", alias, err)
			continue
		}
		tool := agent.NewRemoteTool(alias, quoted(clip.Ends(t.Description, maxDescription, "")), schema, s.caller(t.Name))
		tool.Deferred = true
		tools = append(tools, tool)
	}
	return tools
}

// adaptSchema keeps all of a schema, and says at its root that it is for an
// object. It reaches the model as text, so no provider's limits on schemas apply.
func adaptSchema(given any) (json.RawMessage, error) {
	root, ok := given.(map[string]any)
	if !ok && given != nil && given != true {
		return nil, errors.New("its schema is not a JSON object")
	}
	kinds, _ := root["type"].([]any)
	if kind := root["type"]; kind != nil && kind != "object" && !slices.Contains(kinds, "object") {
		return nil, errors.New(`its schema must have "type": "object"`)
	}
	adapted := map[string]any{}
	maps.Copy(adapted, root)
	adapted["type"] = "object"
	text := jsonx.Encode(adapted)
	if len(text) > maxSchema {
		return nil, fmt.Errorf("its schema has %d bytes, and the limit is %d", len(text), maxSchema)
	}
	return json.RawMessage(agent.Untagged(string(text))), nil
}

// caller returns the function that calls the tool which the server knows by this name.
func (s *server) caller(name string) func(context.Context, *agent.Call, json.RawMessage) (agent.Result, error) {
	return func(ctx context.Context, call *agent.Call, input json.RawMessage) (agent.Result, error) {
		u := useFor(call)
		reply, err := request(ctx, s, u, func(ctx context.Context, session *sdk.ClientSession) (*sdk.CallToolResult, error) {
			return session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: input, Meta: sdk.Meta{"progressToken": u.token}})
		})
		if err != nil {
			return agent.Result{}, err
		}
		r := s.newRendering(call.Agent)
		r.failed = reply.IsError
		for _, content := range reply.Content {
			r.add(content)
		}
		r.addStructured(reply.StructuredContent)
		if reply.IsError {
			r.say(strings.TrimSpace(s.hint()))
		}
		return agent.Result{Content: r.finish(call.Room), IsError: reply.IsError}, nil
	}
}

func useFor(call *agent.Call) *use { return &use{agent: call.Agent, callID: call.ID} }
