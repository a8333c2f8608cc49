//go:build unix

package main

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func TestTUIAttachesFilesAndImages(tt *testing.T) {
	t := newTrial(tt)
	t.put("docs/设计说明.md", "the design")
	t.put("secret.txt", "hidden words")
	var picture bytes.Buffer
	t.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	t.put("my shot.png", picture.String())
	s := tuiOpen(t, llmtest.Steps(), "--disallowedTools", "Read(secret.txt)")
	s.press("看@设说")
	s.see("› docs/设计说明.md")
	s.press("\t", tuiPaste(strings.ReplaceAll(t.path("my shot.png"), " ", `\ `)), " and @secret.txt, me@example.com", tuiEnter)
	s.idle("Attached", "secret.txt is not attached", "done")
	t.has(s.said(0), "看@docs/设计说明.md", "the design")
	t.lacks(s.said(0), "hidden words")
	equal(t, t.model.Requests()[0].Has("image/png"), true)
}

func TestTUIRunsTheUsersOwnCommand(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(), "--permission-mode", "default", "--disallowedTools", "Bash(rm *)")
	s.press("!echo $((6*7)) | tee made", tuiEnter)
	s.idle("│ 42")
	s.press("!rm made", tuiEnter)
	s.idle("✗ Bash rm made")
	equal(t, t.get("made"), "42\n")
	equal(t, len(t.model.Requests()), 0)
	s.press("go", tuiEnter)
	s.idle("done")
	t.has(s.said(0), "42")
}

func TestTUIRewindsFilesAndConversationAndRedoes(tt *testing.T) {
	t := newTrial(tt)
	t.put("a.txt", "zero\n")
	s := tuiOpen(t, func(r *llmtest.Request) llmtest.Reply {
		if _, command, ok := strings.Cut(r.Said, "run: "); ok {
			command, _, _ = strings.Cut(command, "\n")
			return llmtest.Use(bash(command))
		}
		return llmtest.Say("done")
	})
	for _, command := range []string{"echo one >a.txt", "echo two >a.txt; echo b >b.txt", "echo three >a.txt"} {
		s.press("run: "+command, tuiEnter)
		s.idle("● Bash " + command)
	}
	s.press(tuiEsc, tuiEsc)
	s.see("Rewind to before", "a.txt, b.txt")
	s.press(tuiDown)
	s.see("b.txt  is deleted")
	s.press(tuiEnter)
	t.has(s.answer("1"), "- one", "+ three")
	t.lacks(s.idle("Rewound", "─\n› run: echo two"), "echo three")
	equal(t, t.get("a.txt"), "one\n")
	equal(t, t.exists("b.txt"), false)

	s.press(tuiCtrl('u'), "/redo", tuiEnter)
	s.idle("Redone", "echo three")
	equal(t, t.get("a.txt")+t.get("b.txt"), "three\nb\n")

	s.press("/rewind", tuiEnter)
	s.see("1 of 3")
	s.press(tuiEnter, "3") // the conversation alone
	s.idle("Rewound")
	t.model.Play(llmtest.Steps(llmtest.Say("afresh")))
	s.press(tuiCtrl('u'), "next", tuiEnter)
	s.idle("afresh")
	equal(t, t.get("a.txt"), "three\n")
	equal(t, t.model.Requests()[0].Has("echo two") && !t.model.Requests()[0].Has("echo three"), true)
}

func TestTUIResumesWithTheModeAndTheModel(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Say("about apples"), llmtest.Say("about pears")))
	s.press("/mode default", tuiEnter, "/model sonnet", tuiEnter, "first topic", tuiEnter)
	s.idle("about apples", "default mode")
	s.press("/clear", tuiEnter, "/mode plan", tuiEnter, "/model haiku", tuiEnter, "second topic", tuiEnter)
	t.lacks(s.idle("about pears", "plan mode"), "apples")
	equal(t, t.model.Requests()[1].Has("first topic"), false)
	s.press("/resume", tuiEnter, "FIRST")
	s.see("1 of 1", "about apples")
	s.press(tuiEnter, "on", tuiEnter)
	t.lacks(s.idle("› first topic", "done", "default mode", "sonnet"), "pears")
	t.has(t.model.Requests()[2].Model, "sonnet")

	s.press(tuiCtrl('r'), "second", tuiEnter)
	s.see("─\n› second topic")
}

func TestTUICommands(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/skills/greet/SKILL.md", "---\ndescription: Say hello nicely\n---\nGreet $ARGUMENTS warmly.")
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(call("Write", args{"file_path": "new.txt", "content": "fresh\n"}))), "--allowedTools", "Bash(make *)")
	s.press("/gre")
	s.see("Say hello nicely")
	s.press("\t", "Ada", tuiEnter)
	s.idle("done")
	t.has(s.said(0), "Greet Ada warmly.")
	for _, c := range [][2]string{
		{"/context", "your messages"}, {"/cost", "Tokens in"}, {"/diff", "● new.txt  +1"}, {"/permissions", "Bash(make *)"},
		{"/permissions explain git push", "another repository"}, {"/memory", "0 project notes"}, {"/help", "does: help, model"}, {"/export out.md", "Saved"},
		{"/export new.txt", "file exists"}, {"/mode nonsense", "not a permission mode"}, {"/model", "anthropic/claude-"},
	} {
		s.press(c[0], tuiEnter)
		s.see(c[1])
	}
	t.has(t.get("out.md"), "/greet Ada", "+fresh")
	equal(t, t.get("new.txt"), "fresh\n")
	s.press(tuiEsc, "/nonsense now", tuiEnter)
	s.idle("✗", "─\n› /nonsense now")

	t.model.Play(llmtest.Steps(llmtest.Say("written")))
	s.press(tuiCtrl('u'), "/init", tuiEnter)
	s.idle("written")
	t.has(s.said(0), "AGENTS.md")
	t.model.Play(llmtest.Steps(llmtest.Reply{Text: "on it", Fault: llmtest.Stall}))
	s.press("/goal the sky is blue", tuiEnter)
	s.see("on it")
	t.has(s.said(0), "a judge must see from your calls and their results that this is true: the sky is blue")
}
