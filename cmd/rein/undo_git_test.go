package main

import (
	"strings"
	"testing"

	"rein/llm/llmtest"
)

// undoRepository has two commits, a branch, a tag, a stash, and work that is
// staged, unstaged and untracked.
func undoRepository(tt *testing.T) *trial {
	t := newTrial(tt)
	t.sh(`git init -q; echo 1 >f; git add f; git commit -qm one; git checkout -qb topic/x; echo t >t; git add t; git commit -qm topic
		git checkout -q main; echo 2 >f; git commit -qam two; git tag -am v v1; echo stashed >f; git stash -q
		echo staged >f; git add f; echo unstaged >f; echo draft >untracked; echo '.script-*' >.git/info/exclude`)
	return t
}

const undoGitState = "git for-each-ref; git symbolic-ref HEAD; git stash list; git status --porcelain; git diff --cached; git diff; git log --oneline --all; git fsck --no-dangling 2>&1"

func TestUndoBringsBackGitHistory(tt *testing.T) {
	const destroy = "git reset -q --hard HEAD~; git branch -qD topic/x; git tag -d v1; git stash clear; git clean -qfd; "
	const prune = "git reflog expire --expire=now --all; git gc -q --prune=now"
	for name, c := range map[string]struct{ setup, script string }{
		"loose":   {"true", destroy},
		"pruned":  {"true", destroy + prune},
		"packed":  {"git gc -q", destroy + prune},
		"removed": {"git gc -q", "rm -rf .git f || true"},
	} {
		tt.Run(name, func(tt *testing.T) {
			t := undoRepository(tt)
			t.sh(c.setup)
			before := t.sh(undoGitState)
			t.undoRunWith(undoUnconfined, c.script)
			t.sh("touch -c f; git status || true") // which rewrites the index
			t.has(t.undo(), "rein undo --git")
			t.has(t.undo("--git"), "refs/heads/topic/x", "refs/stash")
			equal(t, t.sh(undoGitState), before)
		})
	}
}

func TestUndoLeavesGitAlone(tt *testing.T) {
	t := undoRepository(tt)
	const gitFiles = "find .git -type f | sort | xargs cksum"
	untouched := t.sh(gitFiles)
	t.undoRun("echo agent >f")
	t.undo()
	equal(t, t.sh(gitFiles), untouched)

	t.undoRun("echo agent >f; git commit -qam agent")
	committed := t.sh(gitFiles)
	t.undo()
	equal(t, t.get("f"), "unstaged\n")
	equal(t, t.sh(gitFiles), committed)

	t.undo("--git")
	equal(t, t.sh("git log -1 --format=%s"), "two\n")
	t.rein("redo", "--yes").exits(0)
	equal(t, t.sh("git log -1 --format=%s"), "agent\n")
}

func TestUndoSavesARefThatHasMovedOn(tt *testing.T) {
	t := undoRepository(tt)
	t.undoRun("git reset -q --hard HEAD~")
	t.sh("git commit -q --allow-empty -m user; git pack-refs --all")
	t.has(t.undo("--git"), "refs/heads/main: changed since", "refs/rein-undo/")
	equal(t, t.sh("git log -1 --format=%s; git for-each-ref --format='%(subject)' refs/rein-undo"), "user\ntwo\n")
}

func TestUndoWritesNoRefToAMissingCommit(tt *testing.T) {
	t := undoRepository(tt)
	t.undoRun("git branch -qD topic/x")
	t.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
	t.has(t.undo("--git"), "topic/x: the commit that it named is gone")
	t.lacks(t.sh("git branch"), "topic")
}

func TestUndoHoldsALargePack(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.config/rein/settings.json", `{"undo": {"maxFileMB": 1}}`)
	t.sh("git init -q; head -c 4300000 /dev/urandom >big; git -c core.compression=0 add big; git commit -qm big; git -c core.compression=0 gc -q; rm big")
	t.undoRunWith(undoUnconfined, "rm -rf .git || true")
	t.undo("--git")
	equal(t, strings.TrimSpace(t.sh("git fsck 2>&1; git cat-file -s HEAD:big")), "4300000")
}

func TestUndoSnapshotsBeforeAnApprovedReset(tt *testing.T) {
	t := undoRepository(tt)
	t.playWith([]string{"--allowedTools", "Bash(git reset --hard)"}, llmtest.Use(bash("git reset --hard")))
	equal(t, t.get("f"), "2\n")
	t.undo()
	equal(t, t.get("f"), "unstaged\n")
	t.undo("--git")
	equal(t, t.sh("git show :f"), "staged\n")
}

func TestUndoCoversALinkedWorktreesHistory(tt *testing.T) {
	t := newTrial(tt)
	t.permissionNeedsSandbox()
	t.sh("git init -q; git commit -qm one --allow-empty; git branch keep; git worktree add -q ../linked")
	t.dir = t.path("~/linked")
	before := t.sh("git commit -qm two --allow-empty; git show-ref")
	t.has(t.try(bash("rm -rf ../project/.git/objects"))[0].Text, "Not run", "undo could not bring back")
	t.undoRun("git update-ref -d refs/heads/keep; git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
	t.undo("--git")
	equal(t, t.sh("git fsck --no-progress; git show-ref"), before)
}

func TestUndoPointsToTheFolderThatHasTheCheckpoints(tt *testing.T) {
	t := newTrial(tt)
	t.undoRunWith(undoUnconfined, "git init -q app; echo x > app/file")
	top := t.dir
	t.dir = t.path("app")
	t.has(t.rein("undo").exits(0).stderr, "There are checkpoints for "+top+":")
}

func TestUndoLeavesTheWorkOfOtherWorktrees(tt *testing.T) {
	t := undoRepository(tt)
	t.sh("git worktree add -q -b rein/w/work ../w; git branch rein/done/work")
	// As if a subagent committed while a command of the main agent ran.
	const commit = "cd ../w; echo w >>w; git add w; git commit -qm child"
	t.undoRunWith(undoUnconfined, "echo agent >f; "+commit)
	t.lacks(t.undo(), "--git")

	t.undoRunWith(undoUnconfined, "git branch -qD topic/x rein/done/work; "+commit)
	const child = "cd ../w; git log --oneline; git reflog; git status --porcelain"
	before := t.sh(child)
	t.undo("--git", "--force")
	equal(t, t.sh(child), before)
	t.has(t.sh("git branch"), "topic/x", "rein/done/work")

	t.dir = t.path("~/w") // where the branch is the agent's own
	t.undoRunWith(undoUnconfined, "git reset -q HEAD~")
	t.undo("--git")
	equal(t, t.sh(child), before)
}
