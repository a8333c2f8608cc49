package anthropic

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"rein/llm"
	"rein/llm/llmtest"
)

var hello = llm.Request{Messages: []*llm.Message{llm.UserMessage(llm.Text("hello"))}}

func serve(tb testing.TB, reply llmtest.Reply) (*llmtest.Server, llm.Model) {
	tb.Helper()
	server, err := llmtest.Start(func(*llmtest.Request) llmtest.Reply { return reply })
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { server.Close() })
	m, err := New(llm.Lookup(llm.DefaultModel), Config{BaseURL: server.URL, Key: "made-up"})
	if err != nil {
		tb.Fatal(err)
	}
	return server, m
}

// The SDK's own accumulator is the oracle, both for the reply builder and for
// the scripted server's stream.
func TestReplyAgreesWithTheSDK(t *testing.T) {
	server, m := serve(t, llmtest.Reply{
		Thinking: "想 \"a\"\n", Text: "text 😀 <b>\\", Deltas: 5, Usage: &llm.Usage{Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4},
		Calls: []llmtest.Call{{ID: "toolu_1", Name: "Read", Input: map[string]any{"path": "中 文"}}},
	})
	var streamed string
	req := hello
	req.OnDelta = func(d llm.Delta) {
		if d.Type != llm.CallBlock {
			streamed += d.Text
		}
	}
	got, err := m.Stream(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}

	client := sdk.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(server.URL), option.WithAPIKey("made-up"))
	stream := client.Messages.NewStreaming(t.Context(), sdk.MessageNewParams{
		Model: llm.DefaultModel, MaxTokens: 1, Messages: []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock("hello"))},
	})
	var want sdk.Message
	for stream.Next() {
		if err := want.Accumulate(stream.Current()); err != nil {
			t.Fatal(err)
		}
	}
	if err := stream.Close(); err != nil || stream.Err() != nil {
		t.Fatal(err, stream.Err())
	}
	g, w, u := got.Content, want.Content, want.Usage
	ours := fmt.Sprintln(g[0].Text, g[0].Signature, g[1].Text, g[2].ID, g[2].Name, string(g[2].Input), got.Stop, got.Usage, streamed)
	theirs := fmt.Sprintln(w[0].Thinking, w[0].Signature, w[1].Text, w[2].ID, w[2].Name, string(w[2].Input), want.StopReason,
		llm.Usage{Input: int(u.InputTokens), Output: int(u.OutputTokens), CacheRead: int(u.CacheReadInputTokens), CacheWrite: int(u.CacheCreationInputTokens)},
		w[0].Thinking+w[1].Text)
	if ours != theirs {
		t.Errorf("ours:   %stheirs: %s", ours, theirs)
	}
}

func TestSDKReadsEveryKindOfBlockThatIsSent(t *testing.T) {
	prompt := &llm.Prompt{Sections: []llm.Section{{Text: "system"}}, Tools: []llm.Tool{{Name: "T", Schema: []byte(`{"type":"object"}`), Deferred: true}}}
	body := newEncoder(llm.Lookup(llm.DefaultModel), Config{}).encode(llm.Request{Prompt: prompt, Effort: "max", Messages: []*llm.Message{
		llm.UserMessage(llm.Text("hi"), llm.Media("application/pdf", []byte("pdf"))),
		{Role: llm.Assistant, Content: []llm.Block{{Type: llm.ThinkingBlock, Signature: "s"}, {Type: llm.CallBlock, ID: "1", Name: "T", Input: []byte("{}")}}},
		llm.UserMessage(llm.Block{Type: llm.ResultBlock, ID: "1", Content: []llm.Block{llm.Media("image/png", []byte("png")), {Type: llm.ToolRefBlock, Name: "T"}}}),
	}})
	var p sdk.MessageNewParams
	if err := json.Unmarshal(bytes.Join(body, nil), &p); err != nil {
		t.Fatal(err)
	}
	result := p.Messages[2].OfUser.Content[0].OfToolResult
	got := fmt.Sprintln(p.System[0].CacheControl.Type, p.Tools[0].OfTool.DeferLoading.Value, p.Thinking.OfAdaptive.Display, p.OutputConfig.Effort,
		p.Messages[0].OfUser.Content[1].OfDocument.Source.OfBase64.Data, p.Messages[1].OfAssistant.Content[0].OfThinking.Signature, p.Messages[1].OfAssistant.Content[1].OfToolUse.Name,
		result.Content[0].OfImage.Source.OfBase64.MediaType, result.Content[1].OfToolReference.ToolName, result.CacheControl.Type)
	if want := "ephemeral true summarized max cGRm s T image/png T ephemeral\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

// Whatever a server streams, the reply can be logged and sent back as valid JSON.
func FuzzReply(f *testing.F) {
	f.Add(`data: {"type":"content_block_start","content_block":{"type":"tool_use","id":7,"input":{"a":1}}}` + "\n\n")
	f.Add("event: content_block_start\ndata: {\"content_block\":{\"type\":\"new\"}}\n\nevent: content_block_delta\n" +
		`data: {"delta":{"type":"input_json_delta","partial_json":"{\"a\":"}}` + "\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		reply := replyBuilder{message: &llm.Message{Role: llm.Assistant}}
		for events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(strings.NewReader(stream))}); events.Next(); {
			reply.take(events.Event())
		}
		reply.usable()
		req := llm.Request{Messages: append(slices.Clone(hello.Messages), reply.finish())}
		if _, err := json.Marshal(req.Messages); err != nil {
			t.Fatal(err)
		}
		if body := bytes.Join(newEncoder(llm.Lookup(llm.DefaultModel), Config{}).encode(req), nil); !json.Valid(body) {
			t.Fatalf("%s", body)
		}
	})
}

