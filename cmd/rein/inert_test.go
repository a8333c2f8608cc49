//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"rein/internal/jsonx"
	"rein/llm/llmtest"
)

const (
	// inertWide is what even git and a file system that wants UTF-8 take: C1 controls and bidi overrides.
	inertWide = "\u009b7777m\u009d0;t\u009c\u0090q\u009c\u202e\u2066"
	// inertPayload also has a CSI, OSC 52, OSC 8, a title, a DCS, a carriage return and a backspace.
	inertPayload = inertWide + "\x1b[7777m\x1b]52;c;AAAA\a\x1b]8;;x:y\x1b\\\x1b]0;t\a\x1bPq\x1b\\<\r>\b"
)

// planted returns the payload, after a mark that says where it comes from.
func planted(source string) string { return "Z" + source + inertPayload }

// inertWitness looks at all that reaches terminals.
type inertWitness struct {
	*trial
	seen strings.Builder
}

func (w *inertWitness) judge(what, raw string) {
	w.Helper()
	w.seen.WriteString(raw)
	for _, live := range []string{"\x1b[7777", "\x1b]52", "\x1b]8", "\x1b]0", "\x1bP", "\r>", "\b", "\u009b", "\u009d", "\u0090", "\u202e", "\u2066"} {
		if i := strings.Index(raw, live); i >= 0 {
			w.Errorf("%s: %q is live in %q", what, live, raw[max(0, i-80):min(len(raw), i+20)])
			return
		}
	}
	if !utf8.ValidString(raw) {
		w.Errorf("%s: a byte that is no UTF-8 is live", what)
	}
}

// ended waits for the program on a terminal, and judges what it wrote.
func (w *inertWitness) ended(s *tuiSeat) {
	w.Helper()
	_ = s.cmd.Wait() // a failure is worth judging too
	s.ends(s.cmd.ProcessState.ExitCode())
	_, raw := s.all()
	w.judge(fmt.Sprintf("%+q", s.cmd.Args), raw)
}

// run says no to any question, and then ends the input.
func (w *inertWitness) run(args ...string) {
	w.Helper()
	w.ended(tuiStart(w.trial, "n\n"+strings.Repeat(tuiCtrl('d'), 4), append([]string{"rein"}, args...)...))
}

// shown asserts that the sources did get to a terminal, and starts afresh.
func (w *inertWitness) shown(what, sources string) {
	w.Helper()
	for source := range strings.FieldsSeq(sources) {
		if !strings.Contains(w.seen.String(), "Z"+source) {
			w.Errorf("%s never showed the %s", what, source)
		}
	}
	w.seen.Reset()
}

func inertPlant(t *trial) {
	t.dir = t.path("~/" + strings.ReplaceAll(planted("folder"), "\r", "")) // with that, git could make no worktree
	t.put(planted("name"), planted("content")+"\x9b7777m\nZcontent\n")
	t.put("a.txt", "one\n")
	t.sh("git init -qb 'Zbranch" + inertWide + "' && git add . && git commit -qm '" + planted("commit") + "'")
	quoted := func(source string) string { return strconv.QuoteToASCII(planted(source)) }
	t.put("~/.claude/skills/Zskill"+inertWide+"/SKILL.md", "---\ndescription: x\n---\nx")
	t.put("~/.claude/skills/aplain/SKILL.md", "---\ndescription: "+quoted("skill")+"\nargument-hint: "+quoted("hint")+"\n---\nx")
	t.put("~/.claude/agents/a.md", "---\nname: "+quoted("role")+"\ndescription: "+quoted("role")+"\n---\nx")
	t.put("~/hook.json", string(jsonx.Encode(args{"systemMessage": planted("hook")})))
	hooks := func(commands ...string) args {
		var list []args
		for _, command := range commands {
			list = append(list, args{"type": "command", "command": command})
		}
		return args{"UserPromptSubmit": []args{{"hooks": list}}}
	}
	t.put("~/.claude/settings.json", string(jsonx.Encode(args{
		"hooks":       hooks("cat ~/hook.json", "echo '"+planted("hook")+"' >&2; exit 1"),
		"permissions": args{"defaultMode": "default", "allow": []string{"Bash", "Memory", "mcp__old"}, "deny": []string{"Read(" + planted("rule") + ")"}},
	})))
	t.put(".claude/settings.json", string(jsonx.Encode(args{"hooks": hooks("echo '" + planted("grant") + "'")})))
	t.put("~/mcp.json", string(jsonx.Encode(args{"mcpServers": args{
		"old":             mcpOld(string(jsonx.Encode([]args{{"name": planted("tool"), "description": planted("tool")}})), "result={}"),
		planted("server"): args{"command": "bash", "args": []string{"-c", "echo '" + planted("mcperror") + "' >&2; exit 1"}},
	}})))
}

