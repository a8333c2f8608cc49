package main

import (
	"testing"

	"rein/llm/llmtest"
)

// The disk is a small one of the test's own.
func TestUndoOutlastsAFullDisk(tt *testing.T) {
	if why := sandboxMissing["namespaces"](); why != "" {
		tt.Skip(why)
	}
	t := newTrial(tt)
	t.sh("mkdir -p ~/.local/state dir; echo precious >dir/f; chmod 750 dir; chmod 640 dir/f")
	t.model.Play(llmtest.Steps(t.undoScript("rm -r dir; cat /dev/zero >~/.local/state/fill || true")))
	before := t.undoFiles()
	t.has(t.sh(`unshare -Urm bash -c 'mount -t tmpfs -o size=2m none ~/.local/state
		rein -p go --dangerously-skip-permissions; test -e dir && exit 1
		rein undo --yes; rm ~/.local/state/fill; rein undo --yes'`), "may not be undoable", "Free some space")
	equal(t, t.undoFiles(), before)
}
