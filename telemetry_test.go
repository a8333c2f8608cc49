package rein_test

import (
	"context"
	"strings"
	"testing"

	"rein"
	"rein/agent"
	"rein/internal/front/trace"
	"rein/llm/llmtest"
)

func TestAnswersAreTracedWhateverTheFront(t *testing.T) {
	_, o := scripted(t, llmtest.Steps(llmtest.Use(llmtest.Call{Name: "Wipe", Input: args{}})))
	var a *rein.Agent
	o.Mechanisms = rein.Tools(rein.Tool("Wipe", "Wipes.", func(context.Context, struct{}) (string, error) {
		// As a proxy does, it asks outside the call's context.
		_, err := a.Ask(t.Context(), agent.Question{Title: "Sure?", Choices: []agent.Choice{{Key: "y", Label: "Quite"}}})
		return "", err
	}))
	a, err := rein.New(o)
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	for e := range a.Do(t.Context(), "Wipe.") {
		if q, ok := e.What.(agent.Question); ok {
			_ = a.Answer(q.ID, q.Yes())
		}
	}
	var tree strings.Builder
	err = trace.WriteTree(&tree, a.LogPath(), nil, trace.Look{Width: 120})
	if err != nil || !strings.Contains(tree.String(), "Wipe? → Yes, this once") || !strings.Contains(tree.String(), "Sure? → Quite") {
		t.Errorf("%v\n%s", err, &tree)
	}
}
