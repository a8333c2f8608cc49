package wire

import (
	"slices"
	"strings"
	"testing"

	"rein/llm"
)

func TestEachOfManyCallsGetsItsOwnID(t *testing.T) {
	call := Call("functions.Read:1", "Read", "")
	history := []*llm.Message{{Role: llm.Assistant, Content: []llm.Block{call}}}
	seen := map[string]bool{call.ID: true}
	for _, b := range Settle(&llm.Message{Content: slices.Repeat([]llm.Block{call}, 20_000)}, llm.Request{Messages: history}).Content {
		if seen[b.ID] || !strings.HasPrefix(b.ID, "functions.Read:") {
			t.Fatalf("the id %s", b.ID)
		}
		seen[b.ID] = true
	}
}
