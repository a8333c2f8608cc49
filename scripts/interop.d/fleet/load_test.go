//go:build unix

package fleet

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

// TestLoad prints what one job of a batch asks of Temporal and of the store.
func TestLoad(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	store, metrics := r.useS3(), r.temporal()
	r.worker("a")
	const jobs = 4
	var events []float64
	for _, steps := range []int{2, 12} {
		r.model.Play(func(q *llmtest.Request) llmtest.Reply {
			if stepOf(q) < steps-1 {
				return bash(fmt.Sprintf("echo %d >>log.txt", stepOf(q)))
			}
			return llmtest.Say("done")
		})
		id, before := fmt.Sprint("steps", steps), r.counters(metrics)
		store.take()
		r.sh(fmt.Sprintf(`{ echo jobs:; seq -f '  - prompt: Job %%g' %d; } >batch.yaml
			rein-fleet submit --id %s --batch batch.yaml --repo %s --max-budget-usd 40; temporal workflow result -w %[2]s`, jobs, id, r.repo))
		load := store.take()
		for name, count := range r.counters(metrics) {
			load[name] = count - before[name]
		}
		for n := range jobs + 1 {
			whose, workflow := "job", fmt.Sprint(id, ".", n)
			if n == 0 {
				whose, workflow = "batch", id
			}
			var d struct{ WorkflowExecutionInfo map[string]any }
			r.must(json.Unmarshal([]byte(r.sh("temporal workflow describe -o json -w "+workflow)), &d))
			for _, name := range []string{"historyLength", "historySizeBytes", "stateTransitionCount"} {
				value, err := strconv.ParseFloat(fmt.Sprint(d.WorkflowExecutionInfo[name]), 64)
				r.must(err)
				load[whose+" "+name] += value
			}
		}
		var table strings.Builder
		for _, name := range slices.Sorted(maps.Keys(load)) {
			if load[name] > 0 {
				fmt.Fprintf(&table, "\n%10.2f  %s", load[name]/jobs, name)
			}
		}
		t.Logf("for each job of %d steps:%s", steps, &table)
		// The job, two checkpoints a step, the bundle and the diff.
		if events = append(events, load["job historyLength"]); load["PUT"] != float64(jobs*(1+2*steps+2)) || r.end(id).Steps != jobs*steps {
			t.Errorf("%g objects were stored", load["PUT"])
		}
	}
	if events[0] != events[1] {
		t.Errorf("the history grows with the steps: %v", events)
	}
}

var counter = regexp.MustCompile(`(?m)^(service_requests|persistence_requests)\{.*operation="(\w+)".*service_name="(\w+)".*\} (\S+)$`)

// counters returns the server's own counts of its callers' requests, and of its writes of a workflow's state.
func (r *rig) counters(address string) map[string]float64 {
	r.sh("sleep 1.2") // it brings them up to date once a second
	q, err := http.NewRequestWithContext(r.Context(), http.MethodGet, address, nil)
	r.must(err)
	response, err := http.DefaultClient.Do(q)
	r.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r.must(err)
	counts := map[string]float64{}
	for _, m := range counter.FindAllStringSubmatch(string(text), -1) {
		n, _ := strconv.ParseFloat(m[4], 64)
		if m[1] == "service_requests" && m[3] == "frontend" {
			counts["call "+m[2]] += n
		} else if m[1] == "persistence_requests" && (m[2] == "CreateWorkflowExecution" || m[2] == "UpdateWorkflowExecution") {
			counts["write "+m[2]] += n
		}
	}
	if len(counts) == 0 {
		r.Fatalf("there are no counts in %.2000s", text)
	}
	return counts
}
