// Package reduce shortens long output for a model without hiding what matters.
//
// It knows no tool. A line is routine if it looks like many of its neighbours,
// and unusual otherwise; runs of routine lines fold into a count.
package reduce

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Options say how to fold.
type Options struct {
	// Budget is about the most that is returned, in bytes.
	Budget int
	// Listing says that the names in the lines are what was asked for, as with
	// ls. Lines are then alike only if they differ in nothing but numbers.
	Listing bool
}

// rank says how much a line deserves its place; the lowest goes in first.
type rank int

const (
	atAnEnd rank = iota
	rareAlarm
	nearRareAlarm
	alarm // one of many alike, or near one
	unusual
	nearUnusual
	folded
)

const (
	headLines, tailLines = 4, 8
	// closingLines is how far from the end an unusual line is taken for part of
	// the closing report.
	closingLines = 60
	// Lines are compared within a block. The last of them wait for the next
	// block, so that each is judged among those on both sides.
	blockLines, overlap = 512, 128
	// smallestFold is the shortest run that is worth replacing with a count.
	smallestFold = 4
	markerSize   = 40 // bytes, roughly
)

type line struct {
	number int
	text   string
	rank   rank
	// routine is set for a look-alike, and others counts the lines before this
	// one that are not.
	routine bool
	others  int
}

// Fold reads output to its end, in bounded memory, and returns what is worth
// reading of it. Each gap gives its line numbers. whole reports that nothing
// but colour codes and redrawn lines was left out.
func Fold(output io.Reader, o Options) (text string, whole bool, err error) {
	f := folder{Options: o, judge: newJudge(o.Listing)}
	in := bufio.NewReaderSize(output, 64<<10)
	for number, last := 1, ""; ; number++ {
		text, cut, err := readLine(in, last)
		if err == io.EOF { //nolint:errorlint // Never wrapped.
			break
		}
		if err != nil {
			return "", false, err
		}
		f.cut, last = f.cut || cut, text
		if f.block = append(f.block, line{number: number, text: text, rank: folded}); len(f.block) == blockLines {
			f.judge.rank(f.block)
			f.settle(blockLines - overlap)
		}
	}
	f.judge.rank(f.block)
	for i := range f.block {
		switch l, fromEnd := &f.block[i], len(f.block)-i; {
		case fromEnd <= tailLines:
			l.rank = atAnEnd
		case fromEnd <= closingLines && !l.routine:
			l.rank = min(l.rank, nearRareAlarm)
		}
	}
	total := f.settled + len(f.block)
	f.settle(len(f.block))
	f.trim()
	return f.render(total), !f.cut && len(f.kept) == total, nil
}

type folder struct {
	Options
	judge   *judge
	block   []line
	kept    []line
	size    int // of kept
	settled int
	others  int
	cut     bool // some line was shortened
}

// settle decides on the first n lines of the block.
func (f *folder) settle(n int) {
	for i := 0; i < n; {
		run := 0
		for i+run < len(f.block) && f.block[i+run].rank == folded {
			run++
		}
		continues := i == 0 && len(f.kept) > 0 && f.kept[len(f.kept)-1].number < f.settled
		tooShort := run < smallestFold && !continues
		for end := min(n, i+max(run, 1)); i < end; i++ {
			l := f.block[i]
			switch {
			case l.number <= headLines:
				l.rank = atAnEnd
			case l.rank == folded && tooShort:
				l.rank = nearUnusual
			}
			if l.others = f.others; !l.routine {
				f.others++
			}
			if l.rank != folded {
				f.kept, f.size = append(f.kept, l), f.size+len(l.text)+1
			}
		}
	}
	f.block, f.settled = append(f.block[:0], f.block[n:]...), f.settled+n
	if f.size > 8*f.Budget {
		f.trim()
	}
}

// trim keeps the most deserving lines that fit the budget.
func (f *folder) trim() {
	if f.size > f.Budget {
		for i := range f.kept {
			if l := &f.kept[i]; len(l.text) > f.Budget/16 {
				l.text, f.cut = shorten(l.text, l.text, len(l.text), f.Budget/16), true
			}
		}
	}
	slices.SortStableFunc(f.kept, func(a, b line) int { return cmp.Compare(a.rank, b.rank) })
	chosen, spent := map[int]bool{}, 0
	f.size = 0
	f.kept = slices.DeleteFunc(f.kept, func(l line) bool {
		cost := len(l.text) + 1
		if !chosen[l.number-1] && !chosen[l.number+1] {
			cost += markerSize
		}
		if spent += cost; spent > f.Budget && l.rank != atAnEnd {
			return true
		}
		chosen[l.number], f.size = true, f.size+len(l.text)+1
		return false
	})
	slices.SortFunc(f.kept, func(a, b line) int { return cmp.Compare(a.number, b.number) })
}

func (f *folder) render(total int) string {
	var out strings.Builder
	next, others := 1, 0
	for _, l := range append(f.kept, line{number: total + 1, others: f.others}) {
		switch {
		case l.number == next:
		case l.others == others:
			fmt.Fprintf(&out, "[lines %d-%d: %d more alike]\n", next, l.number-1, l.number-next)
		default:
			fmt.Fprintf(&out, "[lines %d-%d left out]\n", next, l.number-1)
		}
		out.WriteString(l.text + "\n")
		if next, others = l.number+1, l.others; !l.routine {
			others++
		}
	}
	return strings.TrimRight(out.String(), "\n")
}
