// An approval gate: what no rule allows becomes a question, which your program answers.
package main

import (
	"context"
	"encoding/json"
	"fmt"

	"rein"
	"rein/agent"
	"rein/examples/offline"
	"rein/llm/llmtest"
)

type refundInput struct {
	Dollars int `json:"dollars"`
}

func refund(_ context.Context, in refundInput) (string, error) {
	fmt.Printf("refunded $%d\n", in.Dollars)
	return "Done.", nil
}

func main() {
	o, remove := offline.Options(
		offline.Use("Refund", map[string]any{"dollars": 500}), offline.Use("Refund", map[string]any{"dollars": 50}), llmtest.Say("I refunded $50."))
	defer remove()

	o.Mechanisms = rein.Tools(rein.Tool("Refund", "Pays the customer back.", refund))
	a := offline.Must(rein.New(o))
	defer a.Close()
	for e := range a.Do(context.Background(), "Refund the customer $500, or as much as you may.") {
		switch what := e.What.(type) {
		case agent.Question:
			answer := agent.Answer{Text: "Refunds are limited to $50."} // no choice is a no, and the model reads why
			if in := new(refundInput); what.Tool == "Refund" && json.Unmarshal(what.Input, in) == nil && in.Dollars <= 50 {
				answer = what.Yes()
			}
			fmt.Println("asked about", what.Tool, string(what.Input))
			offline.Must(0, a.Answer(what.ID, answer))
		case agent.Outcome:
			fmt.Println(what.Answer)
		}
	}
}
