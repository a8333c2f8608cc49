package main

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"rein/llm/llmtest"
)

// teamPlay is a model for a whole team. Each agent's requests are kept by its name.
type teamPlay struct {
	*trial
	mu    sync.Mutex
	heard map[string][]*llmtest.Request
}

// teamTurn is a request, with who makes it.
type teamTurn struct {
	*llmtest.Request
	who  string
	step int // counts that agent's requests from 0
	task int // the last that it was given
}

var (
	teamName = regexp.MustCompile(`Your name is ([a-z0-9]+)\.`)
	teamTask = regexp.MustCompile(`Your task is #(\d+)`)
)

// newTeamTrial starts in a repository with one commit.
func newTeamTrial(t *testing.T) *teamPlay {
	p := &teamPlay{trial: newTrial(t)}
	p.sh("git init -q; echo start > list; git add -A; git commit -qm start")
	return p
}

func (p *teamPlay) cast(script func(teamTurn) llmtest.Reply) {
	p.mu.Lock()
	p.heard = map[string][]*llmtest.Request{}
	p.mu.Unlock()
	p.model.Play(func(r *llmtest.Request) llmtest.Reply {
		turn := teamTurn{Request: r, who: "lead"}
		if name := teamName.FindSubmatch(r.Body); name != nil {
			turn.who = string(name[1])
		}
		for _, id := range teamTask.FindAllSubmatch(r.Body, -1) {
			turn.task, _ = strconv.Atoi(string(id[1]))
		}
		p.mu.Lock()
		turn.step, p.heard[turn.who] = len(p.heard[turn.who]), append(p.heard[turn.who], r)
		p.mu.Unlock()
		return script(turn)
	})
}

// all returns everything new that an agent was sent, in order.
func (p *teamPlay) all(who string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var text strings.Builder
	for _, r := range p.heard[who] {
		text.WriteString(r.Result() + "\n" + r.Said + "\n")
	}
	return text.String()
}

func (p *teamPlay) team(flags ...string) *process {
	return p.start(append([]string{"team", "-p", "Reach the goal."}, flags...)...)
}

// briefed reports whether the request starts, or takes up again, the work on a task.
func (t teamTurn) briefed() bool { return strings.Contains(t.Said, "Your task is #") }

func (t teamTurn) hears(text string) bool { return strings.Contains(t.Said+t.Result(), text) }

func (t teamTurn) done() llmtest.Call {
	id := strconv.Itoa(t.task)
	return call("TaskUpdate", args{"taskId": id, "status": "completed", "result": "result of " + id})
}

func teamHire(name string) llmtest.Call {
	return call("Agent", args{"name": name, "description": "helper " + name, "prompt": "Work for the goal."})
}

func teamSend(to, message string) llmtest.Call {
	return call("SendMessage", args{"to": to, "message": message})
}

func teamAsk(to, kind string) llmtest.Call {
	return call("SendMessage", args{"to": to, "type": kind, "message": "Please."})
}

func teamAnswer(to, id string, approve bool) llmtest.Call {
	return call("SendMessage", args{"to": to, "type": "response", "request_id": id, "approve": approve, "message": "My reason for " + id + "."})
}

// teamOf is a lead that makes the calls in its first reply and then only waits,
// with teammates that do as mate says or, if it returns no calls, end their turn.
func teamOf(first []llmtest.Call, mate func(teamTurn) []llmtest.Call) func(teamTurn) llmtest.Reply {
	return func(t teamTurn) llmtest.Reply {
		var calls []llmtest.Call
		if t.who != "lead" {
			calls = mate(t)
		} else if t.step == 0 {
			calls = first
		}
		if calls == nil {
			return llmtest.Say("Words of " + t.who + ".")
		}
		return llmtest.Use(calls...)
	}
}

func teamCalls(calls ...llmtest.Call) []llmtest.Call { return calls }

// teamDoes is a teammate that runs a command for each task, and completes it.
func teamDoes(command string) func(teamTurn) []llmtest.Call {
	return func(t teamTurn) []llmtest.Call {
		if !t.briefed() {
			return nil
		}
		return teamCalls(bash(strings.ReplaceAll(command, "ID", strconv.Itoa(t.task))), t.done())
	}
}
