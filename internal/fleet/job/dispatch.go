package job

import "slices"

// Dispatcher decides which of a batch's jobs start, and with how much money.
// It keeps no time and draws no lots, so a workflow can replay it.
//
// A job's whole budget is set aside when it starts, and what it did not spend
// comes back when it ends. So jobs that run at once never spend the same dollar.
type Dispatcher struct {
	plan      Plan
	followers [][]int
	unmet     []int // how many jobs each one still waits for
	ready     []int
	results   []Result
	granted   []float64
	running   int
	spent     float64
	setAside  float64
}

// NewDispatcher returns that of a plan in which nothing has started.
func NewDispatcher(p Plan) *Dispatcher {
	n := len(p.Jobs)
	d := &Dispatcher{plan: p, followers: make([][]int, n), unmet: make([]int, n), results: make([]Result, n), granted: make([]float64, n)}
	for i, e := range p.Jobs {
		for _, before := range e.After {
			d.followers[before] = append(d.followers[before], i)
		}
		if d.unmet[i] = len(e.After); d.unmet[i] == 0 {
			d.ready = append(d.ready, i)
		}
	}
	return d
}

// crumb is less than any request costs, and more than any error of rounding.
const crumb = 1e-9

// Next returns a job that is to start now, by its place in the plan.
func (d *Dispatcher) Next() (i int, t Ticket, ok bool) {
	if len(d.ready) == 0 || d.running >= d.plan.Concurrency {
		return 0, t, false
	}
	i, t = d.ready[0], d.plan.Jobs[d.ready[0]].Ticket
	free := d.plan.BudgetUSD - d.spent - d.setAside
	// While others run, more may come back. After them, a job makes do with the rest.
	if free < crumb || free < t.BudgetUSD-crumb && d.running > 0 {
		return 0, t, false
	}
	t.BudgetUSD = min(t.BudgetUSD, free)
	for _, before := range d.plan.Jobs[i].After {
		t.After = append(t.After, d.results[before].Checkpoint)
	}
	d.ready, d.granted[i] = d.ready[1:], t.BudgetUSD
	d.running, d.setAside = d.running+1, d.setAside+t.BudgetUSD
	return i, t, true
}

// Running is how many jobs have started and not ended.
func (d *Dispatcher) Running() int { return d.running }

// End takes the result of a job that [Dispatcher.Next] returned.
func (d *Dispatcher) End(i int, r Result) {
	if d.results[i] = r; r.Unsettled {
		r.USD = d.granted[i]
	}
	d.running, d.setAside, d.spent = d.running-1, d.setAside-d.granted[i], d.spent+r.USD
	if r.State != Succeeded {
		return
	}
	for _, follower := range d.followers[i] {
		if d.unmet[follower]--; d.unmet[follower] == 0 {
			d.ready = append(d.ready, follower)
		}
	}
}

// Outcome is how a batch ended.
type Outcome struct {
	Result
	Jobs []Result `json:"jobs"` // in the order of the plan
}

// Outcome closes the batch. Jobs that have not started are skipped.
func (d *Dispatcher) Outcome(cancelled bool) Outcome {
	o := Outcome{Result: Result{State: Succeeded}, Jobs: slices.Clone(d.results)}
	for i := range o.Jobs {
		r := &o.Jobs[i]
		switch {
		case r.State != "":
		case cancelled:
			r.State = Cancelled
		case d.unmet[i] > 0:
			r.State, r.Reason = Skipped, "dependency"
		default:
			r.State, r.Reason = Skipped, "batch_budget"
		}
		r.Error = "" // each job has its own, and 2,000 of them would not fit in one payload
		if o.Steps, o.USD = o.Steps+r.Steps, o.USD+r.USD; r.State != Succeeded {
			o.State = Failed
		}
	}
	if cancelled {
		o.State = Cancelled
	}
	return o
}
