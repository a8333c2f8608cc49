package main

import "testing"

func TestWorktreeOfAProjectWithALineEndInItsPath(tt *testing.T) {
	t := newTrial(tt)
	for _, name := range []string{`$'a\rb'`, `$'a\nb'`} {
		t.has(t.sh(`mkdir `+name+`; cd `+name+`; git init -q; git commit -q --allow-empty -m first
			rein -p go --worktree w; rein -p go --worktree w; rein worktrees`), "rein/w/work")
	}
}
