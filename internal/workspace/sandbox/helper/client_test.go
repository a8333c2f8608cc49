//go:build unix

package helper

import (
	"context"
	"errors"
	"os/exec"
	"testing"
	"time"

	"rein/internal/workspace"
)

// mute returns a helper whose process never answers.
func mute(t *testing.T) *Helper {
	ours, theirs, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	w, err := newWire(ours)
	cmd := exec.CommandContext(t.Context(), "sleep", "600")
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	h := &Helper{process: cmd.Process, wire: w, running: map[int]*Process{}, AwaitExit: func() { _ = cmd.Wait(); theirs.Close() }}
	go w.serve(h.handle)
	return h
}

func TestNoWaitForAHelperIsEndless(t *testing.T) {
	defer func(usual time.Duration) { patience = usual }(patience)
	patience = time.Millisecond
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for name, wait := range map[string]func(h *Helper) error{
		"start": func(h *Helper) error { _, err := h.Start(over, workspace.Launch{}); return err },
		"kill":  func(h *Helper) error { p := &Process{helper: h}; p.Kill(); _, err := p.Wait(); return err },
		"close": func(h *Helper) error { h.Close(); return h.SetRules(Rules{}) },
	} {
		h := mute(t)
		if err := wait(h); !errors.Is(err, errGone) {
			t.Errorf("%s: %v", name, err)
		}
		h.AwaitExit()
	}
}
