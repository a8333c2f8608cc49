//go:build linux

package main

import (
	"fmt"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"rein/llm/llmtest"
)

var teamCases = []benchCase{{"team", teamSpeedUp}}

const (
	teamTasks = 32
	teamStep  = time.Second // that the model takes for each reply
)

// teamSpeedUp gives the same independent tasks to one teammate and to eight.
// Each takes two steps, a check and a landing; the times include the lead's steps.
func teamSpeedUp(r *rig) {
	r.front.Close() // it answers one request at a time
	r.front = httptest.NewServer(r.model)
	r.env = append(r.env, "ANTHROPIC_BASE_URL="+r.front.URL)
	one, _ := r.runTeam(1)
	eight, cpu := r.runTeam(8)
	r.report("32 tasks, 1 teammate", one)
	r.report("32 tasks, 8 teammates", eight)
	r.report("CPU with 8, git and sandboxes included", cpu)
	r.report("times sooner", fmt.Sprintf("%.2f", one.Seconds()/eight.Seconds()))
}

func (r *rig) runTeam(size int) (wall, cpu time.Duration) {
	if r.err != nil {
		return 0, 0
	}
	folder := fmt.Sprint("by-", size)
	r.model.Play(teamScript(size, folder))
	cmd := exec.Command(r.binary, "team", "--print=true", "-n", fmt.Sprint(size), firstWords)
	cmd.Dir, cmd.Env = r.dir, r.env
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		r.err = fmt.Errorf("%w: %s", err, out[max(0, len(out)-1000):])
		return 0, 0
	}
	wall = time.Since(began)
	landed, _ := filepath.Glob(filepath.Join(r.dir, folder, "*")) // the pattern is valid
	r.expect(len(landed) == teamTasks, "the work of every task in the checkout")
	return wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

func teamScript(size int, folder string) llmtest.Script {
	var plan []llmtest.Call
	for i := range teamTasks {
		file := fmt.Sprintf("%s/%d.txt", folder, i)
		plan = append(plan, llmtest.Call{Name: "TaskCreate", Input: args{"subject": file, "check": "test -s " + file}})
	}
	for i := range size {
		plan = append(plan, llmtest.Call{Name: "Agent", Input: args{"name": fmt.Sprint("mate", i), "description": "writes files", "prompt": "Write the files."}})
	}
	briefing := regexp.MustCompile(`Your task is #(\d+) \S+ (\S+)`)
	return func(req *llmtest.Request) llmtest.Reply {
		time.Sleep(teamStep)
		tasks := briefing.FindAllStringSubmatch(string(req.Body), -1)
		switch {
		case req.N == 0:
			return llmtest.Use(plan...)
		case briefing.MatchString(req.Said):
			return use("Write", args{"file_path": tasks[len(tasks)-1][2], "content": "done\n"})
		case tasks != nil && len(req.Results) > 0 && !strings.Contains(req.Result(), "[completed]"):
			return use("TaskUpdate", args{"taskId": tasks[len(tasks)-1][1], "status": "completed"})
		}
		return llmtest.Say("Done.")
	}
}
