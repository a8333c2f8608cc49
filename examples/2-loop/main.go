// The bare loop: the model asks for tools, we run them, until it is done.
// agent/loop.go is this, with a log and with seams for mechanisms.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"rein/examples/offline"
	"rein/llm"
	"rein/llm/llmtest"
)

func main() {
	model := offline.Model(offline.Use("count", map[string]any{"text": "strawberry", "letter": "r"}), llmtest.Say("Three."))

	request := llm.Request{
		Messages: []*llm.Message{llm.UserMessage(llm.Text("How many r are in strawberry?"))},
		Prompt: &llm.Prompt{Tools: []llm.Tool{{
			Name: "count", Description: "Counts a letter in a text.",
			Schema: []byte(`{"type": "object", "properties": {"text": {"type": "string"}, "letter": {"type": "string"}}}`),
		}}},
	}
	for {
		reply := offline.Must(model.Stream(context.Background(), request))
		if len(reply.Calls()) == 0 {
			fmt.Println(reply.Text())
			return
		}
		var results []llm.Block
		for _, call := range reply.Calls() {
			result := count(call.Input)
			fmt.Println(call.Name, "gave", result)
			results = append(results, llm.Block{Type: llm.ResultBlock, ID: call.ID, Content: []llm.Block{llm.Text(result)}})
		}
		request.Messages = append(request.Messages, reply, llm.UserMessage(results...))
	}
}

func count(input []byte) string {
	var in struct{ Text, Letter string }
	if err := json.Unmarshal(input, &in); err != nil {
		return err.Error() // the model reads it, and tries again
	}
	return fmt.Sprint(strings.Count(in.Text, in.Letter))
}
