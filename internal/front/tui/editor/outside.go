package editor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"rein/internal/textfile"
)

// Outside opens text in the user's own editor, on the terminal, and returns what they saved.
func Outside(getenv func(string) string, text string) (string, error) {
	file, err := os.CreateTemp("", "rein-*.md")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err == nil {
		cmd := exec.Command("bash", "-c", cmp.Or(getenv("VISUAL"), getenv("EDITOR"), "vi")+` "$1"`, "bash", file.Name())
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		err = cmd.Run()
	}
	if err == nil {
		text, err = textfile.Read(file.Name())
	}
	if err != nil {
		return "", fmt.Errorf("the editor failed (%w); set EDITOR to another. What it saved is in %s", err, file.Name())
	}
	return strings.TrimRight(text, "\n"), os.Remove(file.Name())
}
