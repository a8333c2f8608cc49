// Package interop tests rein against software that others wrote. It is a module
// of its own, since OpenAI's SDK takes long to compile and rein does not link it.
// The Anthropic SDK is the oracle in llm/anthropic.
package interop

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/respjson"
	"github.com/openai/openai-go/v3/responses"

	"rein/llm"
	"rein/llm/llmtest"
	"rein/llm/openai"
)

var reply = llmtest.Reply{
	Text: "text 😀 <b>\\", Deltas: 5, Usage: &llm.Usage{Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4},
	Calls: []llmtest.Call{{ID: "a", Name: "Read", Input: map[string]any{"path": "中 文"}}, {ID: "b", Name: "Read", Raw: "{}"}},
}

// converse has a conversation with every kind of block, and returns the first
// reply, the last request's body and an SDK client for the same server.
func converse(t *testing.T, open func(llm.Info, openai.Config) (llm.Served, error), reply llmtest.Reply) (*llm.Message, []byte, sdk.Client) {
	t.Helper()
	server, err := llmtest.Start(func(*llmtest.Request) llmtest.Reply { return reply })
	check(t, err)
	t.Cleanup(func() { server.Close() })
	m, err := open(llm.Info{ID: "gpt", Efforts: llm.Efforts}, openai.Config{BaseURL: server.URL})
	check(t, err)
	image, pdf := llm.Media("image/png", []byte("png")), llm.Media("application/pdf", []byte("pdf"))
	req := llm.Request{
		Prompt: &llm.Prompt{Sections: []llm.Section{{Text: "system"}}, Tools: []llm.Tool{{Name: "Read", Description: "Reads.", Schema: []byte(`{"type":"object"}`)}}},
		Effort: "max", MaxTokens: 100, Messages: []*llm.Message{llm.UserMessage(llm.Text("hi"), image, pdf)},
	}
	first, err := m.Stream(t.Context(), req)
	check(t, err)
	req.Messages = append(req.Messages, first,
		llm.UserMessage(llm.Block{Type: llm.ResultBlock, ID: "a", Content: []llm.Block{llm.Text("seen"), image}}),
		llm.UserMessage(llm.Block{Type: llm.ResultBlock, ID: "b", IsError: true, Content: []llm.Block{llm.Text("no")}}),
		&llm.Message{Role: llm.Assistant, Content: []llm.Block{llm.Text("from an earlier epoch")}}, llm.UserMessage(llm.Text("more")))
	_, err = m.Stream(t.Context(), req)
	check(t, err)
	return first, server.Requests()[1].Body, sdk.NewClient(option.WithBaseURL(server.URL+"/v1"), option.WithAPIKey("made-up"))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// survives checks that JSON is the same after a trip through one of the SDK's
// types, which drops whatever the type does not have.
func survives[T any](t *testing.T, sent any) {
	t.Helper()
	text, err := json.Marshal(sent)
	check(t, err)
	var typed T
	check(t, json.Unmarshal(text, &typed))
	again, err := json.Marshal(typed)
	check(t, err)
	var back any
	check(t, json.Unmarshal(again, &back))
	if !reflect.DeepEqual(back, sent) {
		t.Errorf("we sent   %s\n%T has %s", text, typed, again)
	}
}

// members decodes a body, without stream, which the SDK adds outside its types.
func members(t *testing.T, body []byte) (m map[string]any) {
	t.Helper()
	check(t, json.Unmarshal(body, &m))
	delete(m, "stream")
	return m
}

// complete checks that a value which the SDK has decoded holds the members that
// the SDK requires, and none that it does not know.
func complete(t *testing.T, v any) {
	t.Helper()
	value := reflect.ValueOf(v)
	meta := value.FieldByName("JSON")
	for field := range value.Type().Fields() {
		if field.Tag.Get("api") != "required" {
			continue
		}
		if state := meta.FieldByName(field.Name).Interface().(respjson.Field); state.Raw() == "" {
			t.Errorf("%T lacks %s", v, field.Name)
		}
	}
	if extra := meta.FieldByName("ExtraFields"); extra.Len() > 0 {
		t.Errorf("%T has %v too", v, extra.MapKeys())
	}
}

func TestSDKAgreesOnChat(t *testing.T) {
	got, body, client := converse(t, openai.Chat, reply)
	survives[sdk.ChatCompletionNewParams](t, members(t, []byte(strings.Replace(string(body), `"content":null,`, "", 1))))

	stream := client.Chat.Completions.NewStreaming(t.Context(), sdk.ChatCompletionNewParams{
		Model: "gpt", Messages: []sdk.ChatCompletionMessageParamUnion{sdk.UserMessage("hi")},
		StreamOptions: sdk.ChatCompletionStreamOptionsParam{IncludeUsage: sdk.Bool(true)},
	})
	var want sdk.ChatCompletionAccumulator
	var u sdk.CompletionUsage
	for stream.Next() {
		complete(t, stream.Current())
		want.AddChunk(stream.Current())
		u = stream.Current().Usage
	}
	check(t, stream.Err())
	m, calls := want.Choices[0].Message, got.Calls()
	ours := fmt.Sprintln(got.Text(), calls[0].ID, calls[0].Name, string(calls[0].Input), calls[1].ID, got.Usage.Prompt(), got.Usage.Output, got.Usage.CacheRead, got.Usage.CacheWrite)
	theirs := fmt.Sprintln(m.Content, m.ToolCalls[0].ID, m.ToolCalls[0].Function.Name, m.ToolCalls[0].Function.Arguments, m.ToolCalls[1].ID,
		u.PromptTokens, u.CompletionTokens, u.PromptTokensDetails.CachedTokens, u.PromptTokensDetails.CacheWriteTokens)
	if ours != theirs {
		t.Errorf("ours:   %stheirs: %s", ours, theirs)
	}
}

func TestSDKAgreesOnResponses(t *testing.T) {
	thinking := reply
	thinking.Thinking = "想 \"a\"\n"
	got, body, client := converse(t, openai.Responses, thinking)
	sent := members(t, body)
	// The SDK cannot tell its three types of message apart, so each item is tried with its own.
	for _, item := range sent["input"].([]any) {
		switch fields := item.(map[string]any); {
		case fields["type"] != "message":
			survives[responses.ResponseInputItemUnionParam](t, item)
		case fields["id"] != nil:
			survives[responses.ResponseOutputMessageParam](t, item)
		default:
			survives[responses.EasyInputMessageParam](t, item)
		}
	}
	delete(sent, "input")
	survives[responses.ResponseNewParams](t, sent)

	stream := client.Responses.NewStreaming(t.Context(), responses.ResponseNewParams{Model: "gpt", Store: sdk.Bool(false), Input: responses.ResponseNewParamsInputUnion{
		OfInputItemList: responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage("hi", responses.EasyInputMessageRoleUser)},
	}})
	var want responses.Response
	for stream.Next() {
		complete(t, stream.Current().AsAny())
		want = stream.Current().Response
	}
	check(t, stream.Err())
	for _, item := range want.Output {
		complete(t, item.AsAny())
	}
	complete(t, want.Usage)
	call, u := want.Output[2].AsFunctionCall(), want.Usage
	ours := fmt.Sprintln(got.Content[0].Text, got.Text(), got.Content[2].ID, got.Content[2].Name, string(got.Content[2].Input), got.Usage.Prompt(), got.Usage.Output, got.Usage.CacheRead, got.Usage.CacheWrite)
	theirs := fmt.Sprintln(want.Output[0].AsReasoning().Summary[0].Text, want.OutputText(), call.CallID, call.Name, call.Arguments,
		u.InputTokens, u.OutputTokens, u.InputTokensDetails.CachedTokens, u.InputTokensDetails.CacheWriteTokens)
	if ours != theirs {
		t.Errorf("ours:   %stheirs: %s", ours, theirs)
	}
}
