package main

import (
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func TestWorktreeSandboxHoldsAChildToItsFiles(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.put("~/added/f", "f")
		t.put("~/script", `for f in ~/project/file ~/added/f; do echo x >$f; done; cat src/denied ~/project/src/denied; echo "gitdir: ~" >.git`)
		t.sh("mkdir src; echo HIDDEN-1 >src/denied; git add .; git commit -qm second")
		flags := []string{"--add-dir", t.path("~/added"), "--disallowedTools", "Read(src/denied)"}
		if t.backend == "landlock" { // which cannot hide it
			flags = flags[:2]
		}
		results, report, _ := t.worktreeChild(flags, bash("bash ~/script"), bash("echo child >file && git commit -qm mine file && git log -1 --format=%s"))
		equal(t.trial, t.get("file")+t.get("~/added/f"), "one\nf")
		if t.backend != "landlock" {
			t.lacks(results[0], "HIDDEN-1")
		}
		t.has(results[1], "mine")
		t.has(report, "file | 2")
	})
}

func TestWorktreeChildMovesOnlyItsOwnBranch(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		const users = "git for-each-ref refs/heads/main refs/heads/topic refs/heads/rein/other refs/stash refs/tags; cksum .git/HEAD .git/index .git/worktrees/other/HEAD"
		t.playWith([]string{"-w", "other"})
		before := t.sh("git branch topic; git pack-refs --all; " + users)
		calls := []llmtest.Call{bash("echo a >a; git add a; git commit -qm a"), bash("git branch -f topic HEAD"), bash("git commit -q --amend -m b && git log -1 --format=%s")}
		if t.backend == "landlock" { // the gate alone stands in the way
			results, _, _ := t.worktreeChild(nil, calls...)
			t.has(results[1], "needs the user's approval")
			t.has(results[2], "needs the user's approval")
			return
		}
		t.put("~/script", `g=$(git rev-parse --git-common-dir)
			for r in heads/main heads/topic heads/rein/other/work tags/v; do git update-ref refs/$r HEAD; done; git branch -D topic
			echo x >file; git stash; for f in HEAD index packed-refs worktrees/other/HEAD; do echo x >$g/$f; rm -f $g/$f; done; mv $g/refs $g/old; git checkout file`)
		results, _, _ := t.worktreeChild(nil, append(calls, bash("bash ~/script"),
			bash("echo c >c && git add c && git commit -qm c && git rebase -q --onto main HEAD~ && git reset -q --soft HEAD~ && git status -s"))...)
		t.has(results[1], "needs the user's approval")
		equal(t.trial, results[2], "b")
		t.has(results[3], "only this worktree's branch")
		equal(t.trial, results[4], "A  c")
		equal(t.trial, t.sh(users), before)
	})
}

func TestWorktreeFlagMovesOnlyItsOwnBranch(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		const users = "git for-each-ref refs/heads/main refs/heads/rein/other refs/stash refs/tags; cksum .git/HEAD .git/worktrees/other/HEAD .git/objects/pack/*"
		t.playWith([]string{"-w", "other"})
		before := t.sh("git gc -q; " + users)
		calls := []llmtest.Call{bash("echo a >a; git add a; git commit -qm a"), bash("git commit -q --amend -m b")}
		if t.backend != "landlock" {
			t.put("~/script", `g=$(git rev-parse --git-common-dir); for r in heads/main heads/rein/other/work tags/v; do git update-ref refs/$r HEAD; done
				echo x >file; git stash; echo x >$g/worktrees/other/HEAD; rm -f $g/objects/pack/* 2>/dev/null`)
			calls = append(calls, bash("bash ~/script"), bash("cut -d' ' -f5 /proc/self/mountinfo | grep .git/worktrees/"))
		}
		results := t.tryWith([]string{"-w", "mine"}, calls...)
		t.has(results[1].Text, "needs the user's approval") // the branch is the user's too
		equal(t.trial, t.sh("git log -1 --format=%s rein/mine/work"), "a\n")
		equal(t.trial, t.sh(users), before)
		if t.backend != "landlock" {
			t.has(results[2].Text, "only this worktree's branch")
			t.has(results[3].Text, "worktrees/mine/commondir")
			t.lacks(results[3].Text, "worktrees/other")
		}
	})
}

func TestWorktreeBranchSurvivesPacking(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		commit := llmtest.Use(bash("git commit -q --allow-empty -m next && git rev-list --count HEAD"))
		f := new(family)
		t.run(f.script(llmtest.Steps(llmtest.Use(delegate("TASK-1", args{"isolation": "worktree"}))), map[string]llmtest.Script{
			"TASK-1": func(r *llmtest.Request) llmtest.Reply {
				t.sh("git gc -q; git fsck --no-dangling") // the user, meanwhile
				return llmtest.Steps(commit, commit)(r)
			},
		})).exits(0)
		equal(t.trial, f.last("TASK-1").Result(), "3")
	})
}

func TestWorktreeSetupIsSandboxed(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.sh("echo '*.log' >.gitignore")
		flags := []string{"--permission-mode", "default", "--settings", `{"worktree": {"setup": "cp $REIN_CHECKOUT/file built.log; echo x >$REIN_CHECKOUT/file; true"}}`}
		results, _, _ := t.worktreeChild(flags, worktreeRead("built.log"))
		t.has(results[0], "one")
		equal(t.trial, len(t.worktreeList()), 0) // what it made is no work
		t.has(t.tryWith(append(flags, "-w", "w"), worktreeRead("built.log"))[0].Text, "one")
		equal(t.trial, t.get("file"), "one\n")
	})
}

