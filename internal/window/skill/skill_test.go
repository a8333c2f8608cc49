package skill

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/proptest"
	"rein/llm"
	"rein/session"
)

func given(args string) *values {
	return &values{all: args, words: splitWords(args), names: []string{"issue", "branch"}, variables: map[string]string{"CLAUDE_SKILL_DIR": "/my skill"}}
}

func TestProse(t *testing.T) {
	for _, c := range []struct{ text, args, want string }{
		{"$ARGUMENTS|$0|$ARGUMENTS[1]|$2", `"a b" c`, `"a b" c|a b|c|$2`},
		{"$issue/$branch/$issues $HOME", "7", "7//$issues $HOME"},
		{`\$1.00 \\$0 \$HOME`, "a b", `$1.00 \\a \$HOME`},
		{"${CLAUDE_SKILL_DIR}/x $CLAUDE_SKILL_DIR ${CLAUDE_OTHER}", "", "/my skill/x $CLAUDE_SKILL_DIR ${CLAUDE_OTHER}"},
		{"$0 $1", `$1 ${CLAUDE_SKILL_DIR}`, `$1 ${CLAUDE_SKILL_DIR}`},
		{"$0|$1|$2|$99999999999999999999", `it's C:\dir "open`, `it's|C:\dir|"open|$99999999999999999999`},
	} {
		if got := given(c.args).prose(c.text); got != c.want {
			t.Errorf("%s with %s: got %s, want %s", c.text, c.args, got, c.want)
		}
	}
}

func TestSplit(t *testing.T) {
	var got []string
	for _, p := range split("!`a` and !`b`\nKEY=!`no` wow!`no`\n```!\nc\nd\n```\nend") {
		if p.snippet {
			p.text = "<" + p.text + ">"
		}
		got = append(got, p.text)
	}
	if text, want := strings.Join(got, ""), "<a> and <b>\nKEY=!`no` wow!`no`\n<c\nd>\nend"; text != want {
		t.Errorf("got %q, want %q", text, want)
	}
}

