package rein

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rein/agent"
	"rein/llm/llmtest"
)

// errands make a call for each mechanism that has tools.
var errands = []llmtest.Call{
	{Name: "TodoWrite", Input: map[string]any{"todos": []map[string]string{{"content": "look", "status": "completed", "activeForm": "looking"}}}},
	{Name: "Bash", Input: map[string]any{"command": "echo made >by-bash.txt"}},
	{Name: "Write", Input: map[string]any{"file_path": "by-write.txt", "content": "made\n"}},
	{Name: "Grep", Input: map[string]any{"pattern": "made"}},
	{Name: "ToolSearch", Input: map[string]any{"query": "task"}},
	{Name: "TaskCreate", Input: map[string]any{"subject": "later"}},
	{Name: "CronList", Input: map[string]any{}},
	{Name: "Memory", Input: map[string]any{"action": "list"}},
	{Name: "Agent", Input: map[string]any{"description": "help", "prompt": "Say hello.", "run_in_background": false}},
}

func TestAnyOneMechanismCanBeLeftOut(t *testing.T) {
	for i, name := range runWithout(t, -1) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runWithout(t, i)
		})
	}
}

// runWithout takes an agent that lacks the mechanism at one place in the list
// through the errands that it has tools for, and then resumes it. It returns the
// names in the whole list.
func runWithout(t *testing.T, place int) (names []string) {
	model, err := llmtest.Start(llmtest.Steps())
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	o := Options{Dir: t.TempDir(), Env: model.Env(t.TempDir())}
	for _, o.Continue = range []bool{false, true} {
		a, err := newAgent(o, func(s *seat) (list []agent.Mechanism) {
			names = nil
			for i, m := range s.mechanisms() {
				if names = append(names, m.Name); i != place {
					list = append(list, m)
				} else if m.Name == "workspace" { // whose one job is to end the processes
					t.Cleanup(func() { _ = m.Close(nil) })
				}
			}
			return list
		})
		if err != nil {
			t.Fatal(err)
		}
		calls := slices.DeleteFunc(slices.Clone(errands), func(c llmtest.Call) bool { return o.Continue || a.Tool(c.Name) == nil })
		if !o.Continue && len(calls) < len(errands)-1 {
			t.Errorf("only %d errands have a tool", len(calls))
		}
		runErrands(t, a, model, calls)
	}
	if made, _ := filepath.Glob(filepath.Join(o.Dir, "by-*.txt")); len(made) == 0 || len(model.Refused()) > 0 {
		t.Errorf("the errands made %v, and the server refused %v", made, model.Refused())
	}
	return names
}

func runErrands(t *testing.T, a *Agent, model *llmtest.Server, calls []llmtest.Call) {
	results := 0
	model.Play(func(req *llmtest.Request) llmtest.Reply {
		for _, result := range req.Results {
			if results++; result.IsError {
				t.Errorf("a call failed: %s", result.Text)
			}
		}
		if req.N == 0 && len(calls) > 0 {
			return llmtest.Use(calls...)
		}
		return llmtest.Say("done")
	})
	var outcome agent.Outcome
	for e := range a.Do(t.Context(), "Run the errands.") {
		if q, ok := e.What.(agent.Question); ok { // as without the sandbox; a lost answer fails the call
			_ = a.Answer(q.ID, q.Yes())
		}
		outcome, _ = e.What.(agent.Outcome)
	}
	if err := a.Close(); err != nil || outcome.Reason != agent.Completed || !strings.Contains(outcome.Answer, "done") || results != len(calls) {
		t.Errorf("%d results of %d, then %+v, %v", results, len(calls), outcome, err)
	}
}
