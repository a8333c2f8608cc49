package subagent

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/crew"
	"rein/internal/proptest"
)

func TestHas(t *testing.T) {
	role := crew.Role{Tools: []string{"read", "Bash(git *)", "mcp__db", "mcp__web__get*"}, DisallowedTools: []string{"mcp__db__drop", "Read(.env)"}}
	for tool, want := range map[string]bool{
		"Read": true, "Bash": true, "ToolSearch": true, "mcp__db__query": true, "mcp__web__get_page": true,
		"Write": false, "Skill": false, "mcp__db__drop": false, "mcp__dbx__query": false, "mcp__web__post": false,
	} {
		if Has(role, tool) != want {
			t.Errorf("%s: want %v", tool, want)
		}
	}
}

func TestListingKeepsToItsBudget(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		roles := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) crew.Role {
			return crew.Role{Name: rapid.StringMatching(`[a-z]{1,30}`).Draw(t, "name"), Description: strings.Repeat("很长 ", rapid.IntRange(1, 300).Draw(t, "words"))}
		}), 1, 200).Draw(t, "roles")
		text := listing(roles, 0, listingBudget)
		if len(text) > listingBudget+70 || !strings.HasPrefix(text, "- "+roles[0].Name) {
			t.Fatalf("%d bytes: %s", len(text), text)
		}
	})
}

func FuzzFile(f *testing.F) {
	f.Add("---\nname: a\ndescription: b\ntools: [Read]\nmax_turns: 3\nisolation: worktree\n---\nbody")
	f.Fuzz(func(t *testing.T, text string) {
		var parsed file
		if parsed.parse(text) == nil && (parsed.role.Description == "" || parsed.role.MaxTurns < 0 || strings.Contains(parsed.role.Name, "\n")) {
			t.Errorf("accepted %+v", parsed.role)
		}
	})
}
