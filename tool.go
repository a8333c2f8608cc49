package rein

import (
	"context"

	"rein/agent"
)

// Tool makes a tool of a function. The schema comes from the struct In, as
// [agent.NewTool] describes, and an error goes to the model as the result.
//
// The tool does not say what it changes, so each call asks unless a rule in
// [Options.AllowedTools] names it. [agent.NewTool] makes one that says so.
func Tool[In any](name, description string, run func(context.Context, In) (string, error)) *agent.Tool {
	return agent.NewTool(name, description, nil, func(ctx context.Context, _ *agent.Call, in In) (agent.Result, error) {
		text, err := run(ctx, in)
		return agent.Text(text), err
	})
}

// Tools returns the value of [Options.Mechanisms] that adds these tools.
func Tools(tools ...*agent.Tool) []agent.Mechanism {
	return []agent.Mechanism{{Name: "tools", Tools: tools}}
}
