package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rein/llm/llmtest"
)

// This file is what must hold after each act of the chaos test. It reads logs
// by docs/sessions.md, and not through package session, which is on trial.

type chaosRecord struct {
	Seq        int
	Type, From string
	Message    struct {
		Content []struct{ Input struct{ Command string } }
	}
}

// windows returns, for each agent, the marks of the commands in its log since the last epoch.
func (c *chaosRun) windows() map[string][]string {
	marks := map[string][]string{}
	for _, log := range c.logs {
		if who := chaosAgent(log); who != "" {
			marks[who] = []string{}
			for line := range strings.Lines(log[max(0, strings.LastIndex(log, `"type":"epoch"`)):]) {
				if strings.Contains(line, `"from":"model"`) {
					marks[who] = append(marks[who], chaosMark.FindAllString(line, -1)...)
				}
			}
		}
	}
	return marks
}

// checkRequest holds an agent's first request to the history in its log, and notes the results in any.
func (a *chaosAct) checkRequest(who string, r *llmtest.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, mark := range slices.Compact(a.owed[who]) {
		if !r.Has(mark) {
			a.Errorf("step lost: %s is in %s's log, and not in its request after a resume", mark, who)
		}
	}
	delete(a.owed, who)
	for _, mark := range chaosMark.FindAllString(r.Result(), -1) {
		a.reported[mark] = a.reported[mark] || strings.Contains(r.Result(), "ran "+mark+"\n")
	}
	if strings.Contains(r.Said+r.Result(), "failed inside rein") {
		a.Errorf("rein has crashed in a call: %s", r.Said+r.Result())
	}
}

// checkLogs compares the logs with what they were, with what has run and with what the model was told.
func (c *chaosRun) checkLogs() {
	if refused := c.model.Refused(); len(refused) > 0 {
		c.Errorf("invalid request: %q", refused)
	}
	mains, _ := filepath.Glob(c.path("~/.local/state/rein/sessions/*/*/log.jsonl"))
	children, _ := filepath.Glob(c.path("~/.local/state/rein/sessions/*/*/agents/*/log.jsonl"))
	for path, before := range c.logs {
		if !strings.HasPrefix(c.get(path), before) {
			c.Errorf("step lost: %s no longer starts with what it held", path)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	called, answered := map[string]bool{}, map[string]bool{}
	for _, path := range append(mains, children...) {
		log := c.get(path)
		c.logs[path] = log[:strings.LastIndexByte(log, '\n')+1]
		c.readLog(path, called, answered)
	}
	for mark, times := range c.ran {
		switch {
		case mark == chaosCheck:
		case times > 1:
			c.Errorf("command run twice: %s has run %d times", mark, times)
		case !called[mark]:
			c.Errorf("step lost: %s has run, and no log has its call", mark)
		}
	}
	for mark, reported := range c.reported {
		if reported && !answered[mark] {
			c.Errorf("step lost: the model was sent the result of %s, and no log has it", mark)
		}
	}
}

// readLog adds the marks of a log's calls and results to the two sets.
func (c *chaosRun) readLog(path string, called, answered map[string]bool) {
	for i, line := range slices.Collect(strings.Lines(c.logs[path])) {
		var r chaosRecord
		if err := json.Unmarshal([]byte(line), &r); err != nil || r.Seq != i {
			c.Errorf("step lost: line %d of %s is damaged or out of order: %.200s", i+1, path, line)
			return
		}
		for _, block := range r.Message.Content {
			command := block.Input.Command
			mark := chaosMark.FindString(command)
			if called[mark] = true; command != c.commands[mark] {
				c.Errorf("%s has a command that the model did not ask for: %q", path, command)
			}
		}
		for _, mark := range chaosMark.FindAllString(line, -1) {
			answered[mark] = answered[mark] || r.From == "tool"
		}
	}
}

// checkProofs sees that the resumed sessions could still run a command.
func (a *chaosAct) checkProofs() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, proof := range a.proofs {
		if mark := chaosMark.FindString(fmt.Sprint(proof.Input)); a.ran[mark] == 0 {
			a.Errorf("unresumable: %s was not run", mark)
		}
	}
}

// checkStores sees that what the faults have left can be read, and taken back.
func (c *chaosRun) checkStores() {
	c.rein("trace", chaosSessions["lead"]).exits(0)
	c.rein("usage").exits(0)
	if c.rein("undo", "--list").exits(0).stdout != "" {
		c.rein("undo", "--yes").exits(0)
		c.count("checkpoints undone")
	}
}

type chaosTask struct {
	ID              json.Number
	Subject, Status string
}

// parts returns the team's tasks.
func (c *chaosRun) parts() (tasks []chaosTask) {
	for line := range strings.Lines(c.rein("tasks", "--json").exits(0).stdout) {
		var task chaosTask
		if c.must(json.Unmarshal([]byte(line), &task)); task.Subject == "part" {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// reopenFailedTasks does what a user would, once there is room on the disk again.
func (c *chaosRun) reopenFailedTasks() {
	for _, task := range c.parts() {
		if task.Status == "failed" {
			c.rein("tasks", "edit", task.ID.String(), "--status", "pending").exits(0)
		}
	}
}

// checkTasks sees that all of the team's work is in the project, once.
func (c *chaosRun) checkTasks() {
	tasks := c.parts()
	if c.team && tasks == nil {
		c.Error("the team has no tasks")
	}
	for _, task := range tasks {
		line := fmt.Sprintln(task.ID)
		if task.Status != "completed" || c.get("task-"+task.ID.String()) != line || strings.Count(c.get("list"), "\n"+line) != 1 {
			c.Errorf("work lost: task %s is %s, its file holds %q, and the list %q", task.ID, task.Status, c.get("task-"+task.ID.String()), c.get("list"))
		}
		c.count("team tasks landed")
	}
}
