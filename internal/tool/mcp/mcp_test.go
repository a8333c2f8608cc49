package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"rein/agent"
	"rein/internal/proptest"
)

func TestAliasesAreValidDistinctAndStable(t *testing.T) {
	valid := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	name := rapid.StringMatching(`(x{70})?[ab_./é ]{0,4}`)
	proptest.Check(t, func(t *rapid.T) {
		key, other := serverKey(name.Draw(t, "server")), serverKey(name.Draw(t, "other"))
		names := rapid.SliceOfDistinct(name, rapid.ID).Draw(t, "tools")
		got := aliases(key, names)
		if again := aliases(key, rapid.Permutation(names).Draw(t, "order")); !maps.Equal(got, again) {
			t.Fatalf("%v in one order, %v in another", got, again)
		}
		distinct := slices.Compact(slices.Sorted(maps.Values(got)))
		if len(distinct) != len(names) {
			t.Fatalf("not distinct: %v", got)
		}
		for _, alias := range distinct {
			if !valid.MatchString(alias) || strings.HasPrefix(alias, prefix+other+"__") != (other == key) {
				t.Fatalf("%q is invalid, or seems to be of the server %q", alias, other)
			}
		}
	})
}

func getenv(name string) string { return map[string]string{"A": "a", "B": "${A}"}[name] }

func TestExpand(t *testing.T) {
	for text, want := range map[string]string{
		"x${A}y${A}": "xaya|", "${B}": "${A}|", "${C:-d:-e}": "d:-e|", "${A:-d}": "a|", "${C:-}": "|", "${C}": "|C",
		"$A ${A": "$A ${A|", "${x[1]} ${}": "${x[1]} ${}|",
	} {
		if got, unset := expand(text, getenv); got+"|"+unset != want {
			t.Errorf("%s gives %s|%s, want %s", text, got, unset, want)
		}
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("${A}${C:-x}${")
	f.Fuzz(func(t *testing.T, text string) {
		got, _ := expand(text, func(string) string { return "" })
		if len(got) > len(text) || !strings.Contains(text, "${") && got != text {
			t.Errorf("%q gives %q", text, got)
		}
	})
}

var review = prompt{arguments: []*sdk.PromptArgument{{Name: "file", Required: true}, {Name: "focus"}}}

func TestBind(t *testing.T) {
	for text, want := range map[string]string{
		"a": "map[file:a]", "a b  c": "map[file:a focus:b  c]", `"a b" 'c d'`: "map[file:a b focus:c d]", `focus="c d" a`: "map[file:a focus:c d]",
		"file=a it's x=y": "map[file:a focus:it's x=y]", "": "map[]", "focus=c": "map[]",
	} {
		if got, err := review.bind(text); fmt.Sprint(got) != want || (err != nil) != (want == "map[]") {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
}

func FuzzBind(f *testing.F) {
	f.Add(`focus="a b" c d`)
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := review.bind(text)
		for _, value := range values {
			if !strings.Contains(text, value) {
				t.Errorf("%q gives %q", text, values)
			}
		}
	})
}

func TestFormFields(t *testing.T) {
	words := func(text string) agent.Answer { return agent.Answer{Text: text} }
	keys := func(keys ...string) agent.Answer { return agent.Answer{Keys: keys} }
	for _, c := range []struct {
		schema string
		answer agent.Answer
		want   any // nil for a refusal
	}{
		{`{"type":"string"}`, words("12"), "12"},
		{`{"type":"string","maxLength":1}`, words("12"), nil},
		{`{"type":"number","maximum":5}`, words("4.5"), 4.5},
		{`{"type":"integer"}`, words("4.5"), nil},
		{`{"type":"integer"}`, words("9007199254740993"), int64(9007199254740993)},
		{`{"type":"boolean"}`, keys("1"), false},
		{`{"type":"boolean","default":true}`, keys(usual), true},
		{`{"type":"string","enum":["a","b"],"enumNames":["Ay","Bee"]}`, words("bee"), "b"},
		{`{"type":"string","oneOf":[{"const":"a","title":"Ay"}]}`, words("c"), nil},
		{`{"type":"array","items":{"anyOf":[{"const":"a"},{"const":"b"},{"const":"c"}]}}`, keys("0", "2"), []any{"a", "c"}},
	} {
		f := field{required: true}
		if err := json.Unmarshal([]byte(c.schema), &f.Schema); err != nil {
			t.Fatal(err)
		}
		if got, err := f.read(c.answer); (err != nil) != (c.want == nil) || err == nil && !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s with %v gives %v, %v", c.schema, c.answer, got, err)
		}
	}
}

// messagesIn returns what a stream gets of output that comes in pieces of this size.
func messagesIn(output string, size int) (messages []string) {
	s := newStream(context.Background())
	go func() {
		defer s.Close()
		l := &lines{stream: s, other: new(lastWords)}
		for piece := range slices.Chunk([]byte(output), size) {
			_, _ = l.Write(piece)
		}
	}()
	for {
		message, err := s.Read(context.Background())
		if err != nil {
			return messages
		}
		messages = append(messages, fmt.Sprint(message))
	}
}

const noisy = "\uFEFF{\"jsonrpc\":\"2.0\",\"method\":\"a\"}\r\n[info] up\n\n{\"level\":1}\n[{\"jsonrpc\":\"2.0\",\"method\":\"b\"},{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}]\n"

func TestOnlyMessagesAreTakenFromOutput(t *testing.T) {
	if got := messagesIn(noisy, 7); len(got) != 3 {
		t.Errorf("got %q", got)
	}
}

func FuzzOutputInAnyPieces(f *testing.F) {
	f.Add(noisy, uint8(2))
	f.Fuzz(func(t *testing.T, output string, size uint8) {
		if whole, pieces := messagesIn(output, len(output)+1), messagesIn(output, int(size)+1); !slices.Equal(whole, pieces) {
			t.Errorf("%q as a whole, %q in pieces", whole, pieces)
		}
	})
}

func TestLongResultsAreBoundedAndKept(t *testing.T) {
	for name, text := range map[string]string{
		"one line":  strings.Repeat("é", 100_000),
		"json":      "[" + strings.Repeat(`{"id":9007199254740993,"note":"[[[\""},`, 5000) + "0]",
		"deep json": strings.Repeat("[", 9000) + strings.Repeat("0,", 9000) + "0" + strings.Repeat("]", 9000),
	} {
		r := &rendering{dir: t.TempDir(), texts: []string{text}}
		shown := r.finish(4000)[0].Text
		saved, err := os.ReadFile(strings.TrimSuffix(shown[strings.LastIndex(shown, " ")+1:], "]"))
		same := strings.Join(strings.Fields(string(saved)), "") == text
		if err != nil || !same || len(shown) > 4000 || len(saved) > 2*len(text) || (name == "json") != (len(saved) > len(text)) {
			t.Errorf("%s: %d bytes shown and %d saved, of %d; %v", name, len(shown), len(saved), len(text), err)
		}
		if len(shown) < 1000 {
			t.Errorf("%s: too little is shown: %s", name, shown)
		}
	}
}

func BenchmarkAdapt500Tools(b *testing.B) {
	s := &server{key: "s", set: &Servers{denied: func(string) bool { return false }}}
	var listed []*sdk.Tool
	for i := range 500 {
		listed = append(listed, &sdk.Tool{Name: fmt.Sprint("tool_", i), Description: strings.Repeat("Does a thing. ", 20),
			InputSchema: map[string]any{"type": "object", "properties": map[string]any{"id": map[string]any{"type": "string"}}}})
	}
	for b.Loop() {
		s.adaptTools(listed)
	}
}
