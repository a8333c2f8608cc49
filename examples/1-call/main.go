// One call: a message goes to a model, and its reply comes back. All else is built on this.
package main

import (
	"context"
	"fmt"

	"rein/examples/offline"
	"rein/llm"
	"rein/llm/llmtest"
)

func main() {
	model := offline.Model(llmtest.Say("A loop in which a model asks for tools."))

	question := llm.UserMessage(llm.Text("What is an agent, in one line?"))
	reply := offline.Must(model.Stream(context.Background(), llm.Request{Messages: []*llm.Message{question}}))
	fmt.Println(reply.Text())
}
