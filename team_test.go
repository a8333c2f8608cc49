package rein_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"rein"
	"rein/agent"
	"rein/internal/handle"
	"rein/llm/llmtest"
)

// A front that stands by sees the team, answers for it, writes to it and stops it.
func TestTeamUnderAFrontThatStandsBy(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	type args = map[string]any
	working, release := make(chan struct{}), make(chan struct{})
	var held atomic.Bool
	model, err := llmtest.Start(func(r *llmtest.Request) llmtest.Reply {
		switch mate := r.Has("Your name is ann."); {
		case r.N == 0:
			return llmtest.Use(llmtest.Call{Name: "TaskCreate", Input: args{"subject": "the job"}},
				llmtest.Call{Name: "Agent", Input: args{"name": "ann", "description": "helper", "prompt": "Work."}})
		case mate && !held.Swap(true):
			close(working)
			<-release
		case mate && strings.Contains(r.Said, "Call it blue.") && strings.Contains(r.Said, "cut short"):
			return llmtest.Use(llmtest.Call{Name: "Write", Input: args{"file_path": "blue", "content": "x"}},
				llmtest.Call{Name: "TaskUpdate", Input: args{"taskId": "1", "status": "completed"}})
		}
		return llmtest.Say("Fine.")
	})
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(err)
	defer model.Close()
	defer close(release)
	home := t.TempDir()
	dir, env := filepath.Join(home, "project"), []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "ANTHROPIC_API_KEY=made-up", "ANTHROPIC_BASE_URL=" + model.URL}
	git := exec.CommandContext(t.Context(), "git", "init", "-q", dir)
	git.Env = env
	must(git.Run())
	a, err := rein.New(rein.Options{Dir: dir, Env: env, Team: 2, Standby: true, PermissionMode: "default",
		Verify: "test -e blue"}) // which must wait for the result
	must(err)
	defer a.Close()
	var asked []string
	a.Listen(func(e agent.Event) {
		a.Teammates() // a listener may
		if q, ok := e.What.(agent.Question); ok {
			if asked = append(asked, q.Tool); e.Child != nil {
				asked = append(asked, "by "+e.Child.Name)
			}
			_ = a.Answer(q.ID, agent.Answer{Keys: []string{"once"}}) // it is open
		}
	})
	run := func() {
		t.Helper()
		if outcome := a.Run(t.Context()); outcome.Reason != agent.Completed {
			t.Fatal(outcome.Stop)
		}
	}
	doing := func(want string) {
		t.Helper()
		if team := a.Teammates(); len(team) != 1 || team[0].Doing() != want || team[0].Log == "" {
			t.Fatalf("the team is %+v; want %s", team, want)
		}
	}

	a.Send(agent.Prompt("Reach the goal."))
	run()
	<-working
	doing("working, on #1 the job")
	a.StopTeam()
	doing("stopped, on #1 the job")
	must(a.WriteTo("ann", "Call it blue."))
	if err := a.WriteTo("zed", "Hello."); err == nil {
		t.Error("a letter to nobody was taken")
	}

	a.Send(agent.Prompt("Go on."))
	for err = os.ErrNotExist; err != nil; _, err = os.Stat(filepath.Join(dir, "blue")) {
		must(a.Wait(t.Context()))
		run()
	}
	doing("idle")
	tree, err := handle.Of(a).Tasks(t.Context())
	must(err)
	if got := strings.Join(asked, " "); got != "Write by ann TeamLand" || len(tree) != 1 || tree[0].Open() || a.Teammates()[0].USD == 0 {
		t.Errorf("asked about %q; the tasks are %v, and the team %+v", got, tree, a.Teammates())
	}
	must(a.Close())
}
