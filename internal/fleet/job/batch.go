package job

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"rein/internal/guard/limit"
)

const (
	// MaxJobs keeps a batch's history well within Temporal's limits, and so does maxLinks.
	MaxJobs  = 2000
	maxLinks = 20_000
	// DefaultConcurrency is how many of a batch's jobs run at once.
	DefaultConcurrency = 10
)

// Batch is many jobs, as a person writes them.
type Batch struct {
	Version      int      `yaml:"version"`
	Concurrency  int      `yaml:"concurrency"`
	MaxBudgetUSD float64  `yaml:"max_budget_usd"`
	Defaults     Spec     `yaml:"defaults"`
	Jobs         []Member `yaml:"jobs"`
}

// Member is a job in a [Batch].
type Member struct {
	Name  string   `yaml:"name"`
	After []string `yaml:"after"`
	Spec  `yaml:",inline"`
}

// ParseBatch reads YAML, and so JSON. An unknown key is an error: it may be a
// limit that is misspelt.
func ParseBatch(text string) (b Batch, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&b); err != nil && !errors.Is(err, io.EOF) {
		return b, err
	}
	if err := decoder.Decode(new(any)); !errors.Is(err, io.EOF) {
		return b, errors.New("there is more after the batch: a file holds one YAML document")
	}
	return b, CheckVersion("the batch", cmp.Or(b.Version, Version))
}

// Settle fills in the defaults, and returns what is wrong with the batch.
func (b *Batch) Settle() error {
	b.Concurrency = cmp.Or(b.Concurrency, DefaultConcurrency)
	switch {
	case len(b.Jobs) == 0 || len(b.Jobs) > MaxJobs:
		return fmt.Errorf("the batch has %d jobs: it must have from 1 to %d", len(b.Jobs), MaxJobs)
	case b.Concurrency < 1:
		return fmt.Errorf("the concurrency is %d: it must be 1 or more", b.Concurrency)
	case b.MaxBudgetUSD == 0 || !isAmount(b.MaxBudgetUSD):
		return errors.New("a batch needs a budget of more than 0 for all its jobs together: give max_budget_usd, or --max-budget-usd")
	}
	share := min(limit.DefaultUSD, b.MaxBudgetUSD/float64(min(b.Concurrency, len(b.Jobs))))
	for i := range b.Jobs {
		m := &b.Jobs[i]
		m.Name, m.Spec = cmp.Or(m.Name, fmt.Sprint(i+1)), m.Or(b.Defaults).Or(Spec{MaxBudgetUSD: share})
		if err := cmp.Or(CheckName(m.Name), m.Check()); err != nil {
			return fmt.Errorf("job %d: %w", i+1, err)
		}
	}
	b.Defaults = Spec{}
	_, err := b.Plan()
	return err
}

// Plan is what Temporal knows of a batch.
type Plan struct {
	Version     int     `json:"version"`
	Concurrency int     `json:"concurrency"`
	BudgetUSD   float64 `json:"budget_usd"`
	Jobs        []Entry `json:"jobs"`
}

// Entry is a job in a [Plan].
type Entry struct {
	Name   string `json:"name"`
	After  []int  `json:"after,omitempty"` // places in the plan
	Ticket Ticket `json:"ticket"`
}

// Plan returns the batch's graph, with the tickets left empty.
func (b *Batch) Plan() (Plan, error) {
	p := Plan{Version: Version, Concurrency: b.Concurrency, BudgetUSD: b.MaxBudgetUSD, Jobs: make([]Entry, len(b.Jobs))}
	places, links := map[string]int{}, 0
	for i, m := range b.Jobs {
		if _, taken := places[strings.ToLower(m.Name)]; taken { // names become files and branches
			return p, fmt.Errorf("two jobs are named %s: give each a name of its own", m.Name)
		}
		places[strings.ToLower(m.Name)], p.Jobs[i].Name = i, m.Name
		if links += len(m.After); links > maxLinks {
			return p, fmt.Errorf("the batch has more than %d dependencies: split it", maxLinks)
		}
	}
	for i, m := range b.Jobs {
		for _, name := range m.After {
			before, ok := places[strings.ToLower(name)]
			if !ok {
				return p, fmt.Errorf("job %s comes after %q, and the batch has no job of that name", m.Name, name)
			}
			if !slices.Contains(p.Jobs[i].After, before) {
				p.Jobs[i].After = append(p.Jobs[i].After, before)
			}
		}
	}
	return p, p.checkCircles()
}

// checkCircles plays the plan through with jobs that succeed and cost nothing.
func (p Plan) checkCircles() error {
	p.BudgetUSD = 1
	d := NewDispatcher(p)
	for i, _, ok := d.Next(); ok; i, _, ok = d.Next() {
		d.End(i, Result{State: Succeeded})
	}
	var stuck []string
	for i, e := range p.Jobs {
		if d.results[i].State == "" {
			stuck = append(stuck, e.Name)
		}
	}
	if len(stuck) > 0 {
		return fmt.Errorf("these jobs could never start, since after goes in a circle: %s", strings.Join(stuck[:min(len(stuck), 10)], ", "))
	}
	return nil
}
