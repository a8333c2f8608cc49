package undo

import (
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// maxText is the largest file that is merged, or shown line by line.
const maxText = 8 << 20

// merge returns base with the lines changed as in both a and b. As in git, it
// fails if the two change the same or neighbouring lines in different ways.
// udiff.Merge is no use here: it lets overlapping changes through.
func merge(base, a, b string) (merged string, ok bool) {
	edits := append(udiff.Lines(base, a), udiff.Lines(base, b)...)
	udiff.SortEdits(edits)
	edits = slices.Compact(edits)
	for i := 1; i < len(edits); i++ {
		if edits[i].Start <= edits[i-1].End {
			return "", false
		}
	}
	merged, err := udiff.Apply(base, edits)
	return merged, err == nil
}
