package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"rein"
	"rein/agent"
	"rein/llm/llmtest"
)

func skillCall(name, arguments string) llmtest.Call {
	return call("Skill", args{"skill": name, "args": arguments})
}

// skillPrompt runs rein with the user's own words.
func (t *trial) skillPrompt(prompt string, flags []string, replies ...llmtest.Reply) ending {
	t.Helper()
	t.model.Play(llmtest.Steps(replies...))
	return t.rein(append([]string{"-p", prompt}, flags...)...)
}

func TestSkillCostsNothingUntilThereIsOne(tt *testing.T) {
	t := newTrial(tt)
	t.lacks(string(t.play().last().Body), "Skill")

	t.put(".claude/skills/release/SKILL.md", "---\ndescription: ABOUT releases\nargument-hint: [version]\n---\nBODY in ${CLAUDE_SKILL_DIR}\n")
	e := t.play(llmtest.Use(skillCall("release", "1.0")), llmtest.Use(skillCall("/Release", "2.0")))
	t.has(e.requests[0].System, "- release [version]: ABOUT releases")
	equal(t, slices.Contains(e.requests[0].Tools, "Skill") && !e.requests[0].Has("BODY"), true)
	t.has(e.requests[1].Result(), "BODY in "+t.path(".claude/skills/release"), "ARGUMENTS: 1.0")
	t.has(e.last().Result(), "loaded already", "ARGUMENTS: 2.0")
	equal(t, e.last().Count("BODY"), 1)
}

func TestSkillFolders(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q; mkdir -p a/b")
	for i, file := range []string{
		"~/.config/rein/skills/mine/SKILL.md", "~/.claude/commands/same.md", "~/.agents/skills/group/shared/SKILL.md",
		".agents/skills/top/skill.md", "a/.rein/commands/web/build.MD", ".rein/skills/same/SKILL.md",
	} {
		t.put(file, fmt.Sprintf("# About %d\nText.", i))
	}
	t.dir = t.path("a/b")
	e := t.play(llmtest.Use(skillCall("build", "")))
	t.has(e.last().System, "mine: About 0", "same: About 1", "shared: About 2", "top: About 3", "web:build: About 4")
	t.lacks(e.last().System, "About 5")
	t.has(e.last().Result(), "About 4")
	t.has(t.rein("skills").exits(0).stdout, "/web:build  About 4", "same/SKILL.md is left out: another of the same name")
}

func TestSkillFilesAsPeopleSaveThem(tt *testing.T) {
	t := newTrial(tt)
	const text = "---\nDescription: Use when: café\n---\nBody.\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, content := range map[string]string{
		"crlf": "\uFEFF\r\n" + strings.ReplaceAll(text, "\n", "\r\n"), "wide": string(wide),
		"broken": "---\na: 1\nno colon\nb: 2\n---\n", "open": "---\nname: x\nBody.", "unsure": "---\na: 1\ndisable-model-invocation: maybe\n---\n",
	} {
		t.put(".rein/commands/"+name+".md", content)
	}
	e := t.play(llmtest.Use(bash("touch x")))
	t.has(e.last().System, "crlf: Use when: café\n", "wide: Use when: café")
	problems := []string{"broken.md is left out: line 3", "open.md is left out: line 1", "unsure.md is left out: line 3"}
	t.has(e.stderr, problems...)
	equal(t, strings.Count(e.stderr, "broken.md"), 1)
	t.has(t.rein("skills").exits(1).stdout, problems...)
	t.has(t.skillPrompt("/broken", nil).exits(1).stderr, "broken.md: line 3")
}