func BenchmarkStream20000Deltas(b *testing.B) {
	_, m := serve(b, llmtest.Reply{Text: strings.Repeat("word ", 20_000), Deltas: 20_000})
	for b.Loop() {
		if _, err := m.Stream(b.Context(), hello); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkEncode400Messages(b *testing.B) {
	var req llm.Request
	for i := range 400 {
		req.Messages = append(req.Messages, &llm.Message{Role: []llm.Role{llm.Assistant, llm.User}[i%2], Content: []llm.Block{llm.Text(strings.Repeat("x", 2000))}})
	}
	info := llm.Lookup(llm.DefaultModel)
	b.ReportAllocs()
	for b.Loop() {
		newEncoder(info, Config{}).encode(req)
	}
}

func TestHeadersAgreeWithTheSDK(t *testing.T) {
	server, m := serve(t, llmtest.Say("hello"))
	if _, err := m.Stream(t.Context(), hello); err != nil {
		t.Fatal(err)
	}
	client := sdk.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(server.URL), option.WithAPIKey("made-up"))
	stream := client.Messages.NewStreaming(t.Context(), sdk.MessageNewParams{
		Model: llm.DefaultModel, MaxTokens: 1, Messages: []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock("hello"))},
	})
	defer stream.Close()
	official, err := New(llm.Lookup(llm.DefaultModel), Config{Key: "made-up"})
	if err != nil {
		t.Fatal(err)
	}
	ours, theirs := server.Requests()[0], server.Requests()[1]
	ours.Header.Set("Anthropic-Version", official.(*model).endpoint.Header.Get("Anthropic-Version"))
	for name, want := range theirs.Header {
		own := strings.HasPrefix(name, "X-Stainless") || name == "User-Agent" || name == "Content-Length"
		if got := ours.Header[name]; !own && !slices.Equal(got, want) {
			t.Errorf("%s is %q, and the SDK's %q", name, got, want)
		}
	}
	if ours.Path != theirs.Path {
		t.Errorf("the path is %s, and the SDK's %s", ours.Path, theirs.Path)
	}
}

func TestInputThatTurnsOutCachedCountsOnce(t *testing.T) {
	for last, want := range map[string]llm.Usage{
		`{"input_tokens":0,"cache_read_input_tokens":900,"output_tokens":5}`: {CacheRead: 900, Output: 5},
		`{"input_tokens":0,"cache_read_input_tokens":0,"output_tokens":5}`:   {Input: 900, Output: 5},
	} {
		reply := replyBuilder{message: new(llm.Message)}
		reply.take(ssestream.Event{Type: "message_start", Data: []byte(`{"message":{"usage":{"input_tokens":900}}}`)})
		reply.take(ssestream.Event{Type: "message_delta", Data: []byte(`{"usage":` + last + `}`)})
		if got := reply.finish().Usage; got != want {
			t.Errorf("%s: got %+v", last, got)
		}
	}
}
