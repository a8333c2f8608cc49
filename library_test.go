package rein_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"rein"
	"rein/agent"
	"rein/llm/llmtest"
)

type args = map[string]any

func ExampleTool() {
	type input struct {
		City string `json:"city" jsonschema:"in English"`
	}
	weather := rein.Tool("Weather", "Gives today's weather.", func(context.Context, input) (string, error) { return "Rain.", nil })
	fmt.Println(string(weather.Spec().Schema))
	// Output: {"type":"object","properties":{"city":{"type":"string","description":"in English"}},"required":["city"]}
}

func ExampleNew() {
	model, err := llmtest.Start(llmtest.Steps(llmtest.Say("Hello.")))
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	home, _ := os.MkdirTemp("", "example-")
	defer os.RemoveAll(home)

	a, err := rein.New(rein.Options{Dir: home, Env: model.Env(home), MaxTurns: 5})
	if err != nil {
		log.Panic(err)
	}
	defer a.Close()
	for e := range a.Do(context.Background(), "Say hello.") {
		if outcome, ok := e.What.(agent.Outcome); ok {
			fmt.Println(outcome.Reason, outcome.Answer)
		}
	}
	// Output: completed Hello.
}

func scripted(t *testing.T, script llmtest.Script) (*llmtest.Server, rein.Options) {
	t.Helper()
	model, err := llmtest.Start(script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { model.Close() })
	return model, rein.Options{Dir: t.TempDir(), Env: model.Env(t.TempDir())}
}

func outcomeOf(t *testing.T, a *rein.Agent) (o agent.Outcome) {
	t.Helper()
	for e := range a.Do(t.Context(), "Do the task.") {
		o, _ = e.What.(agent.Outcome)
	}
	return o
}

func TestUnansweredQuestionIsANoAndLeavingInterrupts(t *testing.T) {
	wipe := llmtest.Use(llmtest.Call{Name: "Wipe", Input: args{}})
	model, o := scripted(t, llmtest.Steps(wipe, llmtest.Say("no"), wipe))
	o.Mechanisms = rein.Tools(rein.Tool("Wipe", "Wipes.", func(context.Context, struct{}) (string, error) {
		t.Error("the tool ran")
		return "", nil
	}))
	a, err := rein.New(o)
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	if got := outcomeOf(t, a); got.Answer != "no" || !strings.Contains(model.Requests()[1].Result(), "Not run") {
		t.Errorf("%+v", got)
	}
	for e := range a.Do(t.Context(), "Again.") {
		if _, asks := e.What.(agent.Question); asks {
			break
		}
	}
	if got := outcomeOf(t, a); got.Reason != agent.Completed || len(model.Requests()) != 4 {
		t.Errorf("%+v after %d requests", got, len(model.Requests()))
	}
}

func TestClosedAgentLeavesNothingRunning(t *testing.T) {
	before := goleak.IgnoreCurrent()
	call := func(tool string, input args) llmtest.Call { return llmtest.Call{Name: tool, Input: input} }
	server := call("Bash", args{"command": "sleep 600", "run_in_background": true})
	model, o := scripted(t, func(r *llmtest.Request) llmtest.Reply {
		switch {
		case r.Has("tool_result"):
			return llmtest.Say("done")
		case strings.Contains(r.System, "You are a subagent"):
			return llmtest.Use(server, call("Bash", args{"command": "touch made"}))
		}
		return llmtest.Use(server, call("Agent", args{"description": "a", "prompt": "b"}), call("Agent", args{"description": "c", "prompt": "d", "run_in_background": false}),
			call("TaskCreate", args{"subject": "e", "description": "f"}), call("CronCreate", args{"cron": "@every 1h", "prompt": "g"}))
	})
	o.Standby, o.PermissionMode = true, "bypassPermissions"
	a, err := rein.New(o)
	if err != nil {
		t.Fatal(err)
	}
	if got := outcomeOf(t, a); got.Reason != agent.Completed {
		t.Errorf("%+v", got)
	}
	if err := a.Close(); err != nil {
		t.Error(err)
	}
	model.Close()
	goleak.VerifyNone(t, before)
	if runtime.GOOS == "linux" {
		lists, _ := filepath.Glob("/proc/self/task/*/children")
		for _, list := range lists {
			if children, _ := os.ReadFile(list); len(children) > 0 {
				t.Errorf("processes are left: %s", children)
			}
		}
	}
}

// The program in docs/library.md is built as a module elsewhere.
func TestModuleOutsideTheCheckout(t *testing.T) {
	page, err := os.ReadFile("docs/library.md")
	checkout, _ := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	_, program, _ := strings.Cut(string(page), "```go\n")
	program, _, _ = strings.Cut(program, "```")
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "bash", "-ec", `cat > main.go; cp "$1/go.sum" .; go mod init example.com/mine
		go mod edit -require rein@v0.0.0 -replace rein="$1"; go build -mod=mod -o mine`, "bash", checkout)
	build.Dir, build.Stdin, build.Env = dir, strings.NewReader(program), append(os.Environ(), "GOWORK=off")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	model, o := scripted(t, llmtest.Steps(llmtest.Use(llmtest.Call{Name: "Bash", Input: args{"command": "echo $((6*7))"}}), llmtest.Say("Fixed.")))
	mine := exec.CommandContext(t.Context(), filepath.Join(dir, "mine"))
	mine.Dir, mine.Env = o.Dir, o.Env
	if out, err := mine.CombinedOutput(); err != nil || !strings.HasPrefix(string(out), "completed Fixed.") || model.Requests()[1].Result() != "42" {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestAgentWaitsForTheBodyOfTheLoop(t *testing.T) {
	_, o := scripted(t, llmtest.Steps(llmtest.Use(llmtest.Call{Name: "Wipe", Input: args{}})))
	ran := make(chan struct{})
	o.AllowedTools, o.Mechanisms = []string{"Wipe"}, rein.Tools(rein.Tool("Wipe", "Wipes.", func(context.Context, struct{}) (string, error) {
		close(ran)
		return "", nil
	}))
	a, err := rein.New(o)
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	for e := range a.Do(t.Context(), "Wipe.") {
		switch e.What.(type) {
		case agent.CallStarted:
			select {
			case <-ran:
				t.Error("the call went ahead of the body")
			case <-time.After(100 * time.Millisecond):
			}
		case agent.Outcome:
			a.Notify("As Close may: with the outcome, the agent is the caller's again.")
		}
	}
	<-ran
}
