package session

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"rein/internal/proptest"
	"rein/llm"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fataler interface{ Fatal(...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func said(text string) *Record { return NewMessage(FromUser, llm.UserMessage(llm.Text(text))) }

// written returns the path of a closed log that holds these texts.
func written(t fataler, dir string, texts ...string) string {
	l, err := Store(dir).Create("/project")
	must(t, err)
	for _, text := range texts {
		must(t, l.Append(said(text)))
	}
	must(t, l.Close())
	return l.Path()
}

// resume reopens a log, appends to it, and returns the texts that it had.
func resume(path string, more ...*Record) (texts []string, err error) {
	l, err := Open(path)
	if err != nil {
		return nil, err
	}
	err = l.Replay(func(r *Record) {
		if r.Message != nil {
			texts = append(texts, r.Message.Text())
		}
	})
	if err == nil {
		err = l.Append(more...)
	}
	return texts, errors.Join(err, l.Close())
}

func TestACrashLosesAtMostTheLastRecord(t *testing.T) {
	dir := t.TempDir()
	proptest.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.String(), 1, 5).Draw(t, "texts")
		path := written(t, dir, texts...)
		whole, err := os.ReadFile(path)
		must(t, err)
		cut := rapid.IntRange(bytes.IndexByte(whole, '\n'), len(whole)).Draw(t, "cut")
		survive := bytes.Count(whole[:min(cut+1, len(whole))], []byte("\n")) - 1
		zeros := make([]byte, rapid.SampledFrom([]int{0, 4096}).Draw(t, "zeros")) // as after a power cut
		if len(zeros) > 0 && cut < len(whole) && whole[cut] == '\n' {
			t.Skip("the zeros would spoil a whole line")
		}
		must(t, os.WriteFile(path, append(whole[:cut:cut], zeros...), 0o600))

		_, err = resume(path, said("next"))
		must(t, err)
		got, err := resume(path)
		must(t, err)
		if want := slices.Concat(texts[:survive], []string{"next"}); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestLogsThatWereEditedByHand(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(string) string
		problem string
	}{
		"saved on Windows": {edit: func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n\r\n") }},
		"unknown record":   {edit: func(s string) string { return s + `{"seq":3,"type":"later","data":{"a":1}}` + "\n" }},
		"damaged inside":   {func(s string) string { return strings.Replace(s, `"one"`, `"one`, 1) }, "log.jsonl:2 is damaged"},
		"newer format":     {func(s string) string { return strings.Replace(s, `"version":1`, `"version":2`, 1) }, "upgrade rein"},
		"no header":        {func(s string) string { return s[strings.Index(s, "\n")+1:] }, "session header"},
	} {
		t.Run(name, func(t *testing.T) {
			path := written(t, t.TempDir(), "one", "two")
			before, err := os.ReadFile(path)
			must(t, err)
			edited := c.edit(string(before))
			must(t, os.WriteFile(path, []byte(edited), 0o600))
			texts, err := resume(path)
			after, _ := os.ReadFile(path)
			switch {
			case c.problem == "" && (err != nil || !slices.Equal(texts, []string{"one", "two"})):
				t.Errorf("got %q, %v", texts, err)
			case c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem) || string(after) != edited):
				t.Errorf("got %v, want %q and the file untouched", err, c.problem)
			}
		})
	}
}

func TestEpochKeepsTheConversationWithoutItsThinking(t *testing.T) {
	call := llm.Block{Type: llm.CallBlock, ID: "1"}
	reply := &llm.Message{Role: llm.Assistant, Content: []llm.Block{{Type: llm.ThinkingBlock, Signature: "s"}, call, call}}
	result := llm.Block{Type: llm.ResultBlock, ID: "1", Content: []llm.Block{llm.Media("image/png", []byte("png"))}}
	var w Window
	for _, r := range []*Record{said("old"), NewMessage(FromModel, reply), NewMessage(FromTool, llm.UserMessage(result))} {
		w.Apply(r)
	}
	w.Apply(&Record{Epoch: &Epoch{Drop: 1, DropMedia: true, Lead: []*llm.Message{said("lead").Message}}})
	if len(w.Messages) != 3 || w.Messages[0].Text() != "lead" || len(w.Messages[1].Content) != 2 || len(w.Unanswered()) != 1 {
		t.Errorf("window: %+v", w.Messages)
	}
	if text := llm.JoinText(w.Messages[2].Content[0].Content); !strings.Contains(text, "image/png removed") {
		t.Errorf("the image became %q", text)
	}
	if len(reply.Content) != 3 || result.Content[0].Data == nil {
		t.Error("the epoch changed messages that had been sent")
	}
}

func TestRewindsInAnyOrder(t *testing.T) {
	dir := t.TempDir()
	proptest.Check(t, func(t *rapid.T) {
		path := written(t, dir)
		states := [][]string{nil} // the conversation after each record
		for i := range rapid.IntRange(1, 10).Draw(t, "records") {
			if rapid.Bool().Draw(t, "rewind") {
				to := rapid.IntRange(0, i).Draw(t, "to")
				_, err := Rewind(path, to)
				must(t, err)
				states = append(states, states[to])
				continue
			}
			text := fmt.Sprint(i, ` "rewind"`)
			_, err := resume(path, said(text))
			must(t, err)
			states = append(states, append(slices.Clone(states[i]), text))
		}
		if got, err := resume(path); err != nil || !slices.Equal(got, states[len(states)-1]) {
			t.Fatalf("got %q, %v; want %q", got, err, states[len(states)-1])
		}
	})
}

func FuzzReplay(f *testing.F) {
	f.Add(`{"seq":1,"type":"message","message":{"role":"assistant","content":[{"type":"tool_use"}]}}` + "\n" + `{"epoch":{"drop":9,"prompt":{}}}`)
	f.Add("{\"epoch\":{\"prompt\":{},\"lead\":[null]}}\n\x00\n{\"from\":\"tool\"}")
	f.Fuzz(func(t *testing.T, records string) {
		path := filepath.Join(t.TempDir(), logName)
		must(t, os.WriteFile(path, []byte(`{"type":"session","version":1}`+"\n"+records), 0o600))
		var w Window
		for r, err := range Read(path) {
			if err != nil {
				return
			}
			w.Apply(r)
			w.Unanswered()
		}
		before, err := resume(path, said("next"))
		must(t, err)
		if after, err := resume(path); err != nil || !slices.Equal(after, append(before, "next")) {
			t.Fatalf("had %q, then %q, %v", before, after, err)
		}
	})
}

func BenchmarkReplay(b *testing.B) {
	for _, n := range []int{400, 20_000} {
		b.Run(fmt.Sprint(n, " records"), func(b *testing.B) {
			path := written(b, b.TempDir(), slices.Repeat([]string{strings.Repeat("\tresult := compute(input) // step\n", 50)}, n)...)
			for b.Loop() {
				_, err := resume(path)
				must(b, err)
			}
		})
	}
}