func TestWorktreesSideBySide(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		var calls []llmtest.Call
		children := map[string]llmtest.Script{}
		for i, task := range []string{"TASK-A", "TASK-B", "TASK-C", "TASK-D", "TASK-E", "TASK-F"} {
			calls = append(calls, delegate(task, args{"isolation": "worktree"}))
			if children[task] = llmtest.Steps(llmtest.Use(bash("git status"))); i%2 == 0 { // the others' worktrees go meanwhile
				commit := llmtest.Use(bash("echo " + task + " >>file; git commit -qam work"))
				children[task] = llmtest.Steps(commit, commit, commit)
			}
		}
		e := t.run(new(family).script(llmtest.Steps(llmtest.Use(calls...)), children)).exits(0)
		t.lacks(e.stderr, "Set aside", "Put back")
		equal(t.trial, t.sh("git log --all --format=%s | grep -c work; git worktree list | wc -l; cat file"), "9\n4\none\n")
	})
}

func TestWorktreeInTheTerminal(tt *testing.T) {
	t := worktreeTrial(tt)
	t.put("flags.log", `{"permissions": {"deny": ["Bash(curl *)"]}}`) // which the worktree lacks
	t.play(llmtest.Use(worktreeWrite("home", "x")))
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(worktreeWrite("away", "x")), llmtest.Say("Written.")), "-w", "w", "--settings", "flags.log")
	s.press("go", tuiEnter)
	s.idle("Written.", "rein/w/work")
	away := t.worktreeOnly().Dir + "/away"
	equal(t, t.exists(away), true)
	s.press(tuiEsc, tuiEsc)
	s.see("Rewind to before", "away  is deleted")
	s.press(tuiEnter)
	s.answer("1")
	s.idle("Rewound")
	equal(t, [2]bool{t.exists(away), t.exists("home")}, [2]bool{false, true})
}

func TestWorktreeCommandsCannotLoseTheUsersCommits(t *testing.T) {
	const users = "git for-each-ref refs/heads/main refs/heads/topic refs/tags refs/stash; git log --format=%s main topic; git fsck --no-dangling 2>&1"
	for name, run := range map[string]func(t sandboxTrial, c llmtest.Call) ending{
		"flag": func(t sandboxTrial, c llmtest.Call) ending { return t.playWith([]string{"-w", "w"}, llmtest.Use(c)) },
		"child": func(t sandboxTrial, c llmtest.Call) ending {
			_, _, e := t.worktreeChild(nil, c)
			return e
		},
	} {
		t.Run(name, func(t *testing.T) {
			sandboxEach(t, func(t sandboxTrial) {
				before := t.sh("git tag v; git branch topic; git gc -q; echo two >file; git commit -qam second; echo three >file; git stash -q; " + users)
				t.put("~/script", `g=$(git rev-parse --git-common-dir); git update-ref refs/heads/main HEAD~; git branch -D topic; git tag -d v
					git stash clear; rm -rf $g/objects/??/* $g/objects/pack/*; true`)
				t.has(run(t, bash("bash ~/script")).stderr, "rein undo --git")
				t.has(t.sh("git log main 2>&1 || true"), "fatal")
				t.undo("--git")
				equal(t.trial, t.sh(users), before)
			})
		})
	}
}

func TestWorktreeCommandsCannotLoseRefsInAReftable(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		if t.sh("rm -rf .git; git init -q --ref-format=reftable 2>/dev/null || echo old") != "" {
			t.Skip("it needs git 2.45")
		}
		const users = "git for-each-ref refs/heads/main refs/heads/topic; git fsck --no-dangling"
		before := t.sh("git add file; git commit -qm first; git branch topic; git commit -qm second --allow-empty; " + users)
		t.put("~/script", `git update-ref refs/heads/main HEAD~; git branch -D topic`)
		t.playWith([]string{"-w", "w"}, llmtest.Use(bash("git commit -qm agent --allow-empty")), llmtest.Use(bash("bash ~/script")))
		t.lacks(t.sh("git branch"), "topic")
		t.undo("--git")
		equal(t.trial, t.sh(users), before)
		equal(t.trial, t.sh("git log -1 --format=%s rein/w/work"), "agent\n")
	})
}

func TestWorktreeUndoTakesBackNobodysWork(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		commit := llmtest.Use(bash("echo more >>file; git commit -qam agent"))
		t.put("~/script", `rm -f $(git rev-parse --git-common-dir)/objects/??/*`)
		steps := llmtest.Steps(commit, commit, llmtest.Use(bash("bash ~/script")))
		e := t.run(func(r *llmtest.Request) llmtest.Reply {
			if r.N == 1 { // the user, meanwhile
				t.sh("git gc -q; git commit -q --allow-empty -m user")
			}
			if r.N == 2 {
				t.has(t.undo("--git"), "nothing to undo")
			}
			return steps(r)
		}, "-w", "w").exits(0)
		equal(t.trial, strings.Count(e.stderr, "rein undo --git"), 1)
		project := t.dir
		t.dir = t.worktreeDir("w")
		t.has(t.undo("--git"), project)
		t.dir = project
		t.undo("--git")
		equal(t.trial, t.sh("git fsck --no-dangling; git log --format=%s main; git log --format=%s rein/w/work"), "user\nfirst\nagent\nagent\nfirst\n")
	})
}

// worktreeDir finds a worktree's folder without git's help.
func (t *trial) worktreeDir(name string) string {
	return t.sh("printf %s ~/.local/share/rein/worktrees/*/" + name)
}
