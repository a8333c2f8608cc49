// Package job keeps what one agent has going on in the background: commands,
// and other work such as subagents. The end of each goes to the agent's inbox.
package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/crew"
	"rein/llm"
	"rein/session"
)

const (
	maxCommands = 16   // that run at once
	maxWork     = 1000 // likewise
	maxEnded    = 100  // that are remembered once the model has heard of their end
	maxNamed    = 100  // in one message
	labelSize   = 120
)

// State says how far a job has got.
type State string

// The states.
const (
	Running   State = "running"
	Completed State = "completed"
	Failed    State = "failed"
	Stopped   State = "stopped"
)

// Info describes a job.
type Info struct {
	ID      string    `json:"id"`
	Label   string    `json:"label"`             // one line, which a terminal can show
	Command bool      `json:"command,omitempty"` // or else an agent
	State   State     `json:"state"`
	Began   time.Time `json:"began"`
}

// name reads only what never changes, and so needs no lock.
func (i *Info) name() string { return fmt.Sprintf("%s (%s)", i.ID, i.Label) }

type job struct {
	agent    *agent.Agent
	command  Command // nil for other work
	progress func() string
	cancel   context.CancelFunc
	done     chan struct{}
	run      int // of the agent, in which it began

	// These are guarded by the table's lock.
	Info
	report  string
	stopper string // who or what stopped it, as in "stopped by the user"
	told    bool   // the model needs no news of its end
	warned  bool   // that it will not outlast the run
	glances int    // calls of TaskOutput that did not mean to wait
}

// Table holds one agent's jobs.
type Table struct {
	standby bool
	undo    Undo

	mu       sync.Mutex
	jobs     []*job // oldest first
	count    int    // of ids given out in this session
	run      int    // how many of the agent's runs have ended
	unlogged []*job
	open     []Info // running, as far as the log knows
	closed   bool
}

// New returns an empty table. With standby, the agent's runs may end while jobs
// go on, since somebody will be there to run it again.
func New(standby bool, undo Undo) *Table { return &Table{standby: standby, undo: undo} }

// Start is the agent's [crew.Background].
func (t *Table) Start(a *agent.Agent, w crew.Work) (string, error) { return t.add(a, w, nil) }

func (t *Table) add(a *agent.Agent, w crew.Work, c Command) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.room(c != nil); err != nil {
		return "", err
	}
	t.count++
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{agent: a, command: c, progress: w.Progress, cancel: cancel, done: make(chan struct{}), run: t.run}
	j.Info = Info{fmt.Sprintf("job-%d", t.count), clip.Inert(clip.Line(w.Label, labelSize)), c != nil, Running, time.Now()}
	t.forget()
	t.jobs, t.unlogged = append(t.jobs, j), append(t.unlogged, j)
	go func() {
		defer cancel()
		report, failed := "", true
		defer func() {
			if p := recover(); p != nil {
				report = fmt.Sprintf("It failed inside rein: %v", p)
			}
			t.end(j, report, failed)
		}()
		report, failed = w.Run(ctx)
	}()
	return j.ID, nil
}

// room says why no further job of this sort can start, if none can.
func (t *Table) room(command bool) error {
	most := maxWork
	if command {
		most = maxCommands
	}
	switch running := t.running(func(j *job) bool { return j.Command == command }); {
	case t.closed:
		return context.Canceled
	case len(running) >= most:
		return fmt.Errorf("%d such jobs are running, which is the most. Wait for one, or end one with TaskStop: %s", most, names(running))
	default:
		return nil
	}
}

// forget drops the oldest job that nobody needs, if there are many.
func (t *Table) forget() {
	over := func(j *job) bool { return j.told && j.State != Running }
	if i := slices.IndexFunc(t.jobs, over); i >= 0 && len(t.jobs)-len(t.running(all)) >= maxEnded {
		t.jobs = slices.Delete(t.jobs, i, i+1)
	}
}

// end sends the news under the lock, so that whoever sees the job ended finds
// it in the inbox. The words are chosen on delivery.
func (t *Table) end(j *job, report string, failed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	j.report, j.State = report, Completed
	if failed && j.stopper != "" {
		j.State = Stopped
	} else if failed {
		j.State = Failed
	}
	if !j.told {
		// Whoever stops a job does not want the agent to spring back to life for it.
		wakes := j.stopper == "" || !t.standby
		j.agent.Send(agent.Input{From: name, Content: []llm.Block{llm.Text(j.ID)}, Records: []*session.Record{logged.New(j.Info)}, Wakes: wakes})
	}
	close(j.done)
}

// account says how a job stands and what is new. It is for the model, which
// then needs no other news of an end.
func (t *Table) account(j *job) (agent.News, State) {
	t.mu.Lock()
	state := j.State
	news := agent.News{About: j.name(), Outcome: string(state), Text: j.report}
	if j.told = j.told || state != Running; state == Stopped {
		news.Outcome += " " + j.stopper
	}
	t.mu.Unlock()
	if state == Running && j.progress != nil {
		news.Text = j.progress()
	}
	return news, state
}

func words(n agent.News) string {
	return fmt.Sprintf("%s: %s.\n%s", n.About, n.Outcome, cmp.Or(n.Text, "(nothing new)"))
}

// List describes the jobs, oldest first. Of those that have ended, it has the latest.
func (t *Table) List() []Info {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := make([]Info, len(t.jobs))
	for i, j := range t.jobs {
		list[i] = j.Info
	}
	return list
}

// Stop ends a job for the user, without waiting for it. The model is told at its next step.
func (t *Table) Stop(id string) error {
	j, err := t.find(id)
	if err == nil {
		t.stop("by the user", func(other *job) bool { return other == j })
	}
	return err
}

// stop cancels the running jobs that pick chooses, and returns them. pick runs under the lock.
func (t *Table) stop(stopper string, pick func(*job) bool) []*job {
	t.mu.Lock()
	defer t.mu.Unlock()
	jobs := t.running(pick)
	for _, j := range jobs {
		j.stopper = cmp.Or(j.stopper, stopper)
		j.cancel()
	}
	return jobs
}

func (t *Table) find(id string) (*job, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.jobs, func(j *job) bool { return j.ID == id }); i >= 0 {
		return t.jobs[i], nil
	}
	if running := t.running(all); len(running) > 0 {
		return nil, fmt.Errorf("there is no job %q. These are running: %s", id, names(running))
	}
	return nil, fmt.Errorf("there is no job %q, and none is running", id)
}

// running is called under the lock.
func (t *Table) running(pick func(*job) bool) (jobs []*job) {
	for _, j := range t.jobs {
		if j.State == Running && pick(j) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

func all(*job) bool { return true }

func names(jobs []*job) string {
	var list []string
	for _, j := range jobs {
		list = append(list, j.name())
	}
	if len(list) > maxNamed {
		list = append(list[:maxNamed], fmt.Sprintf("and %d more", len(list)-maxNamed))
	}
	return strings.Join(list, ", ")
}
