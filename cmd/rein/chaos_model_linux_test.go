package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"rein/llm/llmtest"
)

// This file is what the model does in the chaos test. It never asks for the same command twice.

const (
	chaosDone  = "All is done."
	chaosCheck = "check" // what a task's check writes to the pipe
	chaosNudge = "Finish your task."
)

var (
	chaosTagged = regexp.MustCompile(`\[agent (\w+)\]`)
	chaosMark   = regexp.MustCompile(`mark-\d+-`)
)

// chaosTag is in each agent's prompt, and so the first of its kind in a request or a log.
func chaosTag(who string) string { return "[agent " + who + "]" }

func chaosAgent(text string) string {
	if tag := chaosTagged.FindStringSubmatch(text); tag != nil {
		return tag[1]
	}
	return ""
}

func (c *chaosRun) reply(r *llmtest.Request) llmtest.Reply {
	var a *chaosAct
	var step, tries int
	who, fault := chaosAgent(string(r.Body)), r.Header.Get(chaosFaultHeader)
	compacts := strings.Contains(r.Said, "about to leave your window")
	c.with(func() {
		a = c.act
		if step, tries = a.steps[who], a.requests[who]; (fault == "" || fault == faultStall) && !compacts {
			a.steps[who]++
		}
	})
	a.checkRequest(who, r)
	a.noteFullDisk(r.Said + r.Result())
	dice := a.diceFor("model", who, tries)
	if refusal, ok := chaosRefusal(fault, r, dice); ok {
		return refusal
	}
	reply := llmtest.Reply{Thinking: pick(dice, "", "Let me see."), Text: pick(dice, "", "On with it."), Deltas: 3}
	switch {
	case compacts:
		a.count("compactions")
		a.happens(atCompaction)
	case who == "ann" || who == "bob":
		reply.Calls = a.asTeammate(r, step)
	case who == "lead" && a.team && step == 0:
		reply.Calls = a.asLead(r)
	case who == "lead" && a.delegates:
	case step < 1+a.diceFor("steps", who).IntN(3):
		for range 1 + dice.IntN(3) {
			reply.Calls = append(reply.Calls, a.anyCall(who, dice))
		}
	}
	if _, main := chaosSessions[who]; main && a.last.Load() && step == 0 && !compacts && (who != "lead" || !a.delegates) {
		proof := a.marked("true", false)
		a.with(func() { a.proofs = append(a.proofs, proof) })
		reply.Calls = append(reply.Calls, proof)
	}
	if reply.Calls == nil {
		if reply.Text = chaosDone; who == "lead" && !compacts {
			a.happens(atLastWords)
		}
	}
	if fault == faultEvent {
		reply.Fault = llmtest.ErrorEvent
	}
	return reply
}

// marked returns a call of Bash that first writes a new mark to the pipe. MARK in script stands for that.
func (c *chaosRun) marked(script string, background bool) llmtest.Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	mark := fmt.Sprintf("mark-%d-", len(c.commands))
	c.commands[mark] = strings.ReplaceAll("echo MARK >> "+c.path("~/marks/pipe")+" && echo ran MARK; "+script, "MARK", mark)
	return call("Bash", args{"command": c.commands[mark], "run_in_background": background})
}

func (a *chaosAct) anyCall(who string, dice *rand.Rand) llmtest.Call {
	name := fmt.Sprint(who, "-", dice.IntN(1e6))
	_, main := chaosSessions[who]
	switch roll := dice.IntN(20); {
	case roll < 3 && main:
		in := args{"description": "errand", "prompt": chaosTag(fmt.Sprint("child", dice.IntN(1e6))) + " Help.", "run_in_background": chance(dice, 50)}
		if chance(dice, 30) {
			in["isolation"] = "worktree"
		}
		a.count("subagents asked for")
		return call("Agent", in)
	case roll < 5:
		a.count("background commands asked for")
		return a.marked(pick(dice, "sleep 600", "sleep 0.02; echo late > late-"+name), true)
	case roll < 6:
		return call(pick(dice, "TaskOutput", "TaskStop"), args{"task_id": "job-1", "timeout": 20})
	case roll < 8:
		return call("Write", args{"file_path": "file-" + name, "content": strings.Repeat("line\n", dice.IntN(2000))})
	case roll < 9:
		return call("Read", args{"file_path": "list"})
	case roll < 10 && (!a.team || who == "neighbour"):
		return taskCreate("note", nil)
	default:
		return a.marked(pick(dice, "echo made > made-"+name, "sleep 0.05; echo slow > slow-"+name, "sleep 0.05", "seq 20000",
			"sleep 600 & setsid sleep 600 &", "mkdir -p sub; seq 9000 > sub/big", "false"), false)
	}
}

// asLead makes the team, or what is still missing of it.
func (a *chaosAct) asLead(r *llmtest.Request) (calls []llmtest.Call) {
	if !r.Has("Created #") {
		part := taskCreate("part", args{"check": "echo " + chaosCheck + " >> " + a.path("~/marks/pipe")})
		calls = append(calls, part, part)
	}
	for _, name := range []string{"ann", "bob"} {
		if !r.Has("Hired " + name) {
			calls = append(calls, call("Agent", args{"name": name, "description": "helper", "prompt": chaosTag(name) + " Take tasks."}))
		}
	}
	if a.last.Load() && a.disk != "" { // they may have given up
		calls = append(calls, teamSend("*", chaosNudge))
	}
	return calls
}

// asTeammate does its task until that is complete. All tasks add to one file, so their work conflicts.
func (a *chaosAct) asTeammate(r *llmtest.Request, step int) []llmtest.Call {
	tasks := teamTask.FindAllSubmatch(r.Body, -1)
	if tasks == nil || step > 20 {
		return nil
	}
	id, turn := string(tasks[len(tasks)-1][1]), teamTurn{Request: r}
	switch {
	case strings.Contains(r.Result(), "did task "+id):
		return teamCalls(taskStatus(id, "completed"))
	case slices.ContainsFunc([]string{"Your task is #", "is not complete", "still in progress", "have not landed", chaosNudge}, turn.hears):
		if turn.hears("Markers are at") {
			a.count("merge conflicts")
		}
		const work = `echo ID > task-ID && sed -i '/^[<=>]/d' list && { grep -qx ID list || echo ID >> list; } && echo did task ID`
		return teamCalls(a.marked(strings.ReplaceAll(work, "ID", id), false))
	}
	return nil
}
