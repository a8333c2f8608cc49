package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"rein/agent"
	"rein/internal/jsonx"
	"rein/internal/proptest"
	"rein/llm"
	"rein/session"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// model answers with a function.
type model func(context.Context, llm.Request) (*llm.Message, error)

func (model) Info() llm.Info { return llm.Info{ID: "test"} }

func (m model) Stream(ctx context.Context, req llm.Request) (*llm.Message, error) { return m(ctx, req) }

// replies gives each list of blocks in turn, then a closing word.
func replies(contents ...[]llm.Block) model {
	return func(context.Context, llm.Request) (*llm.Message, error) {
		content := []llm.Block{llm.Text("done")}
		if len(contents) > 0 {
			content, contents = contents[0], contents[1:]
		}
		return &llm.Message{Role: llm.Assistant, Content: content}, nil
	}
}

type action struct {
	Do string `json:"do" enum:"read,write,fail,panic,stop,interrupt,note,ask,hang"`
}

func act(id, do string) llm.Block {
	return llm.Block{Type: llm.CallBlock, ID: id, Name: "Act", Input: jsonx.Encode(action{do})}
}

func actTool(release <-chan struct{}) *agent.Tool {
	effects := func(in action) agent.Effects { return agent.Effects{ReadOnly: in.Do != "write"} }
	return agent.NewTool("Act", "", effects, func(ctx context.Context, call *agent.Call, in action) (agent.Result, error) {
		switch in.Do {
		case "fail":
			return agent.Result{}, errors.New("failed")
		case "panic":
			panic("oops")
		case "stop":
			return agent.Result{}, &agent.Stop{Reason: "asked", Detail: "Stopped."}
		case "interrupt":
			call.Agent.Interrupt()
		case "note":
			return agent.Result{Records: []*session.Record{agent.Note("test", "noted")}}, nil
		case "ask":
			answer, err := call.Agent.Ask(ctx, agent.Question{Title: "Well?"})
			return agent.Text(fmt.Sprint(answer)), err
		case "hang":
			<-release
		}
		return agent.Text("ok"), nil
	})
}

func newAgent(t interface{ Fatal(...any) }, dir string, m llm.Model, mechanisms ...agent.Mechanism) *agent.Agent {
	log, err := session.Store(dir).Create(dir)
	if err != nil {
		t.Fatal(err)
	}
	a, err := agent.New(agent.Config{Model: m, Log: log, Mechanisms: mechanisms})
	if err != nil {
		t.Fatal(err)
	}
	a.Send(agent.Prompt("go"))
	return a
}

func TestEveryCallGetsOneResultInOrder(t *testing.T) {
	dir := t.TempDir()
	proptest.Check(t, func(t *rapid.T) {
		kinds := rapid.SampledFrom([]string{"read", "read", "write", "fail", "panic", "stop", "interrupt", "note", "invalid"})
		var contents [][]llm.Block
		for i, dos := range rapid.SliceOfN(rapid.SliceOfN(kinds, 1, 6), 1, 4).Draw(t, "replies") {
			contents = append(contents, nil)
			for j, do := range dos {
				contents[i] = append(contents[i], act(fmt.Sprint(i, "-", j), do))
			}
		}
		a := newAgent(t, dir, replies(contents...), agent.Mechanism{Tools: []*agent.Tool{actTool(nil)}})
		defer a.Close()
		for a.Run(context.Background()).Reason != agent.Completed {
			a.Send(agent.Prompt("go on"))
		}
		var open []llm.Block
		for r, err := range session.Read(a.LogPath()) {
			switch {
			case err != nil:
				t.Fatal(err)
			case r.Message == nil:
			case r.From == session.FromTool && len(open) > 0 && r.Message.Content[0].ID == open[0].ID:
				open = open[1:]
			case r.From == session.FromTool || len(open) > 0:
				t.Fatalf("record %d comes while %v are open", r.Seq, open)
			default:
				open = r.Message.Calls()
			}
		}
	})
}

func TestReplyAndEarlierResultsAreLoggedBeforeACallRuns(t *testing.T) {
	var logged []string
	spy := agent.Mechanism{Tools: []*agent.Tool{actTool(nil)}, WrapTool: func(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
		var from []string
		for r, err := range session.Read(call.Agent.LogPath()) {
			if err != nil {
				return agent.Errorf("%v", err)
			}
			from = append(from, r.From)
		}
		logged = append(logged, strings.TrimSpace(strings.Join(from, " ")))
		return next(ctx, call)
	}}
	a := newAgent(t, t.TempDir(), replies([]llm.Block{act("1", "read"), act("2", "write")}), spy)
	defer a.Close()
	a.Run(t.Context())
	if want := []string{"user model", "user model tool"}; !slices.Equal(logged, want) {
		t.Errorf("got %q, want %q", logged, want)
	}
}

func TestInterruptDoesNotWaitForAToolThatIgnoresIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		a := newAgent(t, t.TempDir(), replies([]llm.Block{act("1", "hang"), act("2", "interrupt")}), agent.Mechanism{Tools: []*agent.Tool{actTool(release)}})
		defer a.Close()
		if got := a.Run(t.Context()); got.Reason != agent.Interrupted || len(a.Window().Messages) != 4 {
			t.Errorf("got %+v with %d messages", got, len(a.Window().Messages))
		}
	})
}

func TestInterruptKeepsWhatTheUserHasSeen(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	a := newAgent(t, t.TempDir(), model(func(context.Context, llm.Request) (*llm.Message, error) {
		cancel()
		return &llm.Message{Content: []llm.Block{llm.Text("half"), act("1", "write")}}, context.Canceled
	}))
	defer a.Close()
	a.Run(ctx)
	if kept := a.Window().Messages[1]; kept.Text() != "half" || kept.Calls() != nil {
		t.Errorf("kept %+v", kept.Content)
	}
}

func TestQuestionsAndInputDuringARun(t *testing.T) {
	a := newAgent(t, t.TempDir(), replies([]llm.Block{act("1", "ask")}), agent.Mechanism{Tools: []*agent.Tool{actTool(nil)}})
	defer a.Close()
	seq := 0
	a.Listen(func(e agent.Event) {
		if seq++; e.Seq != seq || e.Agent != a.ID() {
			t.Errorf("event %d is %+v", seq, e)
		}
		if q, ok := e.What.(agent.Question); ok {
			a.Send(agent.Prompt("steer"))
			if a.Answer(q.ID, agent.Answer{Text: "yes"}) != nil || a.Answer(q.ID, agent.Answer{Text: "no"}) == nil {
				t.Error("only the first answer should be taken")
			}
		}
	})
	a.Run(t.Context())
	messages := a.Window().Messages
	if answer := llm.JoinText(messages[2].Content[0].Content); !strings.Contains(answer, "yes") || messages[3].Text() != "steer" {
		t.Errorf("answer %q, then %q", answer, messages[3].Text())
	}
}
