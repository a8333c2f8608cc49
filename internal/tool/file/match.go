package file

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"rein/internal/clip"
)

// maxPlaces is how many matches one call may replace.
const maxPlaces = 100_000

// How much of the file a failed match shows.
const (
	maxPlacesShown = 8
	maxLinesShown  = 20
	maxLineShown   = 300 // bytes
)

// match returns the places of old in text, which must be one unless all is
// set. Only an exact match counts: where the model is slightly off, showing it
// the text costs a step, but guessing could cost the user's work.
func match(text, old string, all bool) ([]int, error) {
	step, most := 1, maxPlacesShown // matches that overlap are ambiguous too
	if all {
		step, most = len(old), maxPlaces
	}
	switch places := find(text, old, step, most+1); {
	case len(places) == 0:
		return nil, missing(text, old)
	case len(places) > 1 && !all:
		return nil, ambiguous(text, places)
	case len(places) > maxPlaces:
		return nil, fmt.Errorf("old_string is in the file over %d times; replace it with a command", maxPlaces)
	default:
		return places, nil
	}
}

// find returns the first places of old in text that are at least step apart.
func find(text, old string, step, most int) (places []int) {
	for from := 0; len(places) < most; {
		i := strings.Index(text[from:], old)
		if i < 0 {
			break
		}
		places, from = append(places, from+i), from+i+step
	}
	return places
}

func ambiguous(text string, places []int) error {
	var out strings.Builder
	out.WriteString("old_string is in the file more than once. Add text around it to pick one, or set replace_all. It starts in:")
	for i, at := range places {
		if i == maxPlacesShown {
			out.WriteString("\nand more")
			break
		}
		start := strings.LastIndexByte(text[:at], '\n') + 1
		line, _, _ := strings.Cut(text[start:], "\n")
		out.WriteString(quoteLine(lineAt(text, at), line))
	}
	return errors.New(out.String())
}

func lineAt(text string, at int) int { return 1 + strings.Count(text[:at], "\n") }

func quoteLine(number int, line string) string {
	if len(line) > maxLineShown {
		line = clip.Head(line, maxLineShown) + "…"
	}
	return fmt.Sprintf("\n%d%s%s", number, numberMark, line)
}

// missing shows the lines that are most like old, and the first that differs.
func missing(text, old string) error {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	wanted := strings.Split(strings.Trim(old, "\n"), "\n")
	start, found := nearest(lines, wanted)
	if !found {
		return errors.New("old_string is not in the file, nor is anything like it")
	}
	var out strings.Builder
	out.WriteString("old_string is not in the file.")
	from := start
	for i, line := range lines[start:min(start+len(wanted), len(lines))] {
		// The first and last lines of old may be parts of lines.
		if line == wanted[i] || i == 0 && strings.HasSuffix(line, wanted[i]) || i == len(wanted)-1 && strings.HasPrefix(line, wanted[i]) {
			continue
		}
		if skeleton(line) == skeleton(wanted[i]) {
			fmt.Fprintf(&out, " Line %d differs in spacing or punctuation: the file has %+q where you have %+q.",
				start+i+1, clip.Head(line, maxLineShown), clip.Head(wanted[i], maxLineShown))
		}
		from = max(start, start+i-maxLinesShown/2)
		break
	}
	out.WriteString(" The nearest lines are:")
	from = max(from-1, 0)
	for i := from; i < min(len(lines), start+len(wanted)+1, from+maxLinesShown); i++ {
		out.WriteString(quoteLine(i+1, lines[i]))
	}
	return errors.New(out.String())
}

// nearest returns the index in lines at which wanted fits best. Each run of
// three bytes that the two share votes for the start that would line it up,
// and has less of a vote the more often it is in the file.
func nearest(lines, wanted []string) (start int, found bool) {
	const maxOffsets = 4 // with that, the cost is linear
	type tally struct {
		offsets []int // in wanted
		count   int   // in lines
	}
	runs := map[uint32]*tally{}
	for i, run := range trigrams(wanted) {
		if t := runs[run]; t == nil {
			runs[run] = &tally{offsets: []int{i}}
		} else if len(t.offsets) < maxOffsets {
			t.offsets = append(t.offsets, i)
		}
	}
	for _, run := range trigrams(lines) {
		if t := runs[run]; t != nil {
			t.count++
		}
	}
	votes := make([]float32, len(lines))
	for i, run := range trigrams(lines) {
		if t := runs[run]; t != nil {
			for _, offset := range t.offsets {
				votes[max(i-offset, 0)] += 1 / float32(t.count)
			}
		}
	}
	most := slices.Max(votes)
	return slices.Index(votes, most), most > 0
}

// trigrams yields every run of three bytes, blanks aside, with its line's index.
func trigrams(lines []string) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		for i, line := range lines {
			var run uint32
			for _, b := range []byte(line) {
				if b <= ' ' {
					continue
				}
				if run = run<<8&0xffff00 | uint32(b); run > 0xffff && !yield(i, run) {
					return
				}
			}
		}
	}
}

// skeleton is a line's letters and digits.
func skeleton(line string) string {
	return strings.Join(strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
}
