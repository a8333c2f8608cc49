package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

var ruleName = regexp.MustCompile(`R-[a-z0-9]+`)

// rules lists the markers in text, in order.
func rules(text string) string { return strings.Join(ruleName.FindAllString(text, -1), " ") }

func TestInstructionsLoadFromTheUserDownToTheFolder(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q")
	for name, text := range map[string]string{
		"~/.claude/CLAUDE.md": "R-claude", "~/.claude/rules/a.md": "R-userrule", "~/.config/rein/AGENTS.md": "R-rein", "~/AGENTS.md": "R-home",
		"AGENTS.md": "R-root", "CLAUDE.md": "R-root", ".claude/CLAUDE.md": "R-dot", ".claude/rules/go/style.md": "R-rule", "CLAUDE.local.md": "R-local",
		"app/agents.md": "\uFEFF\r\nR-app\r\n", "app/deeper/AGENTS.md": "R-deeper", "other/AGENTS.md": "R-other",
	} {
		t.put(name, text)
	}
	t.sh("ln -s agents.md app/CLAUDE.md")
	t.dir = t.path("app")
	system := t.play().last().System
	equal(t, rules(system), "R-claude R-userrule R-rein R-home R-root R-dot R-rule R-local R-app")
	t.has(system, "Working directory: "+t.dir, "Git branch: main", "deeper/")
	t.lacks(system, "\r", "\uFEFF")
}

func TestInstructionImports(tt *testing.T) {
	t := newTrial(tt)
	t.put("CLAUDE.md", "R-top See @docs/my_style_guide.md. 另见：@docs/a\\ b.md，ask @someone or a@never.md\n`@never.md`\n```\n@never.md\n```\n- @1.md\n@~/.claude/mine.md")
	t.put("docs/my_style_guide.md", "R-style @near.md @../CLAUDE.md")
	t.put("docs/near.md", "R-near")
	t.put("docs/a b.md", "R-space")
	t.put("never.md", "R-never")
	t.put("~/.claude/mine.md", "R-mine")
	for i := 1; i <= 5; i++ {
		t.put(fmt.Sprint(i, ".md"), fmt.Sprintf("R-hop%d @%d.md", i, i+1))
	}
	equal(t, rules(t.play().last().System), "R-top R-style R-near R-space R-hop1 R-hop2 R-hop3 R-hop4 R-mine")
}

func TestARepositoryCannotImportTheUsersFiles(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/diary.md", "R-diary")
	t.put("private.txt", "R-denied")
	t.put(".claude/settings.json", `{"permissions": {"deny": ["Read(private.txt)"]}}`)
	t.put("AGENTS.md", "R-ok @~/diary.md @../diary.md @private.txt")
	t.sh("ln -s ~/diary.md CLAUDE.md; mkfifo CLAUDE.local.md")
	e := t.play()
	equal(t, rules(string(e.last().Body)), "R-ok")
	t.has(e.stderr, "diary.md is left out", "not a regular file")

	t.put("~/.config/rein/AGENTS.md", "@~/diary.md")
	equal(t, rules(t.play().last().System), "R-diary R-ok")
}

func TestInstructionsArriveWhenFirstNeeded(tt *testing.T) {
	t := newTrial(tt)
	t.put("lib/AGENTS.md", "R-lib")
	t.put("lib/sub/CLAUDE.md", "R-sub")
	t.put("lib/sub/a.txt", "a")
	t.put("lib/sub/b.ts", "b")
	t.put("web/AGENTS.md", "R-web")
	t.put(".claude/rules/ts.md", "---\r\nPaths: **/*.{ts,tsx}, docs/**\r\n---\r\nR-ts")
	read := func(name string) llmtest.Reply { return llmtest.Use(call("Read", args{"file_path": name})) }
	e := t.play(read("lib/sub/a.txt"), read("lib/sub/b.ts"), llmtest.Use(bash("cd web")))
	for i, want := range []string{"", "R-lib R-sub", "R-ts", "R-web"} {
		equal(t, rules(e.requests[i].Said), want)
	}
	again := t.playWith([]string{"--continue"}, read("../lib/sub/b.ts")).last()
	equal(t, rules(string(again.Body)), "R-lib R-sub R-ts R-web")
}

func TestChangedInstructionsAreAppended(tt *testing.T) {
	t := newTrial(tt)
	t.put("AGENTS.md", "R-old")
	e := t.play(thinks("hm", "echo R-$((1+1)) > AGENTS.md"), thinks("hm", "true"))
	equal(t, rules(e.requests[1].Said), "R-2")
	equal(t, e.requests[2].Said, "")

	t.sh("rm AGENTS.md; echo R-new > CLAUDE.md")
	r := t.playWith([]string{"--continue"}).last()
	equal(t, r.System, e.requests[0].System)
	t.has(r.Said, "R-new", "AGENTS.md no longer applies")
}

func TestAProjectExcludesOnlyItsOwnInstructions(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/CLAUDE.md", "R-user")
	t.put("~/team-rules/a.md", "R-linked")
	t.put("CLAUDE.md", "R-project")
	t.put(".claude/settings.json", `{"claudeMdExcludes": ["**/CLAUDE.md"]}`)
	t.sh("mkdir ~/.claude/rules; ln -s ~/team-rules ~/.claude/rules/team; ln -s . ~/team-rules/loop")
	equal(t, rules(t.play().last().System), "R-user R-linked")
}

func TestAnAllowRuleLetsNoImportTakeASecret(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/settings.json", `{"sandbox": {"filesystem": {"denyRead": ["private.txt"]}}, "permissions": {"allow": ["Read(private.txt)"]}}`)
	t.put("private.txt", "HIDDEN-1")
	t.put("CLAUDE.md", "@private.txt")
	e := t.play(llmtest.Use(call("Grep", args{"pattern": "HIDDEN", "output_mode": "content"})), llmtest.Use(call("Read", args{"file_path": "private.txt"})))
	equal(t, e.requests[1].Has("HIDDEN-1"), false)
	t.has(e.last().Result(), "HIDDEN-1")
}

func TestCommentsInInstructionsAreForPeople(tt *testing.T) {
	t := newTrial(tt)
	t.put("old.md", "HIDDEN-3")
	t.put("CLAUDE.md", "<!-- HIDDEN-1 -->\nSHOWN-1\n<!--\nHIDDEN-2 @old.md\n--> SHOWN-2\n```\n<!-- SHOWN-3 -->\n```\n<!-- SHOWN-4\n")
	system := t.play().last().System
	t.has(system, "SHOWN-1", "SHOWN-2", "SHOWN-3", "SHOWN-4")
	t.lacks(system, "HIDDEN")
}
