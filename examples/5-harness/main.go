// The whole harness, left alone: it edits files in a sandbox, within limits, and
// may not stop before a check passes.
package main

import (
	"context"
	"fmt"
	"time"

	"rein"
	"rein/agent"
	"rein/examples/offline"
	"rein/llm/llmtest"
)

func main() {
	o, remove := offline.Options(
		llmtest.Say("Done!"), // too soon: the check sends it back
		offline.Use("Write", map[string]any{"file_path": "greeting.txt", "content": "hello\n"}), llmtest.Say("It is there now."))
	defer remove()

	o.MaxTurns, o.MaxBudgetUSD, o.Verify = 10, 0.50, "grep -q hello greeting.txt"
	o.DisallowedTools = []string{"Bash(git push *)", "WebFetch"}
	a := offline.Must(rein.New(o))
	defer a.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	for e := range a.Do(ctx, "Write hello to greeting.txt.") {
		switch what := e.What.(type) {
		case agent.CallStarted:
			fmt.Println("→", what.Tool, what.Subject(a.Dir()))
		case agent.Outcome:
			fmt.Printf("%s in %d steps: %s\n", what.Reason, what.Steps, what.Answer)
		}
	}
}
