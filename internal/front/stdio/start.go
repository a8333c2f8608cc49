package stdio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"rein"
	"rein/agent"
	"rein/internal/front/messages"
	"rein/internal/front/messages/host"
	"rein/internal/handle"
	"rein/internal/jsonx"
)

// setup is what the host's initialize request asks for.
type setup struct {
	hooks map[string][]struct {
		Matcher, OnFailure string
		HookCallbackIDs    []string
		Timeout            float64
	}
	servers, system []string
	skills          []string // nil for all
	unknown         []string // the names of fields
}

// Of the fields that rein does not act on, these change only what a host is
// shown, or how quickly; those must not be passed over.
var (
	harmlessFields = []string{
		"subtype", "agentSdkVersion", "sdkMcpServerManifests", "sdkMcpServerManifestsOrigin", "forwardSubagentText", "systemPromptSnapshot",
		"supportedDialogKinds", "perTaskStopAffordance", "askWhenAutoModeCannotCheck",
	}
	refusedFields = []string{"settings", "managedSettings", "plugins", "toolAliases"}
)

// readSetup reads an initialize request into o, and returns the rest.
func readSetup(request []byte, o *rein.Options) (u setup, err error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(request, &fields); err != nil {
		return u, err
	}
	var denied, dirs []string
	lists := map[string]any{
		"hooks": &u.hooks, "sdkMcpServers": &u.servers, "systemPrompt": &u.system, "appendSystemPrompt": &o.AppendSystemPrompt,
		"skills": &u.skills, "disallowedTools": &denied, "additionalDirectories": &dirs,
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch value := fields[name]; {
		case string(value) == "null", slices.Contains(harmlessFields, name):
		case lists[name] != nil:
			err = json.Unmarshal(value, lists[name])
		case name == "agents":
			o.Agents = string(value)
		case name == "jsonSchema":
			o.JSONSchema = string(value)
		case name == "mcpServers":
			o.MCPConfig = append(o.MCPConfig, string(jsonx.Encode(object{name: value})))
		case name == "sdkMcpServerConfigs":
			err = refusePolicies(gjson.ParseBytes(value))
		case slices.Contains(refusedFields, name) && len(value) > len("{}"):
			err = errors.New("rein cannot apply it, and so does not start")
		default:
			u.unknown = append(u.unknown, name)
		}
		if err != nil {
			return u, fmt.Errorf("initialize: %s: %w", name, err)
		}
	}
	o.SystemPrompt = cmp.Or(strings.TrimSpace(strings.Join(u.system, "\n\n")), o.SystemPrompt)
	o.DisallowedTools, o.AddDirs = append(o.DisallowedTools, denied...), append(o.AddDirs, dirs...)
	return u, u.takeServers(o)
}

func refusePolicies(servers gjson.Result) error {
	for name, server := range servers.Map() {
		if server.Get("tools.0.name").Exists() {
			return fmt.Errorf("the server %s has policies for its tools, which rein does not read: use allowedTools and disallowedTools", name)
		}
	}
	return nil
}

// takeServers moves the in-process servers out of --mcp-config, where the Python SDK names them.
func (u *setup) takeServers(o *rein.Options) error {
	for i, text := range o.MCPConfig {
		listed := gjson.Get(text, "mcpServers")
		if !gjson.Valid(text) || !listed.IsObject() {
			continue // a file, or a fault that is reported later
		}
		if err := refusePolicies(listed); err != nil {
			return fmt.Errorf("--mcp-config: %w", err)
		}
		others := object{}
		for name, server := range listed.Map() {
			if server.Get("type").Str == "sdk" {
				u.servers = append(u.servers, name)
			} else {
				others[name] = json.RawMessage(server.Raw)
			}
		}
		o.MCPConfig[i] = string(jsonx.Encode(object{"mcpServers": others}))
	}
	return nil
}

// open starts the agent, which has waited for the host's first line.
func (s *server) open(request []byte) error {
	o := s.Agent
	u, err := readSetup(request, &o)
	if err != nil {
		return err
	}
	if err := checkSandbox(o.Settings); err != nil {
		return err
	}
	o.Standby, o.Hooks = true, s.callbacks(u)
	o.Mechanisms = append(o.Mechanisms, s.turns.Mechanism(), s.budget(o.MaxBudgetUSD), onlySkills(u.skills))
	a, err := rein.New(o)
	if err != nil {
		return err
	}
	s.agent = a
	defer close(s.opened)
	s.stream = messages.NewStream(a, messages.Options{Write: func(m object) { s.conn.Write(m) }, Whole: true, Partial: s.Partial, Version: s.Version})
	questions := &host.Questions{Agent: a, Ask: s.ask}
	a.Listen(func(e agent.Event) {
		s.show(e)
		questions.Show(s.ctx, e)
	})
	s.news.mode = a.PermissionMode()
	if idle := slices.Concat(s.Idle, u.unknown); len(idle) > 0 {
		s.notify(noEffect + strings.Join(idle, ", "))
	}
	s.servers = map[string]func(json.RawMessage){}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(u.servers))) {
		if s.servers[name], err = a.AddMCPServer(name, s.sendToServer(name)); err != nil {
			return err
		}
	}
	return nil
}

// serverPatience is how long the first turn waits for the host's own MCP servers.
const serverPatience = 2 * time.Second

// awaitServers lets the in-process servers connect, which takes a few lines each
// way, since hosts look for them and their tools in the init message.
// [rein.Agent.MCPServers] could only wait for the other servers as well.
func (s *server) awaitServers() {
	pending := func(m rein.MCPServer) bool { return m.State == "pending" && s.servers[m.Name] != nil }
	ctx, cancel := context.WithTimeout(s.ctx, serverPatience)
	defer cancel()
	for len(s.servers) > 0 && ctx.Err() == nil && slices.ContainsFunc(s.agent.MCPServers(agent.NoWait()), pending) {
		time.Sleep(2 * time.Millisecond)
	}
}

// describe is the response to initialize.
func (s *server) describe() object {
	commands, agents, model := []object{}, []object{}, s.agent.Model().Info().ID
	for _, c := range handle.Of(s.agent).Commands() {
		commands = append(commands, object{"name": c.Name, "description": c.Description, "argumentHint": c.Hint})
	}
	for _, role := range handle.Of(s.agent).Roles.All() {
		agents = append(agents, object{"name": role.Name, "description": role.Description})
	}
	return object{
		"commands": commands, "agents": agents, "models": []object{{"value": model, "displayName": model, "description": "The model in use"}},
		"account": object{}, "output_style": "default", "available_output_styles": []string{"default"},
		"hooks_applied": true, "hook_on_failure_supported": true, "claude_code_version": messages.ClaudeCodeVersion,
	}
}
