package llmtest_test

import (
	"maps"
	"testing"

	"rein/llm"
	"rein/llm/anthropic"
	"rein/llm/llmtest"
	"rein/llm/openai"
)

func TestEachWireStreamsTheCallsThatKeepTheirIDs(t *testing.T) {
	call := func(id, input string) llmtest.Call { return llmtest.Call{Name: "Read", ID: id, Raw: input} }
	server, err := llmtest.Start(func(*llmtest.Request) llmtest.Reply {
		return llmtest.Use(call("a", `{"n":1}`), call("old", `{"n":2}`), call("a", `{"n":3}`), call("b", `{"n":4}`))
	})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	info := llm.Info{ID: "m"}
	for name, open := range map[string]func() (llm.Served, error){
		"messages":  func() (llm.Served, error) { return anthropic.New(info, anthropic.Config{BaseURL: server.URL}) },
		"chat":      func() (llm.Served, error) { return openai.Chat(info, openai.Config{BaseURL: server.URL}) },
		"responses": func() (llm.Served, error) { return openai.Responses(info, openai.Config{BaseURL: server.URL}) },
	} {
		model, err := open()
		if err != nil {
			t.Fatal(err)
		}
		got, pieces := map[string]string{}, 0
		_, err = model.Stream(t.Context(), llm.Request{
			Messages: []*llm.Message{
				llm.UserMessage(llm.Text("go")),
				{Role: llm.Assistant, Content: []llm.Block{{Type: llm.CallBlock, ID: "old", Name: "Read", Input: []byte("{}")}}},
				llm.UserMessage(llm.Block{Type: llm.ResultBlock, ID: "old"}),
			},
			OnDelta: func(d llm.Delta) { got[d.Name+" "+d.ID] += d.Text; pieces++ },
		})
		if want := map[string]string{"Read a": `{"n":1}`, "Read b": `{"n":4}`}; err != nil || !maps.Equal(got, want) || pieces != 4 {
			t.Errorf("%s: %d pieces, %q, %v", name, pieces, got, err)
		}
	}
}
