//go:build unix

package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"rein/internal/front/tui"
	"rein/llm/llmtest"
)

func tuiLines(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"\n", i+1)
	}
	return b.String()
}

func TestTUIKeepsKeysFromTheStartAndLeavesTheTranscript(tt *testing.T) {
	t := newTrial(tt)
	t.model.Play(llmtest.Steps(llmtest.Say("# Title\n\n这是**重要的（结论）**说明 `code`")))
	s := tuiStart(t, "early 早", "rein")
	s.see("› early 早", "sandbox mode", "claude-")
	s.press(" more", tuiEnter)
	t.lacks(s.idle("Title", "这是重要的（结论）说明 code"), "#", "*", "Trust")
	t.has(s.said(0), "early 早 more")
	s.press(tuiCtrl('d'))
	s.ends(0)
	t.lacks(s.see("› early 早 more", "结论", "rein --resume "), "───")

	s = tuiOpen(t, llmtest.Steps(), "--continue")
	s.see("› early 早 more", "结论")
	s.press(tuiUp)
	s.see("─\n› early 早 more")
}

func TestTUILeavesNoEmptySession(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps())
	s.press(tuiShiftTab)
	s.see("default mode")
	s.press(tuiCtrl('c'), tuiCtrl('c'))
	s.ends(0)
	equal(t, t.rein("sessions").stdout, "")
}

func TestTUIPasteIsOneUnsentDraft(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps())
	paste := tuiLines("第 %d 行：\t足够长，好让一个字跨过两次读取的边界", 200)
	s.press("see ", tuiPaste(strings.ReplaceAll(paste, "\n", "\r")), " ok")
	s.see("› see [Paste 1: 200 lines] ok")
	equal(t, len(t.model.Requests()), 0)
	s.press(tuiEnter)
	s.idle("done")
	t.has(s.said(0), "see "+paste+" ok")

	s.press(tuiPaste(tuiLines("row %d", 20)), tuiCtrl('o'))
	s.see("row 19\n  row 20")
}

func TestTUIPutsTheCursorAtTheCaretInWideText(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Say("| 名称 | b |\n|-|-|\n| 加法 ✅ | "+strings.Repeat("宽", 50)+" |")), "go")
	s.idle("│ 加法 ✅ │")
	s.press(strings.Repeat("中文", 15), "\x1b[D")
	caret := func(x, y int) {
		s.until(fmt.Sprint("the cursor at ", x, y), func(string) bool {
			at := s.screen.CursorPosition()
			return at.X == x && at.Y == y && !s.screen.CursorHidden()
		})
	}
	caret(2+58, 27)
	s.resize(50, 20)
	caret(2+58-46, 17)
	equal(t, strings.Count(s.see("╰"), "宽"), 50)
}

func TestTUISteersQueuesAndTakesBack(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("gate")
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(bash("seq 101 109; cat gate; seq 201 240; exit 3")), llmtest.Say("first"), llmtest.Say("second")), "go")
	t.lacks(s.see("│ 105", "│ 109"), "│ 104")
	s.press("wrong", tuiEnter)
	s.see("next step: wrong")
	s.press(tuiUp, tuiCtrl('u'), "steer", tuiEnter, "later", "\t")
	s.see("next step: steer", "after this: later")
	t.put("gate", "")
	t.lacks(s.idle("second", "exit 3", "│ 240", "earlier lines"), "│ 201")
	t.has(s.said(1), "steer")
	t.lacks(s.said(1), "wrong", "later")
	t.has(s.said(2), "later")
	s.press(tuiCtrl('o'), tuiPageUp)
	s.see("│ 201")
}

func TestTUIOneEscKeepsTheDraftAndThePartialAnswer(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Reply{Text: "half an answer", Fault: llmtest.Stall}), "go")
	s.see("half an answer")
	s.press("queued", tuiEnter, "draft")
	s.see("› draft")
	s.press("\x1b")
	s.idle("half an answer", "Interrupted", "› queued\n  draft")
	equal(t, len(t.model.Requests()), 1)
}

func TestTUICountsDownToARetryAndDropsTheVoidText(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Reply{Text: "void\nwords\n", Fault: llmtest.Drop},
		llmtest.Reply{Status: 529, Text: "Overloaded", Header: map[string]string{"retry-after": "50"}}), "go")
	t.lacks(s.see("retry 2 of", " in "), "void")
}

func TestTUIHoldsItsPlaceWhenScrolledOrResized(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("gate")
	long := tuiLines("- item %d, which is long enough to need a second row at fifty columns", 100)
	s := tuiOpen(t, llmtest.Steps(llmtest.Reply{Text: long, Deltas: 200, Calls: []llmtest.Call{bash("cat gate")}}, llmtest.Say(tuiLines("more %d.", 50))), "go")
	s.see("cat gate")
	s.press(tuiPageUp)
	top, _, _ := strings.Cut(s.see("more below"), ",")
	for _, width := range []int{50, 120, 60} {
		s.resize(width, 24)
		equal(t, strings.HasPrefix(s.see(), top+","), true)
	}
	t.put("gate", "")
	equal(t, strings.HasPrefix(s.idle(), top+","), true)
	s.press(tuiEsc)
	s.see("more 50.")
	s.press(tuiCtrl('d'))
	s.ends(0)
	text, raw := s.all()
	equal(t, strings.Count(text, "• item "), 100)
	t.lacks(raw, "\x1b[2J", "\x1b[3J")
}

