//go:build unix

package agent_test

import (
	"syscall"
	"testing"

	"rein/agent"
)

func TestInputOutlastsAFullDisk(t *testing.T) {
	a := newAgent(t, t.TempDir(), replies())
	defer a.Close()
	a.Run(t.Context())

	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
		t.Fatal(err)
	}
	a.Send(agent.Prompt("second"))
	a.Send(agent.Prompt("third"))
	err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1, Max: usual.Max})
	full := a.Run(t.Context())
	if again := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil || again != nil || full.Reason != agent.LogFailed {
		t.Fatal(err, again, full)
	}

	a.Run(t.Context())
	said := ""
	for _, m := range a.Window().Messages {
		said += m.Text() + " "
	}
	if said != "go done second third done " {
		t.Errorf("the conversation is %q", said)
	}
}
