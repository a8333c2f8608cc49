package permission

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

// user is an agent with a gate and two tools that do nothing, and someone to answer it.
type user struct {
	*agent.Agent
	mechanism agent.Mechanism
	asked     []agent.Question
}

// attend starts an agent whose questions get answer. during runs inside each allowed call.
func (h *home) attend(g *Gate, answer func(agent.Question) string, during func(context.Context)) *user {
	type input struct{ Text string }
	tool := func(name string) *agent.Tool {
		return agent.NewTool(name, "", func(in input) agent.Effects { return h.use(name + " " + in.Text).Effects },
			func(ctx context.Context, _ *agent.Call, _ input) (agent.Result, error) {
				if during != nil {
					during(ctx)
				}
				return agent.Text("ran"), nil
			})
	}
	log, err := session.Store(h.TempDir()).Create(h.project)
	if err != nil {
		h.Fatal(err)
	}
	u := &user{mechanism: g.Mechanism()}
	u.Agent, err = agent.New(agent.Config{Log: log, Mechanisms: []agent.Mechanism{{Tools: []*agent.Tool{tool("Bash"), tool("Grep")}}, u.mechanism}})
	if err != nil || u.mechanism.Start(h.Context(), u.Agent) != nil {
		h.Fatal(err)
	}
	h.Cleanup(func() { u.Close() })
	u.Listen(func(e agent.Event) {
		if q, ok := e.What.(agent.Question); ok {
			u.asked = append(u.asked, q)
			if key := answer(q); key != "" {
				_ = u.Answer(q.ID, agent.Answer{Keys: []string{key}})
			}
		}
	})
	return u
}

func (u *user) try(tool, text string) agent.Result {
	return u.Invoke(context.Background(), tool, map[string]string{"Text": text}, agent.Advice{})
}

func (u *user) speak() {
	u.mechanism.Observe(session.NewMessage(session.FromUser, llm.UserMessage(llm.Text("next"))))
}

func always(key string) func(agent.Question) string {
	return func(agent.Question) string { return key }
}

func TestManyConnectionsAreOneQuestion(t *testing.T) {
	for key, again := range map[string]int{once: 2, no: 2, ForSession: 1} {
		h := newHome(t)
		g := h.gate(Options{}, "")
		u := h.attend(g, always(key), func(ctx context.Context) {
			var all sync.WaitGroup
			for _, host := range strings.Fields(strings.Repeat("pypi.org files.pythonhosted.org ", 10)) {
				all.Go(func() {
					if err := g.MayConnect(ctx, host, 443); (err != nil) != (key == no) {
						t.Errorf("after %s: %v", key, err)
					}
				})
			}
			all.Wait()
		})
		result := u.try("Bash", "pip install x")
		if len(u.asked) != 1 || !strings.Contains(u.asked[0].Detail, "registry.npmjs.org") || len(result.Records) != map[string]int{no: 2, ForSession: 1}[key] {
			t.Errorf("%s: asked %+v, with %d records", key, u.asked, len(result.Records))
		}
		u.speak()
		if u.try("Bash", "pip install y"); len(u.asked) != again {
			t.Errorf("%s: %d questions after the next input", key, len(u.asked))
		}
	}
}

func TestQuestionEndsWithItsCommand(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{}, "")
	open, ended := make(chan struct{}), make(chan error)
	u := h.attend(g, func(agent.Question) string { close(open); return "" }, func(context.Context) {
		go func() { ended <- g.MayConnect(context.Background(), "a.example", 443) }()
		<-open
	})
	if u.try("Bash", "make"); <-ended == nil {
		t.Error("it connected without an answer")
	}
}

