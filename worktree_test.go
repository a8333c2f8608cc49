package rein_test

import (
	"os/exec"
	"testing"

	"rein"
	"rein/internal/config"
	"rein/internal/crew/worktree"
	"rein/llm/llmtest"
)

func TestWorktreeIsHeldOnlyWhileAnAgentIsOpen(t *testing.T) {
	_, o := scripted(t, llmtest.Steps())
	o.Dir, o.Worktree = t.TempDir(), "w"
	if out, err := exec.Command("git", "init", "-q", o.Dir).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	cfg, err := config.Load(config.Options{Dir: o.Dir, Env: o.Env})
	if err != nil {
		t.Fatal(err)
	}
	repo, err := worktree.Open(cfg, nil)
	if err != nil {
		t.Fatal(err)
	}
	held := func(when string, want bool) {
		t.Helper()
		if tree, err := repo.Get("w"); err != nil || tree.InUse() != want {
			t.Fatalf("%s: want held to be %v (%v)", when, want, err)
		}
	}

	badAgents, badSession := o, o
	badAgents.Agents, badSession.Resume = "{", "missing"
	for _, bad := range []rein.Options{badAgents, badSession} {
		if _, err := rein.New(bad); err == nil {
			t.Fatal("bad options were accepted")
		}
		held("after a failure", false)
	}
	a, err := rein.New(o)
	if err != nil {
		t.Fatal(err)
	}
	held("while open", true)
	if err := a.Close(); err != nil {
		t.Fatal(err)
	}
	held("after an agent that never ran", false)
}
