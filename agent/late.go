package agent

import (
	"context"
	"encoding/json"
)

// Late returns what the mechanisms' Late seams give for name.
func (a *Agent) Late(ctx context.Context, name string) (tools []*Tool) {
	for _, m := range a.mechanisms {
		if m.Late != nil {
			tools = append(tools, m.Late(ctx, name)...)
		}
	}
	return tools
}

// Find is [Agent.Tool] for late tools too. It may wait.
func (a *Agent) Find(ctx context.Context, name string) *Tool {
	if t := a.Tool(name); t != nil || name == "" {
		return t
	}
	if late := a.Late(ctx, name); len(late) > 0 {
		return late[0]
	}
	return nil
}

// NoWait returns a context that has ended, to ask for what is known already.
func NoWait() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// Absent returns a stand-in for the late tools that have this name, or whose
// names would start with it. Its description, and any call to it, say why they
// are not there.
func Absent(name, why string) *Tool {
	t := NewTool(name, why, func(json.RawMessage) Effects { return Effects{ReadOnly: true} },
		func(context.Context, *Call, json.RawMessage) (Result, error) { return Errorf("Not run. %s", why), nil })
	t.absent, t.schema = true, func() *schema { return shownSchema(json.RawMessage("{}")) }
	return t
}

// IsAbsent reports whether the tool was made by [Absent].
func (t *Tool) IsAbsent() bool { return t.absent }