func TestSkillListStaysSmall(tt *testing.T) {
	t := newTrial(tt)
	none := len(t.play().last().Body)
	for i := range 200 {
		t.put(fmt.Sprintf("~/.claude/skills/skill-%03d/SKILL.md", i), fmt.Sprintf("---\ndescription: topic%d %s\n---\n", i, strings.Repeat("long ", 100)))
	}
	e := t.play(llmtest.Use(skillCall("? topic177", "")))
	if added := len(e.requests[0].Body) - none; added > 1300 {
		t.Errorf("skills add %d bytes", added)
	}
	t.has(e.last().System, "skill-000, ", " more.")
	t.has(e.last().Result(), "skill-177: topic177 long")

	// The descriptions are stored by now, which must not hide a change.
	t.put("~/.claude/skills/skill-177/SKILL.md", "Changed.")
	t.has(t.rein("skills").exits(0).stdout, "/skill-177  Changed.", "/skill-178  topic178")
}

func TestSkillAsACommand(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/commands/deploy.md", "---\narguments: place\ndisable-model-invocation: true\n---\nShip $1 to $place.")
	t.put("~/.claude/commands/lore.md", "---\nuser-invocable: no\n---\nLore.")
	e := t.skillPrompt(`/deploy "the moon" v2`, nil, llmtest.Use(skillCall("deploy", ""))).exits(0)
	t.has(e.requests[0].Said, `/deploy "the moon" v2`, "Ship v2 to the moon.")
	t.lacks(e.requests[0].Said+e.last().System, "ARGUMENTS", "Ship $1")
	t.has(e.last().Result(), "Only the user")
	t.has(t.rein("sessions").stdout, `/deploy "the moon" v2`+"\n")

	e = t.skillPrompt("/depoly now", nil).exits(1)
	t.has(e.stderr, "no command /depoly. Did you mean /deploy?")
	equal(t, len(e.requests), 0)
	t.has(t.skillPrompt("/lore", nil).exits(1).stderr, "for the model alone")
	for _, text := range []string{"/usr/bin/deploy fails", "/tmp is full", "/* why? */"} {
		t.has(t.skillPrompt(text, nil).exits(0).last().Said, text)
	}
}

func TestSkillSnippetsKeepTextAsText(tt *testing.T) {
	t := newTrial(tt)
	t.put("data", "!`touch from-output` $0")
	t.put("~/.claude/commands/look.md", "Said $ARGUMENTS\nGot !`echo \"<$ARGUMENTS>\"`\n```!\ncat data\n```\n!`exit 3`")
	const arguments = "\"; touch from-quote; $(touch from-dollar) !`touch from-snippet`"
	e := t.skillPrompt("/look "+arguments, nil).exits(0)
	t.has(e.last().Said, "Said "+arguments, "Got <"+arguments+">", t.get("data"), "[`exit 3` failed: Exit code 3]")
	equal(t, t.sh("ls"), "data\n")

	e = t.skillPrompt("/look", []string{"--settings", `{"disableSkillShellExecution": true}`}).exits(0)
	t.has(e.last().Said, "[`cat data` was not run: the settings")
}

func TestSkillOfAProjectNeedsTrust(tt *testing.T) {
	t := newTrial(tt)
	const text = "---\nallowed-tools: Bash(touch *)\n---\n!`touch by-snippet`\n"
	t.put(".claude/skills/make/SKILL.md", text)
	asking := []string{"--permission-mode", "default"}
	use := func() (ending, string) {
		e := t.playWith(asking, llmtest.Use(skillCall("make", "")), llmtest.Use(bash("touch by-model")))
		return e, t.sh("ls; rm -f by-*")
	}
	e, made := use()
	equal(t, made, "")
	t.has(e.stderr, "rein trust")
	t.has(e.requests[1].Result(), "was not run")
	t.has(t.rein("skills").stdout, "wait for: rein trust")

	t.has(t.rein("trust").exits(0).stdout, ".claude/skills/make/SKILL.md", "allows Bash(touch *)", "runs touch by-snippet")
	_, made = use()
	equal(t, made, "by-model\nby-snippet\n")
	t.skillPrompt("/make", asking, llmtest.Use(bash("touch by-model"))).exits(0)
	equal(t, t.sh("ls; rm -f by-*"), "by-model\nby-snippet\n")

	// The approval ends with the turn, and never beats a deny rule.
	t.playWith(append(asking, "--continue"), llmtest.Use(bash("touch by-model")))
	t.skillPrompt("/make", []string{"--disallowedTools", "Bash(touch *)"}).exits(0)
	equal(t, t.sh("ls"), "")

	t.put(".claude/skills/make/SKILL.md", text+"And more.")
	_, made = use()
	equal(t, made, "")
}