// inertScript fails once, then makes calls, then answers, for each prompt.
func inertScript() llmtest.Script {
	var failed atomic.Bool
	return func(r *llmtest.Request) llmtest.Reply {
		switch {
		case strings.Contains(r.Said, "Zerrand"):
			return llmtest.Say(planted("report"))
		case len(r.Results) > 0 || !strings.Contains(r.Said, "Ztitle"):
			return llmtest.Reply{Text: "```\n" + planted("answer") + "\n```\n[a](" + inertPayload + ")\n\nThe end.", Deltas: 100}
		case failed.CompareAndSwap(false, true):
			return llmtest.Reply{Status: 500, Text: planted("apierror"), Header: fails(500).Header}
		}
		failed.Store(false)
		return llmtest.Reply{Thinking: planted("thinking"), Text: planted("text"), Deltas: 50, Calls: []llmtest.Call{
			call("TodoWrite", args{"todos": []args{{"content": planted("todo"), "status": "in_progress"}}}),
			call("TaskCreate", args{"subject": planted("task"), "description": planted("task")}),
			call("Memory", args{"action": "save", "name": "note", "text": planted("memory")}),
			call("Agent", args{"description": planted("child"), "prompt": planted("errand")}),
			call("Read", args{"file_path": planted("name")}),
			bash("echo '" + planted("input") + "' >> Z*; git branch; false"), bash("cat Z*; false"),
			call("Write", args{"file_path": planted("written") + fmt.Sprint(len(r.Body)), "content": planted("diff")}),
		}}
	}
}

func TestNoEscapeSequenceArrivesLive(tt *testing.T) {
	t := newTrial(tt)
	inertPlant(t)
	t.model.Play(inertScript())
	w := &inertWitness{trial: t}
	mcp := "--mcp-config=" + t.path("~/mcp.json")

	for _, screen := range []string{"full", "inline", "plain"} {
		inertTalk(w, screen, mcp)
		w.shown(screen, "folder grant hook apierror thinking text task child name input content branch written diff answer memory mcperror server title")
	}
	for _, format := range [][]string{{"text"}, {"json"}, {"stream-json", "--include-partial-messages"}} {
		w.run(append([]string{"-p", planted("title"), mcp, "--output-format"}, format...)...)
		w.shown(format[0], "hook apierror answer")
	}
	t.model.Play(llmtest.Steps(llmtest.Use(call("Write", args{"file_path": planted("written"), "content": planted("diff")})),
		llmtest.Reply{Status: 400, Text: planted("apierror")}))
	w.run("-p", planted("title"), "--worktree=side", "--permission-mode=acceptEdits")
	w.shown("a failure", "apierror")

	inertWalk(w, commandFor(nil), inertArguments(t, mcp))
	w.shown("the subcommands", "folder title task memory schedule server mcperror grant rule written diff name input")
}

