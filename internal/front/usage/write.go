package usage

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clipperhouse/displaywidth"

	"rein/internal/clip"
	"rein/internal/jsonx"
	"rein/internal/telemetry/ledger"
)

// Empty reports whether no request was counted.
func (r *Report) Empty() bool { return len(r.rows) == 0 }

// WriteTable writes the report for people.
func (r *Report) WriteTable(w io.Writer) error {
	lines := [][]string{slices.Clone(r.by)}
	bySession := slices.Contains(r.by, "session")
	if bySession {
		lines[0] = append(lines[0], "began", "folder")
	}
	labels := len(lines[0])
	lines[0] = append(lines[0], "sessions", "requests", "in", "cached", "out", "cost", "saved")
	for _, row := range r.rows {
		var line []string
		for i, by := range r.by {
			if line = append(line, row.group[i]); by == "session" {
				line[i] = clip.Head(line[i], 8) // enough for rein trace and --resume
			}
		}
		if bySession {
			line = append(line, row.last.Time.Local().Format("2006-01-02 15:04"), filepath.Base(row.last.Dir))
		}
		lines = append(lines, append(line, row.figures()...))
	}
	total := make([]string, labels)
	total[0] = "total"
	out := bufio.NewWriter(w)
	writeColumns(out, append(lines, append(total, r.total.figures()...)), labels)
	if n := r.total.Cost.Unknown; n > 0 {
		fmt.Fprintf(out, "\nRequests of unknown price: %d. The models setting takes a price for those to come.\n", n)
	}
	return out.Flush()
}

func (r *row) figures() []string {
	return []string{
		strconv.Itoa(r.sessions), strconv.Itoa(r.Requests), ledger.Tokens(r.Prompt()), r.Cached(), ledger.Tokens(r.Output), r.Cost.String(), r.Saved.String(),
	}
}

// writeColumns aligns the first so many to the left, and the rest to the right.
func writeColumns(w io.Writer, lines [][]string, left int) {
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i := range line {
			line[i] = clip.Inert(clip.Line(line[i], 500))
			widths[i] = max(widths[i], displaywidth.String(line[i]))
		}
	}
	for _, line := range lines {
		for i, cell := range line {
			if padding := strings.Repeat(" ", widths[i]-displaywidth.String(cell)); i < left {
				line[i] = cell + padding
			} else {
				line[i] = padding + cell
			}
		}
		fmt.Fprintln(w, strings.Join(line, "  "))
	}
}

// WriteJSON writes the report as one object. docs/usage.md describes it.
func (r *Report) WriteJSON(w io.Writer) error {
	rows := make([]map[string]any, len(r.rows))
	for i, row := range r.rows {
		rows[i] = row.members()
		for j, by := range r.by {
			if rows[i][by] = row.group[j]; by == "session" {
				rows[i]["began"], rows[i]["cwd"] = row.last.Time.Format(time.RFC3339), row.last.Dir
			}
		}
	}
	_, err := w.Write(jsonx.Line(map[string]any{"version": 1, "by": r.by, "rows": rows, "total": r.total.members()}))
	return err
}

func (r *row) members() map[string]any {
	return map[string]any{
		"sessions": r.sessions, "requests": r.Requests, "unpriced_requests": r.Cost.Unknown,
		"input_tokens": r.Input, "output_tokens": r.Output, "cache_read_input_tokens": r.CacheRead, "cache_creation_input_tokens": r.CacheWrite,
		"cost_usd": exact(r.Cost), "known_cost_usd": rounded(r.Cost.Known), "cache_saved_usd": exact(r.Saved),
	}
}

// exact returns the amount, or nil if any of it is unknown.
func exact(d ledger.Dollars) any {
	if d.Unknown > 0 {
		return nil
	}
	return rounded(d.Known)
}

// rounded takes off the digits that only come of adding floats.
func rounded(usd float64) float64 { return math.Round(usd*1e9) / 1e9 }