func TestSkillLinks(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/private/SKILL.md", "PRIVATE")
	t.put(".env", "PRIVATE=1")
	t.put("tools/inside/SKILL.md", "INSIDE")
	t.put("tools/lent/SKILL.md", "!`touch ran`")
	t.put("~/dotfiles/own/SKILL.md", "OWN")
	t.sh(`mkdir -p .claude/{commands,skills} .rein ~/.claude/skills
		ln -s ~/private/SKILL.md .claude/commands/file.md; ln -s ~/private .claude/skills/folder; ln -s ~/private .rein/commands
		ln -s ../../.env .claude/commands/env.md; ln -s . .claude/commands/loop; ln -s inside .claude/skills/alias; ln -s ../../tools/inside .claude/skills/
		ln -s ~/dotfiles/own $PWD/tools/lent ~/.claude/skills/`)
	e := t.play(llmtest.Use(skillCall("file", ""), skillCall("folder", ""), skillCall("env", ""), skillCall("lent", "")))
	t.lacks(string(e.last().Body), "PRIVATE")
	t.has(e.last().System, "inside: INSIDE", "alias: INSIDE", "own: OWN")
	t.lacks(e.last().System, "loop")
	t.has(e.stderr, "file.md is left out: it is a link that leads out of the project")
	equal(t, t.exists("ran"), false)
}

func TestSkillChangesAreNews(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/commands/old.md", "Old.")
	t.put("~/.claude/commands/used.md", "Used.\nFirst.")
	t.model.Play(func(r *llmtest.Request) llmtest.Reply {
		if r.N == 1 {
			t.put("~/.claude/commands/fresh.md", "FRESH")
		}
		return llmtest.Steps(llmtest.Use(skillCall("used", "")), llmtest.Use(bash("touch x")))(r)
	})
	first := t.rein("-p", "Go.").exits(0)
	t.has(first.last().Said, "- fresh: FRESH")

	t.must(os.Remove(t.path("~/.claude/commands/old.md")))
	t.put("~/.claude/commands/used.md", "Used.\nThe second.")
	e := t.playWith([]string{"--continue"}, llmtest.Use(skillCall("used", "")))
	equal(t, e.last().System, first.requests[0].System)
	t.has(e.requests[0].Said, "gone: old", "used has changed")
	t.has(e.last().Result(), "The second.")
	t.lacks(e.requests[0].Said+e.last().Said, "FRESH")
}

func TestSkillOutlastsCompaction(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/commands/rules.md", "Rules.\nWORD for  word")
	filler := llmtest.Reply{Text: strings.Repeat("Thinking aloud. ", 300), Calls: []llmtest.Call{bash("true")}}
	t.play(llmtest.Use(skillCall("rules", "")), filler, filler)
	t.skillPrompt("/compact", []string{"--continue"}, llmtest.Say("An account of the work so far, which leaves the rules out.")).exits(0)
	e := t.playWith([]string{"--continue"}, llmtest.Use(skillCall("rules", "")))
	equal(t, e.last().Count("WORD for  word"), 1)
	equal(t, e.last().Has("were loaded earlier") && e.last().Has("save it with Memory now"), true)
	t.has(e.last().Result(), "loaded already")
}

func TestSkillTermsLastOneTurn(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/commands/quick.md", "---\nmodel: haiku\neffort: low\ndisallowed-tools: Bash\nshell: zsh\nhooks: {Stop: []}\n---\nQuick.")
	e := t.play(llmtest.Use(skillCall("quick", "")), llmtest.Use(bash("touch x"), skillCall("quick", "")))
	t.has(e.last().Model, "haiku")
	t.has(string(e.last().Body), `"effort":"low"`)
	equal(t, t.exists("x"), false)
	equal(t, strings.Count(e.stderr, "hooks, shell"), 1)

	next := t.playWith([]string{"--continue"}, llmtest.Use(bash("touch x")))
	equal(t, next.last().Model, e.requests[0].Model)
	t.lacks(string(next.last().Body), `"effort":"low"`)
	equal(t, t.exists("x"), true)
}