func TestCommand(t *testing.T) {
	const refused = "(refused)"
	for _, c := range []struct{ snippet, args, want string }{
		{"gh issue view $0", "12", "gh issue view 12"},
		{"git diff $ARGUMENTS", `main "a b" *`, "git diff main 'a b' '*'"},
		{"git diff $ARGUMENTS $1", "", "git diff  "},
		{"X=$ARGUMENTS env", "a b", "X='a b' env"},
		{"${CLAUDE_SKILL_DIR}/run", "", "'/my skill'/run"},
		{"awk '{print $1}'; f() { echo $1; }", "a b", "awk '{print $1}'; f() { echo $1; }"},
		{`echo \$0`, "a", `echo \$0`},
		{"echo $(($0 + 1))", "2", "echo $((2 + 1))"},
		{"python3 tool.py $0", "a;b", "python3 tool.py 'a;b'"},
		{"$ARGUMENTS", "ls", refused},
		{"echo $(($0))", "a[$(b)]", refused},
		{"[[ $0 -eq 1 ]]", "a[$(b)]", refused},
		{`eval "echo $0"`, "a;b", refused},
		{`timeout 1 /bin/bash -lc 'echo $ARGUMENTS'`, "a;b", refused},
		{"cat <<E && echo\n$0\nE", "$(b)", refused},
		{"echo `echo $0`", "a`b", refused},
		{"echo $'$ARGUMENTS'", `\`, refused},
		{"true # $ARGUMENTS", "a\nb", refused},
		{`echo "$0`, "a", refused},
	} {
		got, err := given(c.args).command(c.snippet)
		if err != nil {
			got = refused
		}
		if got != c.want {
			t.Errorf("%q with %q: got %q (%v), want %q", c.snippet, c.args, got, err, c.want)
		}
	}
}

// Bash is the judge: whatever the arguments are, it prints them as they were typed.
func TestArgumentsStayText(t *testing.T) {
	const snippet = `printf '%s|' x$ARGUMENTS "x$ARGUMENTS" 'x$ARGUMENTS' "$(printf %s x$ARGUMENTS.)"; v=x$ARGUMENTS; printf %s "$v"`
	pieces := rapid.SampledFrom([]string{"'", `"`, `\`, "`", "$(echo ran)", "$0", "$v", ";", "&", " ", "\n", "#", "*", "~", "{a,b}", "!", ")", "a", "é"})
	dir := t.TempDir()
	proptest.Check(t, func(r *rapid.T) {
		args := strings.Join(rapid.SliceOf(pieces).Draw(r, "args"), "")
		command, err := given(args).command(snippet)
		if err != nil {
			r.Fatal(err)
		}
		bash := exec.CommandContext(t.Context(), "bash", "-c", command)
		bash.Dir = dir
		out, err := bash.CombinedOutput()
		if want := fmt.Sprintf("x%s|x%[1]s|x%[1]s|x%[1]s.|x%[1]s", args); string(out) != want || err != nil {
			r.Fatalf("%s\nprinted %q, %v", command, out, err)
		}
	})
}

func TestRulesBetweenCommasOrSpaces(t *testing.T) {
	d, err := parse("---\nAllowed_Tools: Read Grep, Bash(git add *) Bash(a, b)\n---\n")
	if got, want := d.words("allowed-tools"), []string{"Read", "Grep", "Bash(git add *)", "Bash(a, b)"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestListingKeepsToItsBudget(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		skills := make([]Skill, rapid.IntRange(1, 300).Draw(t, "count"))
		for i := range skills {
			skills[i] = Skill{Name: fmt.Sprint("skill-", i), Head: Head{Description: strings.Repeat("字", rapid.IntRange(0, 500).Draw(t, "length"))}}
		}
		text := listing(skills, promptBudget)
		shown := strings.Count(text, "skill-")
		if len(text) > promptBudget || shown < len(skills) && !strings.Contains(text, fmt.Sprintf("and %d more", len(skills)-shown)) {
			t.Fatalf("%d bytes for %d skills:\n%s", len(text), len(skills), text)
		}
	})
}

func TestTheLatestSkillsAreKept(t *testing.T) {
	kept := withinRoom([]loaded{{Text: "1"}, {Text: "22222"}, {Text: "333333", Room: 10}})
	if got := kept[0].Text + "|" + kept[1].Text + "|" + kept[2].Text; got != "1||333333" {
		t.Error(got)
	}
}

func FuzzSkill(f *testing.F) {
	f.Add("---\narguments: [a, b]\nallowed-tools: Bash(x y) (\n---\n$a \\$0 !`echo \"$ARGUMENTS[0]\"`\n```!\ncat <<E\n$1\nE\n```", `'a b' "c`)
	f.Fuzz(func(t *testing.T, text, args string) {
		d, err := parse(text)
		if err != nil {
			return
		}
		s := Skill{foreign: true}
		_ = s.describe(d)
		_, needed := s.grant("", d)
		v := values{all: args, words: splitWords(args), names: d.words("arguments")}
		for _, p := range split(d.body) {
			if v.prose(p.text); p.snippet {
				if _, _ = v.command(p.text); !needed {
					t.Fatalf("%q would run without trust", p.text)
				}
			}
		}
	})
}

func BenchmarkFind(b *testing.B) {
	for _, count := range []int{0, 5, 200} {
		home := b.TempDir()
		for i := range count {
			dir := filepath.Join(home, ".claude", "skills", fmt.Sprint("skill-", i))
			text := "---\nname: skill\ndescription: " + strings.Repeat("What it is for. ", 15) + "\n---\n" + strings.Repeat("A line of the instructions in it.\n", 200)
			if os.MkdirAll(dir, 0o700) != nil || os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(text), 0o600) != nil {
				b.Fatal("cannot write a skill")
			}
		}
		cfg, err := config.Load(config.Options{Dir: b.TempDir(), Env: []string{"HOME=" + home}})
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(count, "/uncached"), func(b *testing.B) {
			for b.Loop() {
				os.RemoveAll(cfg.ProjectState)
				List(cfg)
			}
		})
		b.Run(fmt.Sprint(count, "/start"), func(b *testing.B) {
			for b.Loop() {
				List(cfg)
			}
		})
		b.Run(fmt.Sprint(count, "/again"), func(b *testing.B) {
			f := newFinder(cfg, nil)
			for b.Loop() {
				f.findAll()
			}
		})
	}
}

func TestArgumentsCannotSwellASkill(t *testing.T) {
	for _, placeholder := range []string{"$ARGUMENTS ", "$0 ", "$issue "} {
		f := filling{values: *given(strings.Repeat("x", 1<<20))}
		if text, err := f.fill(t.Context(), strings.Repeat(placeholder, 20)); err == nil {
			t.Errorf("%s: %d bytes", placeholder, len(text))
		}
	}
}

func TestWhatASkillRulesOutOutlastsTheRun(t *testing.T) {
	s := new(skills)
	s.observe(wasLoaded.New(loaded{Name: "careful", Terms: terms{Deny: []string{"Bash(rm *)"}, Effort: "max"}}))
	s.observe(&session.Record{Type: string(agent.Stopped)}) // a subagent may still be at work
	if len(s.turn.Deny) != 1 || s.turn.Effort != "" {
		t.Errorf("after the run: %+v", s.turn.terms)
	}
	if s.observe(session.NewMessage(session.FromUser, llm.UserMessage(llm.Text("Go on.")))); s.turn.Deny != nil {
		t.Errorf("after the next message: %+v", s.turn.terms)
	}
}
