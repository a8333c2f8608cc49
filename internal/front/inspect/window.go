package inspect

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"rein/internal/clip"
	"rein/internal/window/compact"
)

// Window writes what a session's window is made of.
func Window(w io.Writer, r compact.Report) {
	window := "an unknown window"
	if r.Window > 0 {
		window = fmt.Sprintf("a window of %d", r.Window)
	}
	fmt.Fprintf(w, "%s: %d tokens in %s; compaction at %d, %d so far\n", clip.Inert(r.Model), r.Tokens, window, r.At, r.Compactions)
	row := func(indent, name string, tokens int) {
		fmt.Fprintf(w, "%8d %3.0f%%  %s%s\n", tokens, 100*float64(tokens)/float64(r.Tokens), indent, clip.Inert(name))
	}
	for _, group := range []string{"system prompt", "tools", "conversation", "results"} {
		parts := slices.DeleteFunc(slices.Clone(r.Parts), func(p compact.Part) bool { return p.Group != group })
		slices.SortStableFunc(parts, func(a, b compact.Part) int { return cmp.Compare(b.Tokens, a.Tokens) })
		sum := 0
		for _, p := range parts {
			sum += p.Tokens
		}
		fmt.Fprintln(w)
		row("", group, sum)
		for _, p := range parts {
			row("  ", p.Name, p.Tokens)
		}
	}
	note := "All figures are estimates."
	if r.Counted {
		note = "The total is the server's last count, plus an estimate of what came since. The parts are estimates."
	}
	fmt.Fprintln(w, "\n"+note)
}
