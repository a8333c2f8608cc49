package reduce

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// manyAlike is how many lines of a block must look alike to be routine.
	manyAlike = 6
	// A word is part of a template if it is in one line in commonShare.
	commonShare = 8
	// How many lines around an alarm stay with it, and how many that are
	// indented under it, as a stack trace is.
	alarmReach, indentedReach = 3, 24
	// mostWords is how far into a line its look is taken from.
	mostWords = 64
)

// judge tells routine lines from unusual ones. A line has two looks: its
// shape, which is its words with the numbers blanked, and its template, which
// is its shape with the words that vary from line to line blanked too.
type judge struct {
	listing bool
	// For the block in hand.
	words  []word
	looks  []look
	counts map[uint64]int // of words, shapes and templates
}

type word struct {
	hash    uint64
	numeric bool
}

type look struct {
	words           []word
	shape, template uint64 // template is zero if no word of it is fixed
}

func newJudge(listing bool) *judge { return &judge{listing: listing, counts: map[uint64]int{}} }

// rank marks the routine lines of a block, and raises the ranks of the others
// and their neighbours.
func (j *judge) rank(block []line) {
	looks := j.look(block)
	for i, l := range looks {
		block[i].routine = j.counts[l.shape] >= manyAlike || l.template != 0 && j.counts[l.template] >= manyAlike
	}
	raise := func(from, to int, r rank) {
		for i := max(from, 0); i <= min(to, len(block)-1); i++ {
			block[i].rank = min(block[i].rank, r)
		}
	}
	byShape := map[uint64]bool{} // lines of one shape have the same words, and searching those is slow
	for i, l := range block {
		alarming, known := byShape[looks[i].shape]
		if !known || len(looks[i].words) == mostWords {
			alarming = isAlarming(l.text)
			byShape[looks[i].shape] = alarming
		}
		switch {
		case alarming && !l.routine:
			raise(i, i, rareAlarm)
			raise(i-alarmReach, i+max(alarmReach, indentedUnder(block[i:])), nearRareAlarm)
		case alarming && (i < alarmReach || !sameText(block[i-alarmReach:i+1])):
			raise(i-1, i+max(1, indentedUnder(block[i:])), alarm)
		case !l.routine:
			raise(i, i, unusual)
			raise(i-1, i+1, nearUnusual)
		}
	}
}

func (j *judge) look(block []line) []look {
	clear(j.counts)
	j.words = j.words[:0]
	j.looks = slices.Grow(j.looks[:0], len(block))
	looks := j.looks[:len(block)]
	for i, l := range block {
		start := len(j.words)
		j.words = appendWords(j.words, l.text)
		looks[i] = look{words: j.words[start:], shape: 1}
		for n, w := range looks[i].words {
			if looks[i].shape = mix(looks[i].shape, w.hash); !slices.Contains(looks[i].words[:n], w) {
				j.counts[w.hash]++
			}
		}
		j.counts[looks[i].shape]++
	}
	for i := 0; i < len(looks) && !j.listing; i++ {
		looks[i].template = j.template(looks[i].words, max(manyAlike, len(block)/commonShare))
		j.counts[looks[i].template]++
	}
	return looks
}

func (j *judge) template(words []word, common int) uint64 {
	hash, fixed, blank := uint64(2), false, false
	for _, w := range words {
		switch {
		case j.counts[w.hash] >= common:
			hash, fixed, blank = mix(hash, w.hash), fixed || !w.numeric, false
		case !blank: // a run of varying words is one blank
			hash, blank = mix(hash, 0), true
		}
	}
	if !fixed {
		return 0
	}
	return hash
}

// appendWords hashes the words of text, each run of digits counting as one 0.
func appendWords(words []word, text string) []word {
	most := len(words) + mostWords
	for field := range strings.FieldsSeq(text) {
		w, inNumber := word{hash: 3}, false
		for i := range len(field) {
			digit := '0' <= field[i] && field[i] <= '9'
			if !digit {
				w.hash = mix(w.hash, uint64(field[i]))
			} else if !inNumber {
				w.hash, w.numeric = mix(w.hash, '0'), true
			}
			inNumber = digit
		}
		if words = append(words, w); len(words) == most {
			break
		}
	}
	return words
}

func mix(hash, value uint64) uint64 {
	hash = (hash ^ value) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

// isAlarming reports whether a line holds a word that programs use for trouble.
// The names of passing tests hold them too, as in TestParseError or "reports an
// error", so the commonest count only with a colon or a capital to mark them.
func isAlarming(text string) bool {
	labelled := strings.Contains(text, ":")
	for field := range strings.FieldsSeq(text) {
		field, _, colon := strings.Cut(strings.TrimLeft(field, "[(<*"), ":")
		field, _, _ = strings.Cut(strings.TrimRight(field, "])>!.,*"), "[")
		is := func(a string) bool { return len(a) == len(field) && strings.EqualFold(a, field) }
		switch {
		case len(field) < 3:
		case slices.ContainsFunc(alarms, is),
			(labelled || unicode.IsUpper(rune(field[0]))) && slices.ContainsFunc(alarmsIfMarked, is),
			colon && (strings.HasSuffix(field, "Error") || strings.HasSuffix(field, "Exception")):
			return true
		}
	}
	return slices.ContainsFunc(alarmPhrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

var (
	alarms         = []string{"fail", "failed", "fatal", "panicked", "traceback", "✗", "✖", "✕", "❌"}
	alarmsIfMarked = []string{"err", "error", "failure", "failures", "panic", "exception", "assertion", "undefined", "denied"}
	alarmPhrases   = []string{"not ok", "错误", "錯誤", "失败", "失敗"}
)

// indentedUnder counts the lines after the first that are indented more than it.
func indentedUnder(lines []line) int {
	indent := func(l line) int { return len(l.text) - len(strings.TrimLeft(l.text, " \t")) }
	n := 0
	for n < indentedReach && n+1 < len(lines) && indent(lines[n+1]) > indent(lines[0]) {
		n++
	}
	return n
}

func sameText(lines []line) bool {
	return !slices.ContainsFunc(lines, func(l line) bool { return l.text != lines[0].text })
}
