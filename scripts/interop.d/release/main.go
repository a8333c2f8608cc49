// Command release is the model of scripts/try-release. It runs its arguments
// as a command whose rein talks to a script on loopback.
package main

import (
	"fmt"
	"os"
	"os/exec"

	"rein/llm/llmtest"
)

func main() {
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(program string, args []string) error {
	use := func(tool string, input map[string]string) llmtest.Reply {
		return llmtest.Use(llmtest.Call{Name: tool, Input: input})
	}
	model, err := llmtest.Start(llmtest.Steps(
		use("Read", map[string]string{"file_path": "sum.sh"}),
		use("Edit", map[string]string{"file_path": "sum.sh", "old_string": "2 - 2", "new_string": "2 + 2"}),
		// The sandbox must let the first half work, and not the second.
		use("Bash", map[string]string{"command": "bash sum.sh >result; bash -c 'touch ~/outside'"}),
	))
	if err != nil {
		return err
	}
	defer model.Close()
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = model.Env(os.Getenv("HOME")), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	if refused := model.Refused(); len(refused) > 0 {
		return fmt.Errorf("invalid requests: %q", refused)
	}
	return nil
}
