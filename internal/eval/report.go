package eval

import (
	"cmp"
	"slices"
)

// Report is what came of a run. It is also the form of its JSON.
type Report struct {
	Version int    `json:"version"`
	Suite   string `json:"suite"`
	Folder  string `json:"folder"`
	Counts
	Charged  float64    `json:"charged_usd"` // to the budget, also by trials that were made again
	Variants []*Summary `json:"variants"`
	Tasks    []string   `json:"tasks"`
	Trials   []*Trial   `json:"trials"`

	perTask int // trials
}

// Counts are numbers of trials. Total has only those that were solved or failed.
type Counts struct {
	Solved     int `json:"solved"`
	Total      int `json:"total"`
	Broken     int `json:"broken"`
	Skipped    int `json:"skipped"`
	Unfinished int `json:"unfinished"`
}

func (c *Counts) add(s Status) {
	switch s {
	case Solved:
		c.Solved, c.Total = c.Solved+1, c.Total+1
	case Failed:
		c.Total++
	case Broken:
		c.Broken++
	case Skipped:
		c.Skipped++
	case Unfinished:
		c.Unfinished++
	}
}

func (c Counts) share() float64 { return float64(c.Solved) / float64(c.Total) }

// Summary is one variant's score. Its figures are of the trials in Total, and
// are nil where there are none or a part is unknown.
type Summary struct {
	Name  string `json:"name"`
	Model string `json:"model,omitempty"`
	Counts
	PassRate *Estimate `json:"pass_rate"` // each task weighs the same
	// PassAtK starts at k = 1, and ends at the fewest trials that a task has.
	PassAtK      []float64   `json:"pass_at_k"`
	USD          *float64    `json:"usd"`
	USDPerSolved *float64    `json:"usd_per_solved"`
	Steps        *float64    `json:"mean_steps"`
	Seconds      *float64    `json:"mean_seconds"`
	Versus       *Comparison `json:"versus_first,omitempty"`

	byTask map[string][]*Trial
}

// Comparison is of a variant with the first, on the tasks that both have a score for.
type Comparison struct {
	Difference Estimate `json:"difference"`
	Better     int      `json:"better"`
	Worse      int      `json:"worse"`
	Same       int      `json:"same"`
	P          float64  `json:"p"` // of the sign test
}

func newReport(p Plan, folder string, trials []*Trial, charged float64) *Report {
	r := &Report{Version: formatVersion, Suite: p.Suite, Folder: folder, Charged: charged, Trials: trials, perTask: p.Trials}
	for _, task := range p.Tasks {
		r.Tasks = append(r.Tasks, task.Name)
	}
	for _, v := range p.Variants {
		r.Variants = append(r.Variants, &Summary{Name: v.Name, PassAtK: []float64{}, byTask: map[string][]*Trial{}})
	}
	for _, t := range trials {
		s := r.Variants[t.Variant]
		s.byTask[t.Task], s.Model = append(s.byTask[t.Task], t), cmp.Or(s.Model, t.Model)
		s.add(t.Status)
		r.add(t.Status)
	}
	for i, s := range r.Variants {
		if s.Total == 0 {
			continue
		}
		s.rate(r.Tasks)
		s.measure(slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return t.Variant != i || !t.Status.scored() }))
		if i > 0 {
			s.Versus = compare(r.Variants[0], s, r.Tasks)
		}
	}
	return r
}

func (s *Summary) on(task string) (c Counts) {
	for _, t := range s.byTask[task] {
		c.add(t.Status)
	}
	return c
}

func (s *Summary) rate(tasks []string) {
	var scores []Counts
	var shares []float64
	fewest := s.Total
	for _, task := range tasks {
		if c := s.on(task); c.Total > 0 {
			scores, shares, fewest = append(scores, c), append(shares, c.share()), min(fewest, c.Total)
		}
	}
	s.PassRate = new(passRate(shares))
	for k := 1; k <= fewest; k++ {
		sum := 0.0
		for _, c := range scores {
			sum += passAtK(c.Total, c.Solved, k)
		}
		s.PassAtK = append(s.PassAtK, sum/float64(len(scores)))
	}
}

func (s *Summary) measure(scored []*Trial) {
	s.USD, s.Steps, s.Seconds = new(0.0), new(0.0), new(0.0)
	for _, t := range scored {
		*s.Seconds += t.Seconds / float64(s.Total)
		if t.USD == nil || s.USD == nil {
			s.USD = nil
		} else {
			*s.USD += *t.USD
		}
		if t.Steps == nil || s.Steps == nil {
			s.Steps = nil
		} else {
			*s.Steps += float64(*t.Steps)
		}
	}
	if s.Steps != nil {
		*s.Steps /= float64(s.Total)
	}
	if s.USD != nil && s.Solved > 0 {
		s.USDPerSolved = new(*s.USD / float64(s.Solved))
	}
}

// compare returns nil if the two have no task in common.
func compare(first, other *Summary, tasks []string) *Comparison {
	var differences []float64
	c := new(Comparison)
	for _, task := range tasks {
		a, b := first.on(task), other.on(task)
		if a.Total == 0 || b.Total == 0 {
			continue
		}
		d := b.share() - a.share()
		switch differences = append(differences, d); {
		case d > 0:
			c.Better++
		case d < 0:
			c.Worse++
		default:
			c.Same++
		}
	}
	if len(differences) == 0 {
		return nil
	}
	c.Difference, c.P = pairedDifference(differences), signTest(c.Better, c.Worse)
	return c
}
