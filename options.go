package rein

import (
	"slices"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/guard/goal"
	"rein/internal/guard/hook"
)

// Options configure an agent. A zero field leaves the choice to the
// environment, then to the settings files, then to the default. Each has a flag
// of the rein command, which docs/cli.md describes.
type Options struct {
	Dir string   // where to work; empty for the process's directory
	Env []string // as NAME=value; nil for the process's environment
	// Settings is a file or a JSON object that overrides the settings files.
	Settings string
	// SettingSources, unless nil, says whose files count: user, project, local.
	SettingSources []string
	// Trust lets the folder's own settings take full effect, for this agent only.
	Trust bool

	Model, FallbackModel string
	Effort               string // one of [rein/llm.Efforts]
	// SystemPrompt replaces rein's own words; the environment and the
	// instruction files stay.
	SystemPrompt, AppendSystemPrompt string

	// Continue resumes the newest session in Dir, and Resume the one whose id
	// starts so. With Fork, a copy is resumed instead.
	Continue bool
	Resume   string
	Fork     bool
	// SessionID is a UUID for a new or forked session, in place of a random one.
	SessionID string
	// Unsaved has the session deleted when the agent closes. What is resumed is then a copy.
	Unsaved bool

	MaxTurns     int
	MaxBudgetUSD float64

	// Verify is a command that must pass, and Goal something that a judge must
	// find true, before the model may stop.
	Verify, Goal string
	// JSONSchema, as a file or as JSON, is the shape of the final answer.
	JSONSchema string

	PermissionMode                string
	AllowedTools, DisallowedTools []string // permission rules
	AddDirs                       []string // writable beside the project
	AllowNet                      []string // hosts that commands may reach

	// Tools, unless nil, names the only tools that the model gets beside those of MCP servers.
	Tools []string
	// Hooks run after those of the settings.
	Hooks []Hook

	// Agents is a JSON object of subagent types by name, over those in files.
	Agents string
	// Worktree names a git worktree to work in, which is made if need be.
	Worktree string
	// Team, if not zero, makes the agent a lead that only delegates, to at most
	// so many teammates.
	Team int
	// Standby says that the caller calls Wait between runs. A run may then end
	// while background work goes on, whose end wakes the agent.
	Standby bool

	// MCPConfig holds files or JSON objects that name MCP servers. With
	// StrictMCPConfig, no other servers are used.
	MCPConfig       []string
	StrictMCPConfig bool

	// Mechanisms are the caller's own. Their tools pass the same permissions.
	Mechanisms []agent.Mechanism
}

// Hook is a function to call at one of the moments that docs/hooks.md lists.
type Hook = hook.Callback

// formerAgent is what Claude Code used to call the Agent tool.
const formerAgent = "Task"

// config reads the configuration that an agent with these options would have.
func (o Options) config() (*config.Config, error) {
	only := config.Only{Sources: o.SettingSources}
	if o.Tools != nil { // these do nothing but carry an answer, or a call to another tool
		only.Tools = append([]string{"ToolSearch", "UseTool", goal.AnswerTool}, o.Tools...)
	}
	if slices.Contains(o.Tools, formerAgent) {
		only.Tools = append(only.Tools, "Agent")
	}
	return config.Load(config.Options{Dir: o.Dir, Env: o.Env, Settings: o.Settings, Trust: o.Trust, Only: only})
}
