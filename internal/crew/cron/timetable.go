package cron

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/llm"
	"rein/session"
)

const name = "cron"

// The state of a session's jobs in its log.
type (
	creation struct {
		// Session owns the job. A fork copies the record, but not the job, which would then fire twice.
		Session string `json:"session"`
		Job     Job    `json:"job"`
	}
	move struct {
		ID   string    `json:"id"`
		Next time.Time `json:"next,omitzero"` // zero ends the job
	}
)

const (
	created session.Kind[creation] = "cron_job"
	moved   session.Kind[move]     = "cron_next"
)

// longestSleep bounds a timer, since timers stand still while the machine sleeps.
const longestSleep = time.Minute

// Options describe the session that a [Timetable] belongs to.
type Options struct {
	Config  *config.Config
	Session string // its id
	// Standby says that someone waits for the agent to be woken. Without it, no
	// session job fires.
	Standby bool
	// Halts are the endings that each later run would meet too, until the user
	// speaks. Jobs wait for that.
	Halts []agent.Reason
	// Terms returns those for a durable job that the agent makes.
	Terms func(*agent.Agent) Terms
}

// Timetable holds a session's jobs, and wakes its agent for them. It waits until
// the agent is idle, so a job neither overlaps itself nor breaks into other work.
type Timetable struct {
	Options

	mu      sync.Mutex
	jobs    []Job
	made    int          // how many there have been
	foreign []string     // ids of jobs that stayed with the session that this was forked from
	agent   *agent.Agent // nil unless jobs may fire
	timer   *time.Timer
	busy    bool // a run is under way, or about to be
	halted  bool // a run ended in one of Halts, and the user has not spoken since
	notices []string
}

// New returns a timetable, which is empty until its mechanism has observed the log.
func New(o Options) *Timetable { return &Timetable{Options: o} }

// Mechanism returns the tools and what serves them.
func (t *Timetable) Mechanism() agent.Mechanism {
	return agent.Mechanism{
		Name: name, Tools: t.tools(), Observe: t.observe, BeforeStep: t.beforeStep, Keep: t.keep,
		Close: func(*agent.Agent) error { t.Serve(nil); return nil },
	}
}

// Serve lets jobs wake a, or nobody if that is nil. A run does so too: this is
// for a resumed session that has not had one yet.
func (t *Timetable) Serve(a *agent.Agent) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.agent = a
	t.arm()
}

func (t *Timetable) beforeStep(_ context.Context, a *agent.Agent) (records []*session.Record, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.agent, t.busy = a, true
	if len(t.foreign) == 0 {
		return nil, nil
	}
	for _, id := range t.foreign {
		records = append(records, moved.New(move{ID: id}))
	}
	return append(records, agent.Note(name, "This session is a fork. These scheduled jobs stay with the original, and will not fire here: "+strings.Join(t.foreign, ", "))), nil
}

func (t *Timetable) observe(r *session.Record) {
	t.mu.Lock()
	defer t.unlock()
	if c, ok := created.Of(r); ok {
		if t.made++; c.Session == t.Session {
			t.jobs = append(t.jobs, c.Job)
		} else {
			t.foreign = append(t.foreign, c.Job.ID)
		}
	}
	if m, ok := moved.Of(r); ok {
		t.apply(m)
	}
	if r.Type == string(session.Rewound) {
		t.skipTo(r.Time)
	}
	if r.From == session.FromUser {
		t.halted = false
	}
	if stop, ok := agent.Stopped.Of(r); ok {
		t.busy, t.halted = false, slices.Contains(t.Halts, stop.Reason)
		if t.halted && t.Standby && len(t.jobs) > 0 {
			t.notices = append(t.notices, "This session's scheduled jobs wait until your next message.")
		}
		t.arm()
	}
}

func (t *Timetable) apply(m move) {
	if i := t.index(m.ID); i >= 0 {
		t.jobs[i].Next = m.Next
	}
	t.jobs = slices.DeleteFunc(t.jobs, func(j Job) bool { return j.Next.IsZero() })
	t.foreign = slices.DeleteFunc(t.foreign, func(id string) bool { return id == m.ID && m.Next.IsZero() })
}

// skipTo counts the times up to now as fired. A rewind leaves the records of
// that behind, but cannot take back what was done.
func (t *Timetable) skipTo(now time.Time) {
	for _, j := range slices.Clone(t.jobs) {
		if !j.Next.After(now) {
			next, _ := j.following(now) // one that cannot go on ends
			t.apply(move{j.ID, next})
		}
	}
}

func (t *Timetable) index(id string) int {
	return slices.IndexFunc(t.jobs, func(j Job) bool { return j.ID == id })
}

func (t *Timetable) mayFire() bool { return t.Standby && t.agent != nil && !t.busy && !t.halted }

// arm sets the timer for the first job that is due, if any can fire.
func (t *Timetable) arm() {
	if t.timer != nil {
		t.timer.Stop()
	}
	if t.mayFire() && len(t.jobs) > 0 {
		first := slices.MinFunc(t.jobs, func(a, b Job) int { return a.Next.Compare(b.Next) })
		t.timer = time.AfterFunc(min(time.Until(first.Next), longestSleep), t.fire)
	}
}

// fire sends the jobs that are due. Each one's next time is written to the log
// together with its prompt, so a crash can neither lose nor repeat it.
func (t *Timetable) fire() {
	t.mu.Lock()
	defer t.unlock()
	if !t.mayFire() {
		return
	}
	now := time.Now()
	for _, j := range slices.Clone(t.jobs) {
		if j.Next.After(now) {
			continue
		}
		text := fmt.Sprintf("Your scheduled job %s was due at %s, and it is now %s. Its prompt:\n%s", j.ID, Stamp(j.Next), Stamp(now), j.Prompt)
		next, err := j.following(now)
		if err != nil {
			text += fmt.Sprintf("\nTell the user that it will not fire again: %v", err)
		}
		m := move{j.ID, next}
		t.agent.Send(agent.Input{
			From: name, Content: []llm.Block{agent.Reminder(text)}, Records: []*session.Record{moved.New(m)}, Wakes: true,
			News: &agent.News{About: "Scheduled", Text: j.Prompt},
		})
		t.apply(m)
		t.busy, t.notices = true, append(t.notices, "Scheduled job "+j.ID+": "+clip.Line(j.Prompt, 100))
	}
	t.arm()
}

// unlock also gives the user the notices: not sooner, since a listener may block.
func (t *Timetable) unlock() {
	a, notices := t.agent, t.notices
	t.notices = nil
	t.mu.Unlock()
	if a == nil {
		return
	}
	for _, notice := range notices {
		a.Notify("%s", notice)
	}
}

func (t *Timetable) list() []Job {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.jobs)
}

func (t *Timetable) keep() string { return describe("This session's scheduled jobs:", t.list(), 100) }

// Lines describes each of the session's jobs in a line.
func (t *Timetable) Lines() (lines []string) {
	for _, j := range t.list() {
		lines = append(lines, j.line(100))
	}
	return lines
}