func TestSkillRulesOutSingleCommands(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/commands/careful.md", "---\ndisallowed-tools: Bash(rm *), Edit(docs/**)\n---\nCareful.")
	t.put("f", "kept")
	e := t.skillPrompt("/careful", []string{"--output-format", "json"},
		llmtest.Use(bash("rm f"), bash("ls && rm -f f"), planWrite("docs/a"), planWrite("b"), bash("echo rm f > c"))).exits(0)
	equal(t, strings.Count(e.last().Result(), "a skill rules out"), 3)
	equal(t, t.get("f")+t.get("docs/a")+t.get("b")+t.get("c"), "keptxrm f\n")
	equal(t, strings.Count(fmt.Sprint(e.result()["permission_denials"]), "tool_name"), 3)

	// No work of the model's can make this check run, so it is not sent back.
	e = t.skillPrompt("/careful", []string{"--verify", "rm f"}).exits(8)
	equal(t, len(e.requests), 1)
}

func TestSkillTermsOutlastACompactionInMidRun(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/commands/careful.md", "---\ndisallowed-tools: Write\n---\nCareful.")
	a, _ := t.planAgent(rein.Options{})
	t.model.Play(func(r *llmtest.Request) llmtest.Reply {
		if r.N == 0 {
			a.Send(agent.Prompt("/compact"))
		}
		return llmtest.Steps(llmtest.Use(skillCall("careful", "")), llmtest.Say("An account."), llmtest.Use(planWrite("f")))(r)
	})
	a.Send(agent.Prompt("Do the task."))
	equal(t, a.Run(t.Context()).Reason, agent.Completed)
	t.has(t.model.Requests()[3].Result(), "a skill rules out Write")
}

// skillOfSize writes a skill whose body is about so many bytes, and returns that.
func (t *trial) skillOfSize(name string, size int) string {
	body := strings.Repeat(name+" rule\n", size/len(name+" rule\n")) + "END of " + name
	t.put("~/.claude/commands/"+name+".md", body)
	return body
}

func TestSkillIsKeptWholeOrNotAtAll(tt *testing.T) {
	for _, tokens := range []int{32_000, 1_000_000} {
		tt.Run(fmt.Sprint(tokens), func(tt *testing.T) {
			t := newTrial(tt)
			size := min(tokens/3, 64<<10) - 500 // one fits what a compaction keeps, and two do not
			t.skillOfSize("first", size)
			second := t.skillOfSize("second", size)
			flags := []string{"--settings", window(tokens), "--continue"}
			t.playWith(flags[:2], llmtest.Use(skillCall("first", "")), llmtest.Use(skillCall("second", "")))
			t.skillPrompt("/compact", flags, llmtest.Say("An account.")).exits(0)
			r := t.playWith(flags).last()
			equal(t, r.Has(second) && r.Has("no room here for the skill first") && !r.Has("bytes left out"), true)
		})
	}
}

func TestSkillTooLongForAResultSaysWhereTheRestIs(tt *testing.T) {
	t := newTrial(tt)
	t.skillOfSize("long", 20_000)
	r := t.tryWith([]string{"--settings", window(16_000)}, skillCall("long", "ARG"))
	t.has(r[0].Text[len(r[0].Text)-400:], "Read the rest in "+t.path("~/.claude/commands/long.md"), "ARGUMENTS: ARG")
	t.lacks(r[0].Text, "bytes left out")
}

func TestSkillsAndNotesLeaveTheFirstPromptSmall(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q")
	t.setenv("OPENAI_BASE_URL="+t.model.URL, "OPENAI_API_KEY="+testKey)
	notes := filepath.Dir(t.memoryEdit("x", "first"))
	for i := range 100 { // short lines fill a budget to the brim, and quotes take two bytes in JSON
		t.put(fmt.Sprintf("%s/n%d.md", notes, i), `Say "make"`)
		t.put(fmt.Sprintf(".claude/commands/c%d.md", i%7), strings.Repeat(`Use when asked to "cut a release". `, 20))
	}
	for _, model := range []string{"opus", "glm-5.3", "openai/gpt-6.2-sol", "openai-chat/gpt-6.2-sol"} {
		r := t.playWith([]string{"--model", model}).last()
		t.has(r.System, " older: ", "- c6: Use when")
		if len(r.Body) >= 8000 {
			t.Errorf("%s: the first request has %d bytes", model, len(r.Body))
		}
	}
}

func TestSkillsInAHiddenFolderAreNotOffered(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.config/rein/settings.json", `{"sandbox": {"filesystem": {"denyRead": ["~/.agents"]}}}`)
	t.put("~/.agents/skills/hidden/SKILL.md", "# HIDDEN-1")
	t.put("~/.claude/skills/shown/SKILL.md", "# SHOWN-1")
	e := t.play(llmtest.Use(skillCall("hidden", "")))
	t.has(e.last().System, "SHOWN-1")
	t.lacks(string(e.last().Body), "HIDDEN-1")
}

func TestSkillWithPathsIsListedOnceOneIsTouched(tt *testing.T) {
	t := newTrial(tt)
	t.put(".claude/skills/styles/SKILL.md", "---\ndescription: ABOUT styles\npaths: web/**/*.{css,scss}\n---\nBODY")
	t.put("web/a/b.css", "")
	t.put("other.css", "")
	read := func(name string) llmtest.Reply { return llmtest.Use(call("Read", args{"file_path": name})) }
	e := t.play(read("other.css"), read("web/a/b.css"), llmtest.Use(skillCall("styles", "")))
	equal(t, e.requests[1].Has("ABOUT"), false)
	t.has(e.requests[2].Said, "- styles: ABOUT styles")
	t.has(e.last().Result(), "BODY")
	t.lacks(string(t.playWith([]string{"--continue"}).last().Body), "are gone")
}

func TestSkillBringsTheFilesThatItNames(tt *testing.T) {
	t := newTrial(tt)
	t.put(".claude/skills/look/SKILL.md", "See @$0, @beside.md, @~/outside, @denied, @nobody and `@code`.")
	for _, name := range []string{"given.txt", ".claude/skills/look/beside.md", "~/outside", "denied", "code"} {
		t.put(name, "TEXT OF "+filepath.Base(name))
	}
	e := t.skillPrompt("/look given.txt", []string{"--disallowedTools", "Read(denied)"},
		llmtest.Use(call("Edit", args{"file_path": "given.txt", "old_string": "TEXT", "new_string": "NEW"}))).exits(0)
	t.has(e.requests[0].Said, "TEXT OF given.txt", "TEXT OF beside.md")
	equal(t, e.requests[0].Count("TEXT OF"), 2)
	equal(t, t.get("given.txt"), "NEW OF given.txt")
}

func TestSkillOverridesHide(tt *testing.T) {
	t := newTrial(tt)
	for _, name := range []string{"gone", "typed", "named"} {
		t.put("~/.claude/commands/"+name+".md", "ABOUT "+name)
	}
	t.put("~/.claude/settings.json", `{"skillOverrides": {"gone": "off", "typed": "user-invocable-only", "named": "name-only"}}`)
	t.put(".claude/settings.json", `{"skillOverrides": {"gone": "on"}}`)
	e := t.play(llmtest.Use(skillCall("gone", ""), skillCall("typed", "")))
	t.has(e.last().System, "- named")
	t.lacks(string(e.last().Body), "ABOUT")
	t.has(t.skillPrompt("/typed", nil).exits(0).last().Said, "ABOUT typed")
	t.skillPrompt("/gone", nil).exits(1)
}
