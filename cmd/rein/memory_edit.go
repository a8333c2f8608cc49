package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/term"

	"rein/internal/config"
	"rein/internal/textfile"
	"rein/internal/window/memory"
)

func (n notebook) edit(name string) error {
	folder := n.folder(name)
	note, err := folder.Find(name)
	if err != nil && !errors.Is(err, memory.ErrNoNote) {
		return err
	}
	save := func(text string) error {
		_, _, err := folder.Save(name, text)
		if err == nil {
			n.say("Saved %s", note.Path)
		}
		return err
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return n.editCopy(note.Path, save)
	}
	text, err := textfile.Decode(io.LimitReader(os.Stdin, textfile.MaxSize))
	if err != nil {
		return err
	}
	return save(text)
}

// editCopy has the user edit a copy, so that the earlier text is kept as for
// any other change. A copy that cannot be saved is left for them.
func (n notebook) editCopy(path string, save func(text string) error) error {
	before, err := textfile.Read(path)
	if err != nil && !textfile.Missing(err) {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), fmt.Sprintf(".draft-%d-%s", os.Getpid(), filepath.Base(path)))
	if err := config.WritePrivate(draft, []byte(before)); err != nil {
		return err
	}
	// The setting is a command line, as git takes it. The editor is not killed on ^C, which it may use.
	editor := exec.Command("bash", "-c", cmp.Or(n.cfg.Getenv("VISUAL"), n.cfg.Getenv("EDITOR"), "vi")+` "$1"`, "bash", draft)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	var text string
	if err = editor.Run(); err != nil {
		err = fmt.Errorf("the editor failed (%w); set EDITOR to another", err)
	} else if text, err = textfile.Read(draft); err == nil && text != before {
		err = save(text)
	}
	if err != nil {
		return fmt.Errorf("not saved: %w. Your text is in %s", err, draft)
	}
	return os.Remove(draft)
}
