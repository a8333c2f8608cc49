// A supervisor that only delegates. The rule is a mechanism of its own: a line
// for the prompt, and a wrapper that holds the model to it.
package main

import (
	"context"
	"fmt"

	"rein"
	"rein/agent"
	"rein/examples/offline"
	"rein/llm/llmtest"
	"rein/session"
)

var onlyDelegates = agent.Mechanism{
	Name: "supervisor",
	Section: func(context.Context, *agent.Agent) (string, []*session.Record, error) {
		return "You supervise. Hand all work to the writer, through the Agent tool.", nil, nil
	},
	// Subagents pass through the same wrapper, and may do the work.
	WrapTool: func(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
		if call.Agent.Child() == nil && !call.Effects.ReadOnly {
			fmt.Println("the supervisor may not use", call.Tool.Name)
			return agent.Errorf("Not run: hand this to a subagent.")
		}
		return next(ctx, call)
	},
}

func main() {
	write := offline.Use("Write", map[string]any{"file_path": "NOTES.md", "content": "# Notes\n"})
	o, remove := offline.Options(write,
		offline.Use("Agent", map[string]any{"subagent_type": "writer", "description": "notes", "prompt": "Start NOTES.md.", "run_in_background": false}),
		write, llmtest.Say("I wrote NOTES.md."), // the writer's two steps
		llmtest.Say("The writer has started the notes."))
	defer remove()

	o.Mechanisms = []agent.Mechanism{onlyDelegates}
	o.Agents = `{"writer": {"description": "Writes documents", "prompt": "Write plainly.", "tools": ["Read", "Write"], "maxTurns": 5}}`
	a := offline.Must(rein.New(o))
	defer a.Close()
	for e := range a.Do(context.Background(), "Start a file of notes.") {
		if call, ok := e.What.(agent.CallStarted); ok && e.Child != nil {
			fmt.Println(e.Child.Type, "→", call.Tool, call.Subject(a.Dir()))
		} else if outcome, ok := e.What.(agent.Outcome); ok {
			fmt.Println(outcome.Answer)
		}
	}
}
