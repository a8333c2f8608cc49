//go:build unix

package main

import (
	"image"
	"image/png"
	"strings"
	"syscall"

	"rein/llm/llmtest"
)

// This file has the real program write each of its stored formats. Fixtures
// outlast it, so add to the story, and keep what formats_test.go looks for.

const (
	formatsSession = "aaaaaaaa-0000-4000-8000-000000000000"
	formatsTeam    = "bbbbbbbb-0000-4000-8000-000000000000"
	formatsNoUndo  = `{"undo": {"enabled": false}}` // its copies of git's files would name the home folder
)

func (t *trial) formatsStory() {
	var picture strings.Builder
	t.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))))
	for name, content := range map[string]string{
		"list": "start\n", "changed": "before\n", "deleted": "was here\n", "sub/dot.png": picture.String(), "AGENTS.md": "Be brief.\n",
		".rein/skills/tidy/SKILL.md": "---\ndescription: Tidies.\n---\nSweep first.\n", ".rein/settings.json": `{"env": {"TRUSTED": "indeed"}}` + "\n",
		"~/.config/rein/settings.json": `{"undo": {"maxDays": 36500}}` + "\n",
	} {
		t.put(name, content)
	}
	t.sh("git init -q --template=; git add -A; git commit -qm start")
	t.rein("trust").exits(0)
	t.formatsFirstRun()
	t.formatsWithAHost()
	t.formatsInATerminal()
	t.playWith([]string{"--system-prompt", "Answer.", "--tools", "Bash", "--verify", "true", "--json-schema", `{"type": "object"}`},
		llmtest.Use(call("StructuredOutput", args{})))

	t.rein("tasks", "add", "Write the API", "--after", "1", "--check", "make test").exits(0)
	t.rein("cron", "add", "TZ=UTC 30 9 * * mon", "Run the tests", "--max-budget-usd", "1").exits(0)
	t.rein("cron", "add", "@in 0s", "Look around", "--disallowedTools", "Bash,Edit,Write,Grep,Glob,TodoWrite,Skill").exits(0)
	t.model.Play(llmtest.Steps(llmtest.Say("All is quiet.")))
	t.rein("cron", "run", "--once").exits(0)
	t.rein("memory", "search", "marmalade").exits(0)
	t.formatsWithATeam()

	t.model.Play(llmtest.Steps(serveWrite("served", "by the server\n"), llmtest.Say("Served.")))
	s := serveStart(t, "--settings", formatsNoUndo)
	s.follow(s.create(args{"prompt": "Serve a file."})).idle()
	s.stop(syscall.SIGTERM)
}

func (t *trial) formatsFirstRun() {
	first := llmtest.Use(
		mcpSearch("select:mcp__sample__echo"), mcpEcho("sample"), call("Skill", args{"skill": "tidy"}), call("Read", args{"file_path": "sub/dot.png"}),
		call("TodoWrite", args{"todos": []args{{"content": "Polish the brass", "status": "in_progress"}}}), taskCreate("Design the schema", nil),
		call("CronCreate", args{"cron": "@daily", "prompt": "Wind the clock"}), call("CronCreate", args{"cron": "@weekly", "prompt": "Never mind"}),
		call("CronDelete", args{"id": "s2"}), call("Memory", args{"action": "save", "name": "breakfast", "text": "The user likes marmalade."}),
		bash("shred list"), jobStart("true"), jobOutput(), call("Write", args{"file_path": "written", "content": "by a tool\n"}), bash("cd sub"),
		call("Agent", args{"description": "errand", "prompt": "Count the spoons.", "run_in_background": false}))
	first.Thinking = "Where to begin?"
	t.playWith(append(mcpFlags(args{"sample": mcpStdio("")}), "--session-id", formatsSession, "--effort", "low", "--disallowedTools", "Bash(shred *)"),
		llmtest.Reply{Status: 429, Text: "Not now.", Header: map[string]string{"Retry-After-Ms": "1"}}, first, llmtest.Say("Twelve spoons."))
	t.model.Play(llmtest.Steps(llmtest.Say("The account so far.")))
	t.rein("-p", "--continue", "/compact").exits(0)
}

func (t *trial) formatsWithAHost() {
	h := t.sdk(llmtest.Steps(llmtest.Use(
		call("AskUserQuestion", args{"questions": []args{{"question": "Which?", "options": []args{{"label": "Tea"}, {"label": "Coffee"}}}}}),
		call("ExitPlanMode", args{"plan": "Boil water."}), bash("mkdir ../made"), bash("echo after > ../changed; rm ../deleted"),
	)), "--continue", "--permission-prompt-tool=stdio", "--permission-mode=plan")
	h.send(args{"type": "user", "uuid": "first", "message": args{"content": "Make a drink."}})
	h.allow(h.asked(), "updatedInput", args{"answers": args{"Which?": "Tea"}})
	h.allow(h.asked(), "updatedPermissions", []args{{"type": "setMode", "mode": "default"}})
	for range 2 {
		q := h.asked()
		h.allow(q, "updatedPermissions", q.Get("request.permission_suggestions").Value())
	}
	h.result()
	h.hangUp().exits(0)
}

func (t *trial) formatsInATerminal() {
	s := tuiOpen(t, llmtest.Steps(llmtest.Say("A list."), llmtest.Say("A dead end.")), "--continue", "--permission-mode", "sandbox")
	s.press("What is @list for", tuiEnter)
	s.idle("A list.")
	s.press("A wrong turn", tuiEnter)
	s.idle("A dead end.")
	s.press("/rewind", tuiEnter)
	s.see("Rewind to before", "1 of ")
	s.press(tuiEnter)
	s.answer("1") // the conversation
	s.idle("Rewound")
	t.must(s.cmd.Process.Signal(syscall.SIGTERM))
	_ = s.cmd.Wait() // whatever its status
}

// formatsWithATeam leaves a result that has landed, and may not be written to the checkout.
func (t *trial) formatsWithATeam() {
	p := &teamPlay{trial: t}
	script := teamOf(teamCalls(taskCreate("Add a file", nil), teamHire("ann")), teamDoes("touch by-the-team"))
	p.cast(func(turn teamTurn) llmtest.Reply {
		reply := script(turn)
		reply.Thinking = "Step by step."
		return reply
	})
	t.formatsUseOpenAI()
	p.team("--session-id", formatsTeam, "--model", "openai/m", "--settings", formatsNoUndo, "--permission-mode", "default", "--allowedTools", "Bash(touch *)").wait().exits(1)
}

func (t *trial) formatsUseOpenAI() {
	t.setenv("OPENAI_BASE_URL="+t.model.URL+"/v1", "OPENAI_API_KEY="+testKey)
}
