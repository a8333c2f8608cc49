//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"rein"
	"rein/agent"
	"rein/llm/llmtest"
)

var crewCases = []benchCase{{"subagents", subagents}, {"wake", wake}}

// subagents holds each child's second request until all have made theirs, so
// that all are alive at once.
func subagents(r *rig) {
	const children = 100
	var calls []llmtest.Call
	for i := range children {
		r.put(fmt.Sprintf("f%d.go", i), source(i, 200))
		calls = append(calls, llmtest.Call{Name: "Agent", Input: args{"description": "read", "prompt": fmt.Sprintf("f%d.go", i), "run_in_background": false}})
	}
	var arrived sync.WaitGroup
	arrived.Add(children)
	res := r.runAtOnce(func(req *llmtest.Request) llmtest.Reply {
		switch child := strings.Contains(req.System, "You are a subagent"); {
		case !child && len(req.Results) == 0:
			return llmtest.Use(calls...)
		case !child:
			return llmtest.Say("done")
		case len(req.Results) == 0:
			file := strings.Fields(req.Said)[0]
			return llmtest.Use(llmtest.Call{Name: "Read", Input: args{"file_path": file}}, llmtest.Call{Name: "Bash", Input: args{"command": "wc -l " + file}})
		}
		arrived.Done()
		arrived.Wait()
		return llmtest.Say("FINDING")
	}, "--settings", fmt.Sprintf(`{"maxSubagents": %d}`, children))
	r.expect(strings.Count(res.last.Result(), "FINDING") == children, "a conclusion from each child")
	r.report("100 subagents at once, start to exit", res.wall)
	r.report("100 subagents at once, peak of rein", res.peakMB)
	r.report("100 subagents at once, peak with helper", res.peakMB+res.helperMB)
}

// wake times an idle agent, in this process, from a message in its inbox to the
// arrival of its request at the model.
func wake(r *rig) {
	asked := make(chan time.Time, 1)
	r.model.Play(func(*llmtest.Request) llmtest.Reply { asked <- time.Now(); return llmtest.Say("done") })
	a, err := rein.New(rein.Options{Dir: r.dir, Env: append(r.env, "ANTHROPIC_BASE_URL="+r.model.URL), Standby: true, MaxTurns: 1000})
	if r.err = err; err != nil {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan agent.Outcome)
	go func() {
		defer close(ended)
		for a.Wait(ctx) == nil {
			ended <- a.Run(ctx)
		}
	}()
	var waits []time.Duration
	for range 100 {
		time.Sleep(5 * time.Millisecond) // to be idle
		sent := time.Now()
		a.Wake("bench", "Something has happened.")
		r.expect((<-ended).Reason == agent.Completed, "a completed run")
		if r.err != nil {
			break
		}
		waits = append(waits, (<-asked).Sub(sent))
	}
	stop()
	<-ended
	if r.expect(a.Close() == nil, "a clean close"); r.err == nil {
		r.report("wake to request, median", median(waits))
		r.report("wake to request, 95th percentile", slices.Sorted(slices.Values(waits))[95])
	}
}

// descendantsMB adds up the memory of the sandbox's helpers under
// pid. What they share with it, the program, is left out.
func descendantsMB(pid int) (mb float64) {
	tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)) // none once it has gone
	for _, task := range tasks {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, task.Name()))
		for field := range strings.FieldsSeq(string(children)) {
			var child int
			_, _ = fmt.Sscan(field, &child) // always a number
			// Not by its program: until it has one of its own, any child has rein's, and all of its memory.
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", child)); string(line) == "rein-sandbox\x00" {
				mb += statusMB(child, "RssAnon:") + descendantsMB(child)
			}
		}
	}
	return mb
}
