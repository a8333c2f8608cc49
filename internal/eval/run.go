package eval

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
)

// Plan is a run: each variant tries each task so many times.
type Plan struct {
	Suite    string // names the tasks' folder, for people and for Resume
	Tasks    []*Task
	Variants []Variant // the others are compared with the first
	Trials   int
	Parallel int
	Limits   Limits  // over the tasks' own
	Budget   float64 // in dollars, for all trials together
	// Resume goes on with the newest run that had the same suite, variants and limits.
	Resume bool
	// Progress hears of the start, with no trial, and then of each trial that ends.
	Progress func(ended *Trial, p Progress)
}

// Progress is how far a run has come.
type Progress struct {
	Done, Solved, Total int
	Spent               float64
}

// mostBroken is how often in a row an agent may break before it is given up.
// The cause is then a key or a server, and each further trial would wait for it in vain.
const mostBroken = 3

// runner hands out the trials of a plan. It belongs to one goroutine.
type runner struct {
	Plan
	journal  *journal
	progress Progress
	reserved float64     // what the running trials may yet spend
	broken   map[int]int // variant → how many in a row
}

// Run makes the plan's trials. However it is stopped, the report has them all,
// and a later run can resume it.
func (l *Lab) Run(ctx context.Context, p Plan) (*Report, error) {
	journal, err := l.openJournal(p)
	if err != nil {
		return nil, err
	}
	defer journal.close()
	r := &runner{Plan: p, journal: journal, broken: map[int]int{}}
	trials, queue := r.layOut(l)
	p.Progress(nil, r.progress)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan job)
	for running := 0; len(queue) > 0 || running > 0; {
		if len(queue) > 0 && running < p.Parallel {
			j := queue[0]
			left := p.Budget - r.progress.Spent - r.reserved
			if why := r.refusal(ctx, j); why != "" {
				j.Why, j.Folder, queue = why, "", queue[1:]
				continue
			}
			// A trial waits for its whole limit, unless nobody is left to hand any back.
			if left >= j.limits.USD || running == 0 {
				j.short, j.limits.USD = left < j.limits.USD, min(left, j.limits.USD)
				r.reserved, running, queue = r.reserved+j.limits.USD, running+1, queue[1:]
				go func() { l.trial(ctx, j); ended <- j }()
				continue
			}
		}
		j := <-ended
		if running--; running == 0 {
			r.reserved = j.limits.USD // so that no rounding error is left over
		}
		if err = cmp.Or(err, r.settle(j)); err != nil {
			stop()
		}
	}
	return newReport(p, journal.dir, trials, r.progress.Spent), err
}

// layOut returns all trials, and the jobs for those that are still to be made.
// Variants take turns, so that a run which is cut short still has pairs.
func (r *runner) layOut(l *Lab) (trials []*Trial, queue []job) {
	type key struct {
		task, digest string
		variant, n   int
	}
	past := map[key]*Trial{}
	for _, t := range r.journal.past {
		past[key{t.Task, t.Digest, t.Variant, t.N}] = t
		r.progress.Spent += t.Charged
	}
	for n := 1; n <= r.Trials; n++ {
		for _, task := range r.Tasks {
			lacking := l.Lacks(task)
			for v, variant := range r.Variants {
				t := &Trial{Task: task.Name, Variant: v, N: n, Status: Unfinished, Digest: task.digest}
				switch old := past[key{t.Task, t.Digest, v, n}]; {
				case old != nil && old.Status.scored():
					t = old
					r.progress.Total++
					r.count(t)
				case lacking != "":
					t.Status, t.Why = Skipped, "needs "+lacking
				default:
					t.Folder = filepath.Join(r.journal.dir, label(v), t.Task, strconv.Itoa(n))
					r.progress.Total++
					queue = append(queue, job{Trial: t, task: task, variant: variant, limits: r.Limits.Or(task.Limits).Or(DefaultLimits)})
				}
				trials = append(trials, t)
			}
		}
	}
	return trials, queue
}

// refusal says why a job is not to be started at all, or is empty.
func (r *runner) refusal(ctx context.Context, j job) string {
	switch {
	case ctx.Err() != nil:
		return "interrupted"
	case r.progress.Spent >= r.Budget:
		return errShort.Error()
	case r.broken[j.Variant] >= mostBroken:
		return fmt.Sprintf("the agent broke %d times in a row", mostBroken)
	default:
		return ""
	}
}

func (r *runner) settle(j job) error {
	r.reserved, r.progress.Spent = r.reserved-j.limits.USD, r.progress.Spent+j.Charged
	if j.Status.scored() {
		r.broken[j.Variant] = 0
	} else if j.agentBroke {
		r.broken[j.Variant]++
	}
	err := r.journal.append(j.Trial)
	r.count(j.Trial)
	r.Progress(j.Trial, r.progress)
	return err
}

func (r *runner) count(t *Trial) {
	if r.progress.Done++; t.Status == Solved {
		r.progress.Solved++
	}
}

// MaxVariants is how many variants a plan may have: each is known by a letter.
const MaxVariants = 26

func label(variant int) string { return string(rune('A' + variant)) }

// Name tells a trial from the others of a plan.
func (p Plan) Name(t *Trial) string { return trialName(t, len(p.Variants), p.Trials) }

func trialName(t *Trial, variants, trials int) string {
	name := t.Task
	if variants > 1 {
		name = label(t.Variant) + " " + name
	}
	if trials > 1 {
		name += fmt.Sprint(" #", t.N)
	}
	return name
}
