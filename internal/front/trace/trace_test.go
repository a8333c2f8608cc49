package trace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rein/agent"
	"rein/internal/guard/retry"
	"rein/internal/jsonx"
	"rein/internal/proptest"
	"rein/llm"
	"rein/session"
)

const header = `{"type":"session","version":1,"id":"x","time":"2027-01-01T00:00:00Z"}` + "\n"

// In whatever order records come, each request is counted once, and the steps
// that are not marked as rewound are those that a resumed session has.
func TestAgreesWithTheLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.jsonl")
	proptest.Check(t, func(t *rapid.T) {
		log, spent, usage := []byte(header), 0, llm.Usage{}
		for i, choice := range rapid.SliceOf(rapid.IntRange(0, 6)).Draw(t, "records") {
			r := agent.Stopped.New(agent.Stop{})
			switch choice {
			case 0, 1:
				usage, spent = llm.Usage{Output: i + 1}, spent+i+1
				r = session.Spent.New(session.Spend{Usage: usage})
			case 2:
				r = session.NewMessage(session.FromModel, &llm.Message{Usage: usage, Stop: llm.EndTurn, Content: []llm.Block{llm.Text(fmt.Sprint(i))}})
			case 3:
				r = retry.Retried.New(retry.Failure{Billed: i%2 == 0})
			case 4:
				r = &session.Record{Type: session.EpochType, Epoch: &session.Epoch{Reason: "compaction", Prompt: new(llm.Prompt)}}
			case 5:
				r = session.Rewound.New(rapid.IntRange(0, i).Draw(t, "to"))
			}
			r.Seq, r.Time = i+1, time.Date(2027, 1, 1, 0, 0, i, 0, time.UTC)
			log = append(log, jsonx.Line(r)...)
		}
		if err := os.WriteFile(path, log, 0o600); err != nil {
			t.Fatal(err)
		}
		trace, err := read(path)
		if err != nil {
			t.Fatal(err)
		}
		var got, want []string
		for it := range trace.Main.all {
			if it.Kind == stepItem && !it.Rewound {
				got = append(got, it.Text)
			}
		}
		for r, err := range session.Read(path) {
			if err != nil {
				t.Fatal(err)
			}
			if r.From == session.FromModel {
				want = append(want, r.Message.Text())
			}
		}
		if trace.Main.Sum.Output != spent || !slices.Equal(got, want) {
			t.Fatalf("%d tokens in steps %v, want %d in %v", trace.Main.Sum.Output, got, spent, want)
		}
	})
}

func TestOnlyTheLongestTextsAreCut(t *testing.T) {
	texts := []*string{new(strings.Repeat("a", 9000)), new(strings.Repeat("b", 300)), new(strings.Repeat("c", 2000))}
	for budget, want := range map[int]int{20_000: 20_000, 5000: 2700, 2300: 1000} {
		if got := fairShare(texts, budget); got != want {
			t.Errorf("a budget of %d gives %d, want %d", budget, got, want)
		}
	}
}

func TestWorkingTimeCountsOverlapsOnceAndPausesNever(t *testing.T) {
	if got := working(&item{Kind: agentItem, Items: []*item{{At: 900, Millis: 5}, {Millis: 10, Items: []*item{{At: 2, Millis: 3}, {At: 5, Millis: 10}}}}}); got != 20 {
		t.Errorf("got %d ms, want 20", got)
	}
}

func FuzzLog(f *testing.F) {
	f.Add(`{"type":"message","from":"model","message":{"content":[{"type":"tool_use","id":"a","input":{"b":[{"c":"\u001b"}]}}]}}
{"type":"message","from":"tool","message":{"content":[{"type":"tool_result","id":"a"}]},"data":{"diff":"+"}}
{"type":"denial","data":{"tool_use_id":"a"}}
{"type":"call","data":{"id":"b","questions":[{"title":"?"}]}}
{"type":"spend","data":{"model":"m","usd":1,"usage":{"cache_read_input_tokens":1}}}
{"type":"epoch","epoch":{"reason":"compaction","lead":[null]}}`)
	path := filepath.Join(f.TempDir(), "log.jsonl")
	f.Fuzz(func(t *testing.T, records string) {
		if err := os.WriteFile(path, []byte(header+records), 0o600); err != nil {
			t.Fatal(err)
		}
		var tree strings.Builder
		if err := errors.Join(WriteTree(&tree, path, nil, Look{}), WriteHTML(io.Discard, path, nil)); err != nil || strings.Contains(tree.String(), "\x1b") {
			t.Fatalf("%v: %q", err, &tree)
		}
	})
}
