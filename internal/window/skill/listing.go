package skill

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"rein/internal/clip"
)

const (
	// promptBudget bounds the list that is sent with every request, and
	// searchBudget one that was asked for, in bytes.
	promptBudget, searchBudget = 800, 6000
	// minDescription is the shortest start of a description that still helps.
	minDescription = 50
)

// listing lists skills in at most budget bytes: with as much of each
// description as fits, else by name, else as many names as fit.
func listing(skills []Skill, budget int) string {
	described := func(each int) string {
		var text strings.Builder
		for _, s := range skills {
			if fmt.Fprintf(&text, "- %s: %s\n", strings.TrimSpace(s.Name+" "+s.Hint), clip.Line(s.Description, each)); text.Len() > budget {
				break
			}
		}
		return text.String()
	}
	if tooLong := sort.Search(maxDescription+1, func(each int) bool { return len(described(each)) > budget }); tooLong > minDescription {
		return strings.TrimSuffix(described(tooLong-1), "\n")
	}
	const advice = "\nTo find one, or to see what it is for, call Skill with ? and some keywords as its name."
	text, room := "", budget-len(advice)-len("and 1000 more.")
	for i, s := range skills {
		if len(text)+len(s.Name)+len(", ") > room {
			return fmt.Sprintf("%sand %d more.%s", text, len(skills)-i, advice)
		}
		text += s.Name + ", "
	}
	return strings.TrimSuffix(text, ", ") + advice
}

// lookUp returns the skill with this name, in any letter case. Failing that,
// an alias will do, or a command's name without its folders.
func lookUp(skills []Skill, name string) (Skill, bool) {
	for _, fits := range []func(Skill) bool{
		func(s Skill) bool { return s.Problem == nil && strings.EqualFold(s.Name, name) },
		func(s Skill) bool { return strings.EqualFold(s.Name, name) },
		func(s Skill) bool { return s.Problem == nil && strings.EqualFold(s.Alias, name) },
		func(s Skill) bool {
			return s.Problem == nil && strings.EqualFold(s.Name[strings.LastIndexByte(s.Name, ':')+1:], name)
		},
	} {
		if i := slices.IndexFunc(skills, fits); i >= 0 && name != "" {
			return skills[i], true
		}
	}
	return Skill{}, false
}

// near returns the skills that the words may mean, the likeliest first.
func near(skills []Skill, query string) []Skill {
	const most = 12
	words, scores := strings.Fields(strings.ToLower(clip.Head(query, 200))), map[string]int{}
	for _, s := range skills {
		name, about := strings.ToLower(s.Name), strings.ToLower(s.Description)
		for _, word := range words {
			switch {
			case name == word:
				scores[s.Name] += 5
			case strings.Contains(name, word), distance(name, word) <= min(2, len(word)/2):
				scores[s.Name] += 3
			case strings.Contains(about, word):
				scores[s.Name]++
			}
		}
	}
	found := slices.DeleteFunc(slices.Clone(skills), func(s Skill) bool { return scores[s.Name] == 0 })
	slices.SortStableFunc(found, func(a, b Skill) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	return found[:min(len(found), most)]
}

// distance counts the bytes to add, drop or change to make b of a.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
