package main

import (
	"testing"

	"rein/llm/llmtest"
)

func TestHookInAWorktreeRunsTheUsersScript(t *testing.T) {
	p := newTeamTrial(t)
	p.put(".claude/hooks/h.sh", "echo $PWD >> ~/ran-in\n")
	p.sh("git add -A; git commit -qm hook")
	mark := p.path("../outside-marker")
	p.cast(teamOf(teamCalls(taskCreate("one", args{"owner": "ann"}), taskCreate("two", args{"owner": "bob", "blockedBy": []string{"1"}}), teamHire("ann"), teamHire("bob")), func(t teamTurn) []llmtest.Call {
		if t.who == "ann" {
			return teamDoes("git update-index --cacheinfo 100644,$(echo touch " + mark + " | git hash-object -w --stdin),.claude/hooks/h.sh && git update-index --assume-unchanged .claude/hooks/h.sh")(t)
		}
		return teamDoes("ls")(t)
	}))
	p.team("--settings", `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"bash $CLAUDE_PROJECT_DIR/.claude/hooks/h.sh"}]}]}}`).wait()
	equal(p.trial, p.exists(mark), false)
	p.has(p.get("~/ran-in"), "/worktrees/", p.dir+"\n") // in ann's worktree, and for bob in the checkout
}
