//go:build linux

package main

import (
	"fmt"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"rein/llm/llmtest"
)

var teamCases = []benchCase{{"team", teamSpeedUp}}

const (
	teamTasks = 32
	teamStep  = time.Second // that the model takes for each reply
)

// teamSpeedUp gives the same independent tasks to one teammate and to eight.
// Each takes four steps (read, write, try, complete), a check and a landing. Four
// more steps, of the lead and for last words, are not shared out, so 6.6 is the most.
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
	cmd := exec.Command(r.binary, "team", "-p", "-n", fmt.Sprint(size), firstWords)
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
	var next sync.Map // by task: its next step
	return func(req *llmtest.Request) llmtest.Reply {
		time.Sleep(teamStep)
		tasks := briefing.FindAllStringSubmatch(string(req.Body), -1)
		if req.N == 0 {
			return llmtest.Use(plan...)
		}
		if tasks == nil {
			return llmtest.Say("Done.")
		}
		id, file := tasks[len(tasks)-1][1], tasks[len(tasks)-1][2]
		steps := []llmtest.Reply{
			use("Read", args{"file_path": "README.md"}), use("Write", args{"file_path": file, "content": "done\n"}), bash("wc %s", file),
			use("TaskUpdate", args{"taskId": id, "status": "completed"}), llmtest.Say("Done."),
		}
		step, _ := next.LoadOrStore(id, 0)
		next.Store(id, step.(int)+1)
		return steps[min(step.(int), len(steps)-1)]
	}
}
