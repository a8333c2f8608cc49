//go:build unix

package fleet

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"rein/llm/llmtest"
)

func TestHundredJobsOutliveAKilledAndAPausedWorker(t *testing.T) { chaos(newRig(t), 100) }

// REIN_FLEET_S3_JOBS=100 runs the whole hundred here too.
func TestTheSameWithS3(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.useS3()
	jobs, _ := strconv.Atoi(os.Getenv("REIN_FLEET_S3_JOBS"))
	chaos(r, cmp.Or(jobs, 18))
}

var jobNumber = regexp.MustCompile(`This is job (\d+)\.`)

// havoc is the model. Each job appends two lines to a file, which shows any step
// that is lost or done twice.
type havoc struct {
	jobs    int
	workers map[string]*process
	// released is closed once the paused worker has woken up, and put down its job.
	released chan struct{}
	release  func()

	mu             sync.Mutex
	killed, paused string              // the jobs that they were asking about
	asked          map[string][]string // job → its requests, as worker:step
}

func (h *havoc) reply(q *llmtest.Request) llmtest.Reply {
	job, worker, step := string(jobNumber.FindSubmatch(q.Body)[1]), workerOf(q), stepOf(q)
	h.mu.Lock()
	h.asked[job] = append(h.asked[job], fmt.Sprint(worker, ":", step))
	started, paused := len(h.asked), h.paused
	switch {
	case worker == "a" && step == 1 && h.killed == "" && started >= h.jobs/5:
		h.killed = job
		_ = h.workers["a"].Kill() // the test fails if it lives
	case worker == "b" && step == 1 && h.paused == "" && h.killed != "" && started >= h.jobs/3 && job != h.killed:
		h.paused = job
		_ = h.workers["b"].Signal(syscall.SIGSTOP)
		h.mu.Unlock()
		return bash("echo stale >>log.txt") // it finds this when it wakes
	}
	h.mu.Unlock()
	if job == paused && worker == "c" && step == 2 { // the successor has saved a step of its own, and is not done
		h.release()
		<-h.released
	}
	if step < 2 {
		return bash(fmt.Sprintf("echo %s.%d >>log.txt", job, step))
	}
	return llmtest.Say("done")
}

func chaos(r *rig, jobs int) {
	r.temporal()
	h := &havoc{jobs: jobs, workers: map[string]*process{}, released: make(chan struct{}), asked: map[string][]string{}}
	for _, name := range []string{"a", "b", "c"} {
		h.workers[name] = r.worker(name, "--slots", "3", "--heartbeat", "2s")
	}
	h.release = sync.OnceFunc(func() {
		defer close(h.released)
		_ = h.workers["b"].Signal(syscall.SIGCONT)
		if _, err := r.try(fmt.Sprintf(`until grep -qE 'given up|put down' <(grep -F 'job=all.%s ' %s); do sleep 0.1; done`, h.paused, h.workers["b"].log)); err != nil {
			r.Error(err)
		}
	})
	r.model.Play(h.reply)
	batch := fmt.Sprintf("concurrency: 12\nmax_budget_usd: 100\ndefaults: {repo: %q, lost_after: 6s}\njobs:\n", r.repo)
	for n := range jobs {
		batch += fmt.Sprintf("  - prompt: This is job %d.\n", n+1)
	}
	r.must(os.WriteFile(filepath.Join(r.top, "batch.yaml"), []byte(batch), 0o600))
	r.sh("rein-fleet submit --id all --batch batch.yaml")
	s := r.end("all")
	r.sh("rein-fleet fetch all")
	if s.State != "succeeded" || len(s.Jobs) != jobs || h.killed == "" || h.paused == "" {
		r.Fatalf("got %+v, with %q killed and %q paused", s, h.killed, h.paused)
	}
	<-h.released
	<-h.workers["a"].ended

	moved, requests := 0, 0
	for i, job := range s.Jobs {
		n := fmt.Sprint(i + 1)
		diff, err := os.ReadFile(filepath.Join(r.top, "rein-results", job.ID, "changes.diff"))
		if _, hunk, _ := strings.Cut(string(diff), "@@\n"); err != nil || hunk != fmt.Sprintf(" start\n+%s.0\n+%[1]s.1\n", n) {
			r.Errorf("%s has the diff %q, %v", job.ID, diff, err)
		}
		// The checkpoint's name says which attempt ended the job. Each before it may have had a
		// request under way, and one more if it woke up.
		attempts, _ := strconv.Atoi(filepath.Base(job.Checkpoint)[7:10])
		if moved, requests = moved+min(attempts-1, 1), requests+len(h.asked[n]); len(h.asked[n]) > 3+2*(attempts-1) || n == h.killed && h.asked[n][2][1:] != ":1" {
			r.Errorf("%s took %d attempts, and asked %v", job.ID, attempts, h.asked[n])
		}
	}
	r.has(strings.Join(h.asked[h.paused], " "), "b:1 ", "c:1 ", "c:2")
	// One run for each id, and one end for each run.
	r.has(r.sh(`temporal workflow count --query "WorkflowType = 'rein.job' GROUP BY ExecutionStatus"`), fmt.Sprintf("Total: %d\n", jobs))
	history := r.sh("temporal workflow show -o json -w all; temporal workflow show -o json -w all." + h.paused)
	if ends := strings.Count(history, `"EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_COMPLETED"`); ends != jobs || strings.Count(history, `"EVENT_TYPE_ACTIVITY_TASK_COMPLETED"`) != 1 {
		r.Errorf("the batch saw %d ends", ends)
	}
	r.Logf("%d jobs, %d of them moved; %d requests where %d are needed; killed in %v, paused in %v", jobs, moved, requests, 3*jobs, h.asked[h.killed], h.asked[h.paused])
}
