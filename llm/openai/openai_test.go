package openai

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"rein/internal/proptest"
	"rein/llm"
	"rein/llm/llmtest"
)

var (
	hello = llm.Request{Messages: []*llm.Message{llm.UserMessage(llm.Text("hello"))}}
	apis  = map[string]func(llm.Info, Config) (llm.Served, error){"chat": Chat, "responses": Responses}
)

func serve(tb testing.TB, api string, reply llmtest.Reply) llm.Model {
	tb.Helper()
	server, err := llmtest.Start(func(*llmtest.Request) llmtest.Reply { return reply })
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { server.Close() })
	m, err := apis[api](llm.Info{ID: "gpt"}, Config{BaseURL: server.URL})
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

func fold(a api, events ...string) *llm.Message {
	reply := a.newReply(func(llm.Delta) {})
	for _, event := range events {
		reply.take(gjson.Parse(event))
	}
	reply.usable()
	return reply.finish()
}

func TestAddressesInEverySpelling(t *testing.T) {
	for given, want := range map[string]string{
		"": OfficialURL, "http://h": "http://h/v1", "http://h/v1/": "http://h/v1", "http://h/api/paas/v4": "http://h/api/paas/v4",
		"http://h/v1/chat/completions": "http://h/v1", "http://h/chat/completions": "http://h", "http://h/v1/responses?a=b": "http://h/v1?a=b",
	} {
		if got := apiRoot(given); got != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}

func TestCallsAreJoinedFromAnyFragments(t *testing.T) {
	fragment := func(head, name, arguments string) string {
		return fmt.Sprintf(`{"choices":[{"delta":{"tool_calls":[{%s"function":{"name":%q,"arguments":%s}}]}}]}`, head, name, arguments)
	}
	const zero, one, a, b = `"index":0,`, `"index":1,`, `"id":"a",`, `"id":"b",`
	for _, c := range []struct {
		name, want string
		fragments  []string
	}{
		{"interleaved", `A{"x":1}B{}`, []string{fragment(zero+a, "A", `"{\"x\""`), fragment(one+b, "B", `"{"`), fragment(zero, "", `":1}"`), fragment(one, "", `"}"`)}},
		{"head in every fragment", `A{"x":{}}`, []string{fragment(zero+a, "A", `"{\"x\":"`), fragment(zero+a, "A", `"{}"`), fragment(zero+a, "A", `"}"`), fragment(zero+a, "A", `""`)}},
		{"index counts fragments", `A{"x":1}`, []string{fragment(zero+a, "A", `"{\"x\""`), fragment(one, "", `":1}"`)}},
		{"whole call sent again", `A{"x":1}`, []string{fragment(zero+a, "A", `"{\"x\":1}"`), fragment(zero+a, "A", `"{\"x\":1}"`)}},
		{"twins with their own ids", `A{}A{}`, []string{fragment(a, "A", `"{}"`), fragment(b, "A", `"{}"`)}},
		{"other tool, same arguments", `A{}B{}`, []string{fragment("", "A", `"{}"`), fragment("", "B", `"{}"`)}},
		{"no id and no index", `A{"x":1}B{"x":2}`, []string{fragment("", "A", `"{\"x\":1}"`), fragment("", "B", `""`), fragment("", "", `"{\"x\":2}"`)}},
		{"arguments as an object", `A{"x":1}`, []string{fragment(a, "A", `{"x": 1}`)}},
	} {
		var got string
		for _, call := range fold(&chat{}, c.fragments...).Calls() {
			got += call.Name + string(call.Input) + call.Malformed
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestCachedTokensGoByManyNames(t *testing.T) {
	for _, chunk := range []string{
		`{"usage":{"prompt_tokens":10,"completion_tokens":3,"prompt_tokens_details":{"cached_tokens":8}}}`,
		`{"usage":{"prompt_tokens":10,"completion_tokens":3,"prompt_cache_hit_tokens":8}}`,
		`{"choices":[{"usage":{"prompt_tokens":10,"completion_tokens":3,"cached_tokens":8}}]}`,
		`{"usage":{"prompt_tokens":10,"completion_tokens":1,"total_tokens":13,"cached_tokens":8}}`,
	} {
		if got := fold(&chat{}, chunk, `{"usage":{"prompt_tokens":0}}`).Usage; got != (llm.Usage{Input: 2, Output: 3, CacheRead: 8}) {
			t.Errorf("%s: %+v", chunk, got)
		}
	}
}

func TestThinkTagsSplitAlikeHoweverTheyAreCut(t *testing.T) {
	split := func(pieces []string) map[llm.BlockType]string {
		var s tagSplitter
		got := map[llm.BlockType]string{}
		add := func(kind llm.BlockType, text string) { got[kind] += text }
		for _, piece := range pieces {
			s.split(piece, add)
		}
		s.flush(add)
		return got
	}
	proptest.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.SampledFrom([]string{thinkOpen, thinkClose, "<", "</th", "a", "\n", " "}), 0, 8)
		content := strings.Join(words.Draw(t, "words"), "")
		var thought string
		text := content
		if rest, ok := strings.CutPrefix(strings.TrimLeft(content, " \n"), thinkOpen); ok {
			thought, text, _ = strings.Cut(rest, thinkClose)
			text = strings.TrimLeft(text, "\n")
		}
		var pieces []string
		for content != "" {
			n := rapid.IntRange(1, len(content)).Draw(t, "cut")
			pieces, content = append(pieces, content[:n]), content[n:]
		}
		if got := split(pieces); got[llm.ThinkingBlock] != thought || got[llm.TextBlock] != text {
			t.Fatalf("%q gave %q, want %q and %q", pieces, got, thought, text)
		}
	})
}

// Whatever the loop can put in a window, the strict server takes on each API.
func TestAnyConversationIsValid(t *testing.T) {
	for api := range apis {
		m := serve(t, api, llmtest.Say("ok"))
		block := rapid.SampledFrom([]llm.Block{llm.Text("a \"b\"\n"), llm.Text(" "), llm.Media("image/png", []byte("png")), llm.Media(pdf, []byte("pdf"))})
		proptest.Check(t, func(rt *rapid.T) {
			messages := []*llm.Message{llm.UserMessage(llm.Text("start"))}
			for turn := range rapid.IntRange(0, 4).Draw(rt, "turns") {
				reply := &llm.Message{Role: llm.Assistant, Content: rapid.SliceOfN(rapid.SampledFrom([]llm.Block{
					llm.Text("said"), llm.Text("\n"), {Type: llm.ThinkingBlock, Text: "hm", Signature: inTags},
				}), 0, 2).Draw(rt, "reply")}
				messages = append(messages, reply)
				calls := rapid.IntRange(0, 2).Draw(rt, "calls")
				for i := range calls {
					id := fmt.Sprint(strings.Repeat("long", 20*i), turn)
					reply.Content = append(reply.Content, llm.Block{Type: llm.CallBlock, ID: id, Name: "T", Input: []byte("{}")})
					messages = append(messages, llm.UserMessage(llm.Block{Type: llm.ResultBlock, ID: id, Content: rapid.SliceOfN(block, 0, 2).Draw(rt, "result")}))
				}
				for range rapid.IntRange(1-min(calls, 1), 2).Draw(rt, "notes") {
					messages = append(messages, llm.UserMessage(llm.Text("note"), block.Draw(rt, "more")))
				}
			}
			if _, err := m.Stream(t.Context(), llm.Request{Messages: messages}); err != nil {
				rt.Fatal(api, err)
			}
		})
	}
}

// Whatever a server streams, the reply can be logged and sent back as valid JSON.
func FuzzReply(f *testing.F) {
	f.Add(`{"choices":[{"delta":{"content":"<think>a","reasoning_details":[{"type":"t","text":"a","id":[1]}],"tool_calls":[{"id":7,"extra_content":{},"function":{"arguments":"{"}}]}}]}`)
	f.Add(`{"type":"response.output_item.done","item":{"type":"reasoning","encrypted_content":"e"}}` + "\n" +
		`{"type":"response.completed","response":{"output":[{"type":"new"},{"type":"message","id":"m","content":[{"text":"a"}]}]}}`)
	f.Fuzz(func(t *testing.T, stream string) {
		for _, a := range []api{newChat(llm.Info{}, Config{}), responses{}} {
			req := llm.Request{Messages: []*llm.Message{llm.UserMessage(llm.Text("hello")), fold(a, strings.Split(stream, "\n")...)}}
			if _, err := json.Marshal(req.Messages); err != nil {
				t.Fatal(err)
			}
			if body := bytes.Join(a.encode(req), nil); !json.Valid(body) {
				t.Fatalf("%s", body)
			}
		}
	})
}

func BenchmarkStream20000Deltas(b *testing.B) {
	for api := range apis {
		m := serve(b, api, llmtest.Reply{Text: strings.Repeat("word ", 20_000), Deltas: 20_000})
		b.Run(api, func(b *testing.B) {
			for b.Loop() {
				if _, err := m.Stream(b.Context(), hello); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkEncode400Messages(b *testing.B) {
	for name, a := range map[string]api{"chat": newChat(llm.Info{}, Config{}), "responses": responses{}} {
		var req llm.Request
		for range 200 {
			text := llm.Text(strings.Repeat("x", 2000))
			req.Messages = append(req.Messages, llm.UserMessage(text), &llm.Message{Role: llm.Assistant, Content: []llm.Block{text}})
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				a.encode(req)
			}
		})
	}
}
