// A tool of your own: a Go function, whose schema comes from its input's type.
package main

import (
	"context"
	"fmt"

	"rein"
	"rein/agent"
	"rein/examples/offline"
	"rein/llm/llmtest"
)

type stockInput struct {
	Item string `json:"item" jsonschema:"in the singular"`
}

func stock(_ context.Context, in stockInput) (string, error) {
	fmt.Println("looking up", in.Item)
	n, ok := map[string]int{"bolt": 120, "nut": 0}[in.Item]
	if !ok {
		return "", fmt.Errorf("there is no %q: the items are bolt and nut", in.Item) // so the model can mend its call
	}
	return fmt.Sprint(n), nil
}

func main() {
	o, remove := offline.Options(
		offline.Use("Stock", map[string]any{"item": "bolts"}), offline.Use("Stock", map[string]any{"item": "bolt"}), llmtest.Say("We have 120 bolts."))
	defer remove()

	o.Mechanisms, o.AllowedTools = rein.Tools(rein.Tool("Stock", "Says how many of an item we have.", stock)), []string{"Stock"}
	a := offline.Must(rein.New(o))
	defer a.Close()
	a.Send(agent.Prompt("How many bolts do we have?"))
	fmt.Println(a.Run(context.Background()).Answer)
}
