package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"

	"rein/internal/clip"
)

// Table is the report for a terminal.
func (r *Report) Table() string {
	rows := [][]string{r.heading("task")}
	for _, task := range r.Tasks {
		row := []string{task}
		for _, s := range r.Variants {
			row = append(row, outcome(s.byTask[task], s.on(task)))
		}
		rows = append(rows, row)
	}
	rows = slices.Concat(rows, [][]string{nil}, r.figures())
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = clip.Inert(clip.Line(cell, 200))
			widths[i] = max(widths[i], displaywidth.String(row[i]))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			line += cell + strings.Repeat(" ", widths[i]-displaywidth.String(cell)+3)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	text.WriteString("\n")
	for _, line := range slices.Concat(r.legend(), r.findings(), r.unscored()) {
		text.WriteString(clip.Inert(line) + "\n")
	}
	return text.String()
}

func (r *Report) heading(first string) []string {
	row := []string{first}
	for i := range r.Variants {
		row = append(row, label(i))
	}
	if len(r.Variants) == 1 {
		row[1] = "result"
	}
	return row
}

// outcome sums up a variant's trials of one task.
func outcome(trials []*Trial, c Counts) string {
	switch t := trials[0]; {
	case len(trials) == 1 && t.Status == Failed && t.Stop != "completed" && t.Stop != "exit 0":
		return fmt.Sprintf("%s (%s)", t.Status, t.Stop)
	case len(trials) == 1 || c.Total == 0:
		return string(t.Status)
	case c.Total < len(trials):
		return fmt.Sprintf("%d/%d (%d not scored)", c.Solved, c.Total, len(trials)-c.Total)
	default:
		return fmt.Sprintf("%d/%d", c.Solved, c.Total)
	}
}

// figures returns a row for each, with a column for each variant.
func (r *Report) figures() (rows [][]string) {
	add := func(name string, cell func(*Summary) string) {
		row := []string{name}
		for _, s := range r.Variants {
			if s.Total == 0 {
				row = append(row, "-")
			} else {
				row = append(row, cell(s))
			}
		}
		rows = append(rows, row)
	}
	add("solved", func(s *Summary) string { return fmt.Sprintf("%d of %d", s.Solved, s.Total) })
	add("pass rate", func(s *Summary) string { return percent(s.PassRate.Value) })
	add("95% interval", func(s *Summary) string { return percent(s.PassRate.Low) + " to " + percent(s.PassRate.High) })
	if k := r.perTask; k > 1 {
		add(fmt.Sprint("pass@", k), func(s *Summary) string {
			if len(s.PassAtK) < k {
				return "-"
			}
			return percent(s.PassAtK[k-1])
		})
	}
	add("cost", func(s *Summary) string { return known("$%.4f", s.USD) })
	add("cost per solved", func(s *Summary) string { return known("$%.4f", s.USDPerSolved) })
	add("steps per trial", func(s *Summary) string { return known("%.1f", s.Steps) })
	add("time per trial", func(s *Summary) string { return known("%.1f s", s.Seconds) })
	return rows
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func known[T int | float64](format string, v *T) string {
	if v == nil {
		return "-"
	}
	return fmt.Sprintf(format, *v)
}

func (r *Report) legend() (lines []string) {
	for i, s := range r.Variants {
		line := label(i) + ": " + clip.Line(s.Name, 200)
		if len(r.Variants) == 1 {
			line = "Agent" + line[1:]
		}
		if !strings.Contains(s.Name, s.Model) {
			line += " (" + s.Model + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

// findings says how each variant compares with the first.
func (r *Report) findings() (lines []string) {
	for i, s := range r.Variants {
		c := s.Versus
		if c == nil {
			continue
		}
		verdict := "That may be chance."
		if d := c.Difference; c.P < 0.05 && (d.Low > 0 || d.High < 0) {
			verdict = "That is unlikely to be chance."
		}
		lines = append(lines, fmt.Sprintf("%s against A: %+.1f points (95%% interval %+.1f to %+.1f); tasks better %d, worse %d, the same %d (sign test, p = %.2g). %s",
			label(i), 100*c.Difference.Value, 100*c.Difference.Low, 100*c.Difference.High, c.Better, c.Worse, c.Same, c.P, verdict))
	}
	return lines
}

// unscored names what is not in the score, in a line for each reason.
func (r *Report) unscored() (lines []string) {
	type reason struct {
		status Status
		why    string
	}
	var reasons []reason
	names := map[reason][]string{}
	for _, t := range r.Trials {
		if t.Status.scored() || t.Status == Skipped && (t.N > 1 || t.Variant > 0) {
			continue
		}
		key, name := reason{t.Status, t.Why}, trialName(t, len(r.Variants), r.perTask)
		if t.Status == Skipped {
			name = t.Task
		}
		if names[key] = append(names[key], name); len(names[key]) == 1 {
			reasons = append(reasons, key)
		}
	}
	for _, key := range reasons {
		const most = 8
		list := names[key]
		if key.status != Skipped && len(list) > most {
			list = append(list[:most], fmt.Sprintf("and %d more", len(list)-most))
		}
		lines = append(lines, fmt.Sprintf("Not scored, %s: %s: %s", key.status, strings.Join(list, ", "), key.why))
	}
	return lines
}