// inertTalk has a conversation on one of the screens.
func inertTalk(w *inertWitness, screen, mcp string) {
	s := tuiStart(w.trial, "", "rein", mcp, "--screen", screen, planted("title"))
	enter, ready := tuiEnter, " answers"
	if screen == "plain" {
		enter, ready = "\n", "Answer with a number."
	}
	for _, question := range []string{"Trust this", "Allow this use of Write"} {
		s.until(question, func(screen string) bool {
			return strings.Contains(screen[max(0, strings.Index(screen, question)):], ready) && strings.Contains(screen, question)
		})
		s.press("1", strings.TrimPrefix(enter, tuiEnter))
	}
	s.idle("The end.")
	for _, step := range [][2]string{{"/memory show note", "Zmemory"}, {"/mcp", "Zmcperror"}, {"/tasks", "[pending] Ztask"}, {"/trace", "steps:"}, {"/agents", "Agents"}} {
		_, before := s.all()
		s.press(step[0], " ", enter)
		s.until(step[1], func(string) bool { return strings.Contains(string(s.output[len(before):]), step[1]) })
	}
	if screen == "plain" {
		s.press(enter)
	} else {
		s.press(tuiEnter)
		s.see("Zreport")
		s.press(tuiEsc, "/ap")
		s.see("Zskill")
		s.press(tuiCtrl('u'), "@Zn")
		s.see("› Zname")
		s.press(tuiCtrl('u'), tuiCtrl('o'))
	}
	s.press(tuiCtrl('d'))
	w.ended(s)
}

// inertArguments has those of the commands that need any, or that show more with them.
func inertArguments(t *trial, mcp string) map[string][][]string {
	odd := planted("argument")
	t.rein("cron", "add", "@yearly", planted("schedule")).exits(0)
	return map[string][][]string{
		"team": {{"-p", odd}}, "trace": {{}, {"--html=-"}}, "undo": {{}, {"--list"}}, "login": {{odd}}, "logout": {{odd}},
		"permissions explain": {{"rm " + odd}},
		"memory show":         {{"note"}}, "memory search": {{"Zmemory"}, {"Ztitle"}}, "memory edit": {{odd}}, "memory delete": {{odd}}, "memory restore": {{odd}},
		"tasks show": {{"1"}}, "tasks add": {{odd}}, "tasks edit": {{"2", "--subject", odd}}, "tasks close": {{"2", "--result", odd}},
		"cron add": {{odd, odd}}, "cron remove": {{odd}}, "cron run": {{"--once"}}, "cron install": {{"--dry-run"}},
		"worktrees show": {{"side"}}, "worktrees clean": {{"side", "--force"}},
		"mcp list": {{mcp}}, "mcp get": {{mcp, "old"}, {mcp, planted("server")}}, "mcp login": {{mcp, "--no-browser", odd}}, "mcp logout": {{odd}},
		"mcp add": {{odd, "--", "false", odd}}, "mcp add-json": {{odd, odd}}, "mcp remove": {{odd}},
		"eval": {{odd}}, "eval new": {{t.path("~/" + odd), "--check=false"}}, "eval verify": {{odd}}, "eval export": {{t.path("~/" + odd + "s")}},
		"serve": {{"--listen=127.0.0.1:0", "--schedules=false"}},
	}
}

// inertWalk runs each command below cmd, and again with --json if it has that.
func inertWalk(w *inertWitness, cmd *cobra.Command, arguments map[string][][]string) {
	for _, sub := range cmd.Commands() {
		path := strings.Fields(sub.CommandPath())[1:]
		rows := arguments[strings.Join(path, " ")]
		if rows == nil {
			if rows = [][]string{nil}; sub.ValidateArgs(nil) != nil {
				w.Errorf("%s needs a row in inertArguments", sub.CommandPath())
			}
		}
		for _, row := range rows {
			line := slices.Concat(path, row)
			switch sub.CommandPath() {
			case "rein serve":
				s := tuiStart(w.trial, "", append([]string{"rein"}, line...)...)
				s.see("Serving")
				w.must(s.cmd.Process.Signal(os.Interrupt))
				w.ended(s)
			case "rein acp":
				w.ended(tuiStart(w.trial, `{"id":1,"method":"session/list"}`+"\n"+tuiCtrl('d'), "rein", "acp"))
			default:
				w.run(line...)
			}
			if sub.Flag("json") != nil {
				w.run(append(line, "--json")...)
			}
		}
		inertWalk(w, sub, arguments)
	}
}