func TestAnswerIsJudgedAgain(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{}, "")
	u := h.attend(g, func(agent.Question) string { _ = g.SetMode(Plan); return once }, nil)
	if !u.try("Bash", "git push").IsError {
		t.Error("it ran in plan mode")
	}

	u = h.attend(h.gate(Options{}, ""), func(agent.Question) string {
		if os.Remove(h.path("key-link")) != nil || os.Symlink("../.aws/credentials", h.path("key-link")) != nil {
			t.Error("the link stayed")
		}
		return once
	}, nil)
	if u.try("Grep", "key-link"); len(u.asked) != 2 || !strings.Contains(u.asked[1].Detail, ".aws") {
		t.Errorf("a yes covered another file: %+v", u.asked)
	}
}

func TestOnlyWhatWasOfferedCounts(t *testing.T) {
	h := newHome(t)
	u := h.attend(h.gate(Options{}, ""), always(ForProject), nil)
	if !u.try("Bash", "rm -r data").IsError || len(u.asked[0].Choices) != 2 {
		t.Errorf("offered %+v", u.asked[0].Choices)
	}
	u.try("Bash", "git push")
	u.try("Bash", "git push --force")
	if u.try("Bash", "git push"); len(u.asked) != 3 {
		t.Errorf("%d questions", len(u.asked))
	}
}

func TestApprovalCoversTheScriptThatItShowed(t *testing.T) {
	h := newHome(t)
	u := h.attend(h.gate(Options{Mode: "default"}, ""), always(ForSession), nil)
	commands := []string{"python3 <<E\n1\nE", "python3 <<E\n2\nE", "echo 1 | python3", "echo 2 | python3", "rm *.o", "rm a b.o"}
	for _, command := range commands {
		u.try("Bash", command)
	}
	if len(u.asked) != len(commands) {
		t.Errorf("%d questions", len(u.asked))
	}
}

func TestApprovedSearchMayShowItsResults(t *testing.T) {
	h := newHome(t)
	g, key := h.gate(Options{}, ""), h.path("../.ssh/id_ed25519")
	var during []bool
	u := h.attend(g, always(once), func(context.Context) {
		during = append(during, g.MayRead(key), g.MayRead(h.path("../.aws/credentials")))
	})
	if u.try("Grep", "../.ssh"); !during[0] || during[1] || g.MayRead(key) {
		t.Errorf("during the call %v, and after it %v", during, g.MayRead(key))
	}
}

func TestHookThatChangesTheInput(t *testing.T) {
	h := newHome(t)
	for command, want := range map[string]string{"git push origin x": "ran", "curl x": "deny rule", "docker compose down": "said no"} {
		u := h.attend(h.gate(Options{BeforeAsking: func(_ context.Context, call *agent.Call, _ string) agent.Advice {
			if err := call.SetInput(json.RawMessage(`{"Text": "` + command + `"}`)); err != nil {
				t.Error(err)
			}
			return agent.Advice{Verdict: agent.Allow}
		}}, tableRules), always(no), nil)
		if got := llm.JoinText(u.try("Bash", "git push").Content); !strings.Contains(got, want) {
			t.Errorf("%s: %s", command, got)
		}
	}
}

func TestAllowForTurn(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{Mode: "dontAsk"}, "")
	u := h.attend(g, always(once), nil)
	if g.AllowForTurn([]string{"Bash(ls"}) == nil || g.AllowForTurn([]string{"Bash(make *), Read"}) != nil {
		t.Fatal("the wrong rules were taken")
	}
	for _, refused := range []bool{false, true} { // the input that they came with, then the next
		if u.speak(); u.try("Bash", "make").IsError != refused || len(u.asked) > 0 {
			t.Errorf("refused should be %v, with no question", refused)
		}
	}
}

func TestEveryAgentOfARunIsInTheSameMode(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{}, "")
	lead, subagent := h.attend(g, always(once), nil), h.attend(g, always(once), nil)
	if err := g.SetMode(Plan); err != nil {
		t.Fatal(err)
	}
	for _, u := range []*user{lead, subagent} {
		news, _ := u.mechanism.BeforeStep(t.Context(), u.Agent)
		if !u.try("Bash", "touch f").IsError || len(news) != 2 || !strings.Contains(news[1].Message.Text(), "now plan") {
			t.Errorf("it wrote, or was told %v", news)
		}
	}
}
