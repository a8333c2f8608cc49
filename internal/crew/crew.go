// Package crew holds the few types through which the mechanisms in its folder
// work together. Package rein hands each the others' part.
package crew

import (
	"context"

	"rein/agent"
)

// Role is a type of agent: built in, or from a file in .rein/agents.
type Role struct {
	Name, Description string
	// Prompt is added to the system prompt.
	Prompt string
	// Tools, if not nil, are the only ones that it has. It never has DisallowedTools.
	Tools, DisallowedTools []string
	// Model is a name as --model takes it, [SmallModel], or empty for the parent's.
	Model, Effort string
	MaxTurns      int
	// ReadOnly refuses each call that could change something.
	ReadOnly bool
	// Skills are loaded before its first step.
	Skills []string
	// Background and Isolation are the defaults for a call that starts it.
	Background bool
	Isolation  string
}

// SmallModel stands for the provider's model for side work.
const SmallModel = "haiku"

// Spec describes a child to [Open].
type Spec struct {
	agent.Child
	Role Role
	// Resume is the id of an earlier child of this parent, to go on with.
	Resume string
	// Dir is a worktree to confine it to, or empty for the parent's checkout.
	Dir string
	// Mechanisms are its own. They stand outside the permission gate, and their
	// tools are there whatever the role says.
	Mechanisms []agent.Mechanism
}

// Open returns a child that is ready to be sent its task and run. It has a log
// of its own, and its parent's permissions, hooks and budget. The caller closes it.
type Open func(ctx context.Context, parent *agent.Agent, s Spec) (*agent.Agent, error)

// Work is something that goes on in the background.
type Work struct {
	Label string // for people
	// Run does the work, and returns what the model is to be told of it. It ends
	// soon after ctx does.
	Run func(ctx context.Context) (report string, failed bool)
	// Progress says how far it has got.
	Progress func() string
}

// Background starts w for the agent a, which is woken with the report. TaskOutput
// and TaskStop reach it by the id.
type Background func(a *agent.Agent, w Work) (id string, err error)

// Hiring is a call to the Agent tool that names a teammate.
type Hiring struct {
	Name, Description, Prompt string
	Role                      Role
	// NeedsPlan keeps it read-only until the lead has approved its plan.
	NeedsPlan bool
}

// Hire takes on a teammate for the agent that made the call.
type Hire func(ctx context.Context, call *agent.Call, h Hiring) (agent.Result, error)

// Isolate makes a worktree for a subagent. finish is called once that has
// closed, and says where its work is, or "" if it changed nothing.
type Isolate func(ctx context.Context, name string) (dir string, finish func() (string, error), err error)
