package mcp

import (
	"context"
	"fmt"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"

	"rein/agent"
	"rein/internal/clip"
	"rein/llm"
	"rein/session"
)

const mechanismName = "mcp"

// maxNames bounds the bytes of a list of names in the prompt or a note.
const maxNames = 1200

const (
	// announced holds the keys of the servers that the model has been told of.
	announced session.Kind[[]string] = "mcp-servers"
	// briefed holds the key of a server whose instructions the model has been given.
	briefed session.Kind[string] = "mcp-instructions"
)

// view is one agent's side of the servers.
type view struct {
	*Servers
	barred        func(prefix string) bool
	resourceTools func() []*agent.Tool
	announced     []string
	catalogs      map[*server]*catalog // as they were at the last step

	mu      sync.Mutex // tools run beside Observe
	briefed map[string]bool
}

// all returns the servers that the agent may use.
func (v *view) all() []*server {
	return slices.DeleteFunc(slices.Clone(v.Servers.all()), func(s *server) bool { return slices.ContainsFunc(s.prefixes(), v.barred) })
}

func (v *view) named(name string) (*server, error) { return v.namedAmong(v.all(), name) }

// Mechanism returns the mechanism for one agent, which goes without the servers
// whose prefix, mcp__NAME__, is barred. That of the main agent tells the user
// of failures, and closes the servers.
func (set *Servers) Mechanism(main bool, barred func(prefix string) bool) agent.Mechanism {
	v := &view{Servers: set, barred: barred, catalogs: map[*server]*catalog{}, briefed: map[string]bool{}}
	v.resourceTools = sync.OnceValue(v.newResourceTools)
	m := agent.Mechanism{
		Name: mechanismName, Late: v.late, Section: v.section, Observe: v.observe, Input: set.slashCommand,
		BeforeStep: v.news, WrapModel: set.startMeanwhile, WrapTool: v.wrapTool,
	}
	if main {
		tell := func(a *agent.Agent) {
			for _, notice := range set.takeNotices() {
				a.Notify("%s", notice)
			}
		}
		m.BeforeStep = func(ctx context.Context, a *agent.Agent) ([]*session.Record, error) { tell(a); return v.news(ctx, a) }
		m.AtStop = func(_ context.Context, a *agent.Agent, _ *llm.Message) error { tell(a); return nil }
		m.Close = func(*agent.Agent) error { set.Close(); return nil }
	}
	return m
}

// startMeanwhile starts the servers once a request is out, so that they get
// ready while the model thinks and take no processor from the request.
func (set *Servers) startMeanwhile(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
	if len(set.all()) > 0 {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { go set.Start() }})
	}
	return next(ctx, step)
}

func (v *view) late(ctx context.Context, name string) (tools []*agent.Tool) {
	if s := v.owner(name); slices.Contains(v.all(), s) {
		return []*agent.Tool{s.find(ctx, name)}
	}
	if len(v.all()) == 0 {
		return nil
	}
	if name != "" {
		return slices.DeleteFunc(slices.Clone(v.resourceTools()), func(t *agent.Tool) bool { return t.Name != name })
	}
	for _, s := range v.all() {
		if ctx.Err() == nil {
			s.retry()
		}
	}
	v.settle(ctx)
	resources := false
	for _, s := range v.all() {
		_, problem := s.state()
		known := s.known()
		if tools, resources = append(tools, known.tools...), resources || known.resources; known == noCatalog {
			tools = append(tools, agent.Absent(s.prefix(), s.absence(problem)))
		}
	}
	if resources {
		tools = append(tools, v.resourceTools()...)
	}
	return tools
}

// find returns the tool with this name, or a stand-in. It waits for the server,
// and asks it again, only if the tool is not known.
func (s *server) find(ctx context.Context, name string) *agent.Tool {
	if s.known().tool(name) == nil && ctx.Err() == nil {
		wasListed := s.known() != noCatalog
		// A search asks for the prefix alone, and only to wait for a start that is under way.
		if l := s.start(name != s.prefix()); l.wait(ctx) == nil && wasListed {
			l.stale.Store(true) // not every server says when its tools change
			s.refresh(ctx, l)
		}
	}
	if t := s.known().tool(name); t != nil {
		return t
	}
	if state, problem := s.state(); state != Connected {
		return agent.Absent(name, s.absence(problem))
	}
	return agent.Absent(name, fmt.Sprintf("The MCP server %s has no tool %s. ToolSearch for %s finds those that it has.", s.key, clip.Line(name, 100), s.prefix()))
}

func (s *server) absence(problem string) string {
	if problem == "" {
		return "The MCP server " + s.key + " is still starting."
	}
	return "The MCP server " + s.key + " is not available: " + problem
}

func (v *view) keys() (keys []string) {
	for _, s := range v.all() {
		keys = append(keys, s.key)
	}
	return keys
}

func introduce(keys []string) string {
	if len(keys) == 0 {
		return "There are no MCP servers any more."
	}
	return "MCP servers, whose tools (mcp__SERVER__…) and resources ToolSearch finds by keyword: " + clip.Line(strings.Join(keys, ", "), maxNames) + "."
}

func (v *view) section(context.Context, *agent.Agent) (string, []*session.Record, error) {
	keys := v.keys()
	if len(keys) == 0 {
		return "", nil, nil
	}
	return introduce(keys), []*session.Record{announced.New(keys)}, nil
}

func (v *view) observe(r *session.Record) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if r.Epoch != nil {
		v.announced = nil
		clear(v.briefed)
	}
	if keys, ok := announced.Of(r); ok {
		v.announced = keys
	}
	if key, ok := briefed.Of(r); ok {
		v.briefed[key] = true
	}
}

// news tells the model of servers, and of tools, that have come or gone.
func (v *view) news(context.Context, *agent.Agent) (records []*session.Record, _ error) {
	if keys := v.keys(); !slices.Equal(keys, v.announced) {
		records = append(records, announced.New(keys), agent.Note(mechanismName, introduce(keys)))
	}
	for _, s := range v.all() {
		was, now := v.catalogs[s], s.known()
		if v.catalogs[s] = now; was == nil || was == noCatalog || was == now {
			continue
		}
		if changes := missingFrom(was, now, " New: ") + missingFrom(now, was, " Gone: "); changes != "" {
			records = append(records, agent.Note(mechanismName, "The tools of the MCP server "+s.key+" have changed."+changes))
		}
	}
	return records, nil
}

// missingFrom names, after label, the tools that other has and c lacks.
func missingFrom(c, other *catalog, label string) string {
	var names []string
	for _, t := range other.tools {
		if c.tool(t.Name) == nil {
			names = append(names, t.Name)
		}
	}
	if names == nil {
		return ""
	}
	return label + clip.Line(strings.Join(names, ", "), maxNames) + "."
}

// wrapTool adds a server's instructions to the first search that loads one of its tools.
func (v *view) wrapTool(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	if call.Tool.Name == readTool && !call.Effects.ReadOnly {
		v.lookUpResource(ctx, call)
	}
	result := next(ctx, call)
	if call.Tool.Name != "ToolSearch" {
		return result
	}
	found := llm.JoinText(result.Content)
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, s := range v.all() {
		if text := s.known().instructions; text != "" && !v.briefed[s.key] && strings.Contains(found, `"`+s.prefix()) && !result.IsError {
			result.Content = append(result.Content, llm.Text("The MCP server "+s.key+" says this of its tools:\n"+text))
			result.Records = append(result.Records, briefed.New(s.key))
		}
	}
	return result
}
