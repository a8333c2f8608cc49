package reduce

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"rein/internal/clip"
)

// sievedLine is the most that a [Sieve] reads of one line, in bytes.
const sievedLine = 1 << 10

// Sieve picks trouble out of output that is too much to fold: the first
// alarming line of each shape, with a few lines after it. It is many times
// quicker than [Fold], and once its budget is spent it costs nothing.
type Sieve struct {
	// Budget is about the most that is kept, in bytes.
	Budget int

	kept    strings.Builder
	line    []byte // the start of one that has yet to end
	shapes  []uint64
	follows int // how many more lines are kept for the last alarm's sake
}

// Write never fails.
func (s *Sieve) Write(p []byte) (int, error) {
	for rest, n := p, 0; len(rest) > 0 && s.kept.Len() < s.Budget; n++ {
		line, after, ended := bytes.Cut(rest, []byte("\n"))
		if s.line = append(s.line, line[:min(len(line), sievedLine-len(s.line))]...); ended {
			s.sift()
		}
		// A program that has run away mostly repeats one line, which needs only one look.
		if n == 1 && s.follows == 0 && bytes.Equal(after, rest[:len(after)]) {
			after = after[len(after)-len(after)%(len(line)+1):]
		}
		rest = after
	}
	return len(p), nil
}

// Trouble returns the lines that are kept, once all has been written.
func (s *Sieve) Trouble() string {
	s.sift()
	return strings.TrimSpace(s.kept.String())
}

func (s *Sieve) sift() {
	line := s.line
	if s.line = s.line[:0]; s.follows == 0 && !mayAlarm(line) {
		return
	}
	text, shape := strip(strings.TrimRight(string(line), "\r")), uint64(1)
	for _, w := range appendWords(nil, text) {
		shape = mix(shape, w.hash)
	}
	if !slices.Contains(s.shapes, shape) && isAlarming(text) {
		s.shapes, s.follows = append(s.shapes, shape), 1+alarmReach
	}
	if s.follows > 0 {
		s.follows--
		s.kept.WriteString(clip.Head(text, s.Budget/16) + "\n")
	}
}

// alarmStems holds the words for trouble, by a hash of their first three bytes.
var alarmStems = sync.OnceValue(func() *[1 << 10][][]byte {
	stems := new([1 << 10][][]byte)
	for _, word := range slices.Concat(alarms, alarmsIfMarked, alarmPhrases) {
		i := stem([]byte(word))
		stems[i] = append(stems[i], []byte(word))
	}
	return stems
})

// stem is the same for both cases of a letter.
func stem(b []byte) uint32 {
	return (uint32(b[0])<<16 | uint32(b[1])<<8 | uint32(b[2]) | 0x202020) * 0x9e3779b1 >> 22
}

// mayAlarm is true wherever [isAlarming] is, and takes one quick pass.
func mayAlarm(line []byte) bool {
	stems := alarmStems()
	for ; len(line) >= 3; line = line[1:] {
		for _, word := range stems[stem(line)] {
			if len(word) <= len(line) && bytes.EqualFold(word, line[:len(word)]) {
				return true
			}
		}
	}
	return false
}
