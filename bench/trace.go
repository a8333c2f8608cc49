//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"rein/llm/llmtest"
	"rein/session"
)

var traceCases = []benchCase{{"trace", longTrace}, {"usage", manySessions}}

// reading returns a script of so many steps, each of which reads some 2 KB.
func reading(r *rig, steps int) llmtest.Script {
	r.put("code.go", source(0, 50))
	taken := 0
	return func(req *llmtest.Request) llmtest.Reply {
		if strings.Contains(req.Said, "Write the summary") {
			return llmtest.Say("What was done so far.")
		}
		if taken++; taken >= steps {
			return llmtest.Say("done")
		}
		return bash("cat code.go; echo %d", taken)
	}
}

// subcommand reports the medians of five runs, and returns what one printed.
func (r *rig) subcommand(name string, args ...string) (out []byte) {
	var walls, cpus []time.Duration
	for range 5 {
		cmd, began := exec.Command(r.binary, args...), time.Now()
		cmd.Dir, cmd.Env = r.dir, r.env
		var err error
		if out, err = cmd.Output(); cmp.Or(r.err, err) != nil {
			r.err = cmp.Or(r.err, err)
			return nil
		}
		walls, cpus = append(walls, time.Since(began)), append(cpus, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	}
	r.report(name, median(walls))
	r.report(name+", CPU", median(cpus))
	return out
}

// longTrace leaves the opening of the page to scripts/interop, which has a browser.
func longTrace(r *rig) {
	r.run(reading(r, 5000), "--max-turns", "6000", "--max-budget-usd", "1000", "--settings", `{"compactAtTokens": 30000}`)
	r.expect(bytes.Contains(r.subcommand("5,000 steps: the tree", "trace"), []byte("step 5000")), "every step in the tree")
	r.report("5,000 steps: the page's size", float64(len(r.subcommand("5,000 steps: the page", "trace", "--html", "-")))/(1<<20))
}

// manySessions copies one real session of 20 steps.
func manySessions(r *rig) {
	r.run(reading(r, 20))
	logs, _ := filepath.Glob(filepath.Join(r.home, ".local/state/rein/sessions/*/*/log.jsonl")) // none is reported next
	if r.expect(len(logs) == 1, "one session"); r.err != nil {
		return
	}
	log, err := os.ReadFile(logs[0])
	r.err = err
	for i := range 4999 {
		id := session.NewID()
		r.put(fmt.Sprintf("../.local/state/rein/sessions/%d/%s/log.jsonl", i%50, id), strings.Replace(string(log), filepath.Base(filepath.Dir(logs[0])), id, 1))
	}
	r.report("5,000 sessions of 20 steps: their logs", float64(5000*len(log))/(1<<20))
	r.expect(bytes.Contains(r.subcommand("5,000 sessions: rein usage", "usage"), []byte(" 100000 ")), "every request in the total")
}