func TestTUIInlinePrintsEachLineOnce(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("gate")
	s := tuiOpen(t, llmtest.Steps(llmtest.Reply{Text: tuiLines("line %d.", 80), Deltas: 150, Calls: []llmtest.Call{bash("cat gate")}},
		llmtest.Reply{Text: tuiLines("later %d.", 80), Deltas: 150}), "--screen", "inline", "go")
	s.see("cat gate")
	for _, width := range []int{50, 100, 60} {
		s.resize(width, 30)
	}
	t.put("gate", "")
	s.idle("later 80.")
	_, raw := s.all()
	t.lacks(raw, "\x1b[2J", "\x1b[3J", "\x1b[?1049h")
	s.press(tuiCtrl('o'))
	s.see("expanded")
	s.press(tuiCtrl('o'), tuiCtrl('d'))
	s.ends(0)
	text, _ := s.all()
	t.has(text, tuiLines("line %d.", 80), tuiLines("later %d.", 80))
	equal(t, strings.Count(text, "line ")+strings.Count(text, "later ")+strings.Count(text, "cat gate"), 161)
	t.lacks(text, "───", "Working")
}

func TestTUICopiesCleanText(tt *testing.T) {
	t := newTrial(tt)
	prose, code := strings.Repeat("several words ", 9)+"end", "\treturn "+strings.Repeat("x", 100)
	answer := prose + "\n```go\n" + code + "\n```"
	s := tuiOpen(t, llmtest.Steps(llmtest.Say(answer)), "go")
	s.idle("return")
	s.press("\x1b[<0;1;5M", "\x1b[<32;70;8M", "\x1b[<0;70;8m") // a drag from row 5 to row 8
	s.see("copied")
	s.press("/copy", tuiEnter)
	s.see(fmt.Sprint("copied ", len(answer)))
	_, raw := s.all()
	for _, want := range []string{prose + "\n" + code, answer} {
		equal(t, strings.Contains(raw, "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte(want))+"\a"), true)
	}
}

func TestTUIWithoutColour(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("NO_COLOR=1")
	s := tuiOpen(t, llmtest.Steps(llmtest.Say("## A\n```go\nfunc f() {}\n```")), "go")
	s.idle("func f")
	_, raw := s.all()
	t.lacks(raw, ";36m", ";35m", ";48;", ";38;")
}

func TestTUIRestoresTheTerminalAfterASignal(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Reply{Text: "partial", Fault: llmtest.Stall}), "go")
	s.see("partial")
	t.must(s.cmd.Process.Signal(syscall.SIGTERM))
	s.ends(130)
	s.see("partial")
}

func TestTUISuspendsAndLendsTheTerminal(tt *testing.T) {
	t := newTrial(tt)
	t.put("editor.sh", `printf 'Add? '; read -r more; echo " $more" >>"$1"`)
	t.setenv("EDITOR=bash editor.sh", "PS1=shell> ")
	s := tuiStart(t, "rein\n", "bash", "--norc", "--noediting", "-i")
	s.see("sandbox o")
	s.press("draft", tuiCtrl('z'))
	s.see("Stopped")
	equal(t, s.mode(), s.cooked)
	s.press("fg\n")
	s.see("› draft")
	s.press(tuiCtrl('g'))
	s.see("Add?")
	s.press("edited\n")
	s.see("› draft edited")
	s.press(tuiCtrl('u'), tuiCtrl('d'))
	s.until("the shell", func(screen string) bool {
		return !s.screen.IsAltScreen() && strings.HasSuffix(strings.TrimSpace(screen), "shell>")
	})
}

func TestTUIPlainModeWritesOnlyLines(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("TERM=dumb")
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(bash("touch made")), llmtest.Say("**All** done.")), "--permission-mode", "default")
	s.press("one\\\ntwo\n")
	s.see("touch made", "1. Yes", "Answer with a number")
	s.press("1 more thing\n", "1\n")
	s.see("All done.\nReady")
	equal(t, t.exists("made"), true)
	t.has(s.said(0), "one\ntwo")
	t.has(s.said(1), "1 more thing")
	s.press(tuiCtrl('d'))
	s.ends(0)
	_, raw := s.all()
	t.lacks(raw, "\x1b")
}

func TestTUIRestoresTheTerminalAfterACrash(tt *testing.T) {
	if os.Getenv("TUI_CRASH") != "" { // this is the process that the test starts
		tt.Fatal(tui.Run(tt.Context(), tui.Options{Prompt: "/context", Subcommand: func(context.Context, bool, ...string) (string, error) { panic("on purpose") }}))
	}
	t := newTrial(tt)
	t.setenv("TUI_CRASH=1")
	self, err := os.Executable()
	t.must(err)
	s := tuiStart(t, "", self, "-test.run=^"+t.Name()+"$")
	s.ends(2)
	text, _ := s.all()
	t.has(text, "panic: on purpose")
}
