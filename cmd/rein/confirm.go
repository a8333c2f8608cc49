package main

import (
	"bufio"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// confirm asks a question on standard error, unless the command's --yes flag
// answers it. With no terminal, a command that is consent enough in itself goes
// ahead; any other reads its answer from standard input. A no is an error.
func confirm(cmd *cobra.Command, question string, impliedInScripts bool) (bool, error) {
	if yes, _ := cmd.Flags().GetBool("yes"); yes || impliedInScripts && !term.IsTerminal(int(os.Stdin.Fd())) {
		return true, nil
	}
	cmd.PrintErr(question + " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-cmd.Context().Done():
		return false, cmd.Context().Err()
	case word := <-answer:
		if word == "y" || word == "yes" {
			return true, nil
		}
	}
	cmd.PrintErrln("\nNothing was changed. --yes goes ahead without asking.")
	return false, exitStatus(1)
}
