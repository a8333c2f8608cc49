package main

import (
	"strings"
	"testing"

	"rein/llm/llmtest"
)

// These tests are of what models and people get slightly wrong.

func TestTeamTakesFlagsAsReinDoes(t *testing.T) {
	p := newTeamTrial(t)
	p.cast(teamOf(nil, nil))
	e := p.rein("team", "--disallowedTools", "Grep", "Glob", "Reach the goal.", "-p").exits(0)
	p.lacks(strings.Join(e.last().Tools, " "), "Grep", "Glob")
	p.has(e.last().Said, "Reach the goal.")
	p.has(p.rein("team", "--help").exits(0).stdout, "--screen", "--teammates")
	p.has(p.team("--include-partial-messages").wait().exits(2).stderr, "needs --output-format stream-json")
}

func TestTeamOwnersAreNamedInAnyLetterCase(t *testing.T) {
	p := newTeamTrial(t)
	p.cast(teamOf(teamCalls(taskCreate("one", args{"owner": "Ann"}), taskCreate("two", nil),
		call("TaskUpdate", args{"taskId": "2", "owner": "ANN", "status": "in_progress"}), teamHire("Ann")), teamDoes("touch tID")))
	p.team().wait().exits(0)
	equal(p.trial, p.sh("git status --short"), "?? t1\n?? t2\n")
}

func TestTeamWaitsForTheLeadsSubagent(t *testing.T) {
	p := newTeamTrial(t)
	waiting := make(chan struct{})
	others := teamOf(teamCalls(taskCreate("one", nil), call("Agent", args{"description": "scout", "prompt": "Look around."})), teamDoes("touch tID"))
	p.cast(func(t teamTurn) llmtest.Reply {
		switch scout := t.Has("Look around.") && !t.Has("Reach the goal."); {
		case scout && len(t.Results) == 0:
			<-waiting
			return llmtest.Use(bash("cat list")) // a step more than the lead needs to stop
		case scout:
			return llmtest.Say("The scout's findings.")
		case t.hears("The scout's findings."):
			return llmtest.Use(teamHire("ann"))
		case t.hears("No teammate is free"):
			close(waiting)
		}
		return others(t)
	})
	p.team().wait().exits(0)
	equal(p.trial, p.exists("t1"), true)
}

func TestTeamKeepsIgnoredFilesThatATeammateWrote(t *testing.T) {
	p := newTeamTrial(t)
	p.put(".gitignore", "data/\n")
	p.cast(teamOf(teamCalls(taskCreate("one", nil), teamHire("ann")), func(t teamTurn) []llmtest.Call {
		if !t.briefed() {
			return nil
		}
		return teamCalls(call("Write", args{"file_path": "data/seed.sql", "content": "rows\n"}), t.done())
	}))
	p.has(p.team().wait().exits(0).stderr, "ann's worktree is kept", "data/seed.sql")
	p.has(p.all("ann"), "Git ignores data/seed.sql")
	equal(p.trial, p.sh(`cat "$(git worktree list --porcelain | sed -n '/-ann$/s/^worktree //p')/data/seed.sql"`), "rows\n")
}

func TestTeamLandsNothingOfATaskThatWaits(t *testing.T) {
	p := newTeamTrial(t)
	p.cast(teamOf(teamCalls(taskCreate("one", nil), taskCreate("two", args{"owner": "nobody"}), teamHire("ann")), func(t teamTurn) []llmtest.Call {
		if !t.briefed() {
			return nil
		}
		return teamCalls(bash("touch early"), call("TaskUpdate", args{"taskId": "1", "status": "completed", "addBlockedBy": []string{"2"}}))
	}))
	p.team().wait().exits(1)
	p.has(p.all("ann"), "waits for #2")
	equal(p.trial, p.exists("early"), false)
}

func TestTeamCheckSparesAReadOnlyTeammate(t *testing.T) {
	p := newTeamTrial(t)
	hire := call("Agent", args{"name": "ann", "description": "d", "prompt": "Review.", "subagent_type": "Explore"})
	p.cast(teamOf(teamCalls(taskCreate("review", args{"owner": "ann"}), hire, teamHire("bob")), teamDoes("cat list")))
	p.team("--settings", `{"team": {"check": "make test"}}`).wait().exits(0)
	p.has(p.all("bob"), "No task is ready for you")
	p.lacks(p.all("ann"), "No task is ready for you")
}

// The sandbox guards the files of a worktree, but a commit can be made without any.
func TestTeamResultWithAGuardedFileStaysOut(t *testing.T) {
	const stage = "git update-index --add --cacheinfo 100644,$(echo {} | git hash-object -w --stdin),NAME && git update-index --assume-unchanged NAME"
	for _, name := range []string{".claude/settings.json", ".rein", ".mcp.json", "locked/file"} {
		t.Run(name, func(t *testing.T) {
			p := newTeamTrial(t)
			p.cast(teamOf(teamCalls(taskCreate("one", nil), teamHire("ann")), teamDoes(strings.ReplaceAll(stage, "NAME", name))))
			e := p.team("--disallowedTools", "Edit(locked/**)", "--allowedTools", "Bash(git *)").wait()
			equal(p.trial, p.sh("git status --short"), "")
			p.has(e.exits(1).stderr, "not in the checkout", name)
		})
	}
}
