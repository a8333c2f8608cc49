package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/textfile"
	"rein/internal/window/memory"
	"rein/internal/window/skill"
)

func memoryCommands() []*cobra.Command {
	sub := func(use, short string, args cobra.PositionalArgs, run func(notebook, string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := config.Load(config.Options{})
			if err != nil {
				return err
			}
			return run(notebook{cmd, cfg}, strings.Join(args, " "))
		}}
	}
	one := cobra.ExactArgs(1)
	remove := sub("delete NAME", "Forget a note; restore brings it back", one, notebook.delete)
	remove.Flags().Bool("purge", false, "delete it for good, with its earlier texts")
	remove.Flags().BoolP("yes", "y", false, "do not ask")
	restore := sub("restore NAME", "Bring back a forgotten note, or a note's earlier text", one, notebook.restore)
	restore.Flags().Int("back", 1, "go back `n` changes")

	top := sub("memory", "List, edit and search the notes that last across sessions", cobra.NoArgs, notebook.list)
	top.PersistentFlags().Bool("user", false, "the notes for all your projects, not this one's")
	top.AddCommand(
		sub("list", "List the notes", cobra.NoArgs, notebook.list),
		sub("show NAME", "Print a note, or a part of a session that search has found", one, notebook.show),
		sub("edit NAME", "Write a note in your editor, or from standard input", one, notebook.edit),
		remove, restore,
		sub("search WORDS", "Search the notes and this project's sessions", cobra.MinimumNArgs(1), notebook.search),
		sub("reindex", "Build the search index afresh", cobra.NoArgs, notebook.reindex),
	)
	return []*cobra.Command{top, sub("skills", "List the skills and commands, and any that do not load", cobra.NoArgs, notebook.skills)}
}

// notebook is a command that has read the configuration.
type notebook struct {
	*cobra.Command
	cfg *config.Config
}

func (n notebook) say(format string, args ...any) {
	fmt.Fprintln(n.OutOrStdout(), clip.Inert(fmt.Sprintf(format, args...)))
}

func (n notebook) flag(name string) bool { return n.Flag(name).Value.String() == "true" }

func (n notebook) folder(name string) memory.Notes {
	if n.flag("user") {
		return memory.UserNotes(n.cfg)
	}
	return memory.Holder(n.cfg, name)
}

func (n notebook) list(string) error {
	folders := []memory.Notes{memory.UserNotes(n.cfg), memory.ProjectNotes(n.cfg)}
	if n.flag("user") {
		folders = folders[:1]
	}
	for _, folder := range folders {
		notes, err := folder.List()
		forgotten, _ := folder.Forgotten() // it fails as List does
		if err != nil {
			return err
		}
		n.say("%d %s notes in %s", len(notes), folder.Scope, folder.Dir)
		for _, note := range notes {
			text, err := folder.Read(note)
			if err != nil {
				text = "(" + err.Error() + ")"
			}
			n.say("  %s  %s: %s", note.Updated.Format(time.DateOnly), note.Name, memory.Gist(text))
		}
		if len(forgotten) > 0 {
			n.say("  forgotten: %s", strings.Join(forgotten, ", "))
		}
	}
	return nil
}

func (n notebook) show(name string) (err error) {
	var text string
	if strings.Contains(name, "/") {
		text, err = memory.NewIndex(n.cfg, "").Passage(name)
	} else if note, findErr := n.folder(name).Find(name); findErr != nil {
		err = fmt.Errorf("%w. rein memory lists them", findErr)
	} else {
		text, err = n.folder(name).Read(note)
	}
	if err == nil {
		n.say("%s", text)
	}
	return err
}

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

func (n notebook) delete(name string) error {
	folder := n.folder(name)
	if n.flag("purge") {
		if ok, err := confirm(n.Command, clip.Inert("Delete the "+folder.Scope+" note "+name+" and its earlier texts for good?"), true); !ok {
			return err
		}
		if err := folder.Purge(name); err != nil {
			return err
		}
		n.say("Deleted %s for good.", name)
		return n.reindex("") // or its words would linger there
	}
	note, err := folder.Forget(name)
	if err == nil {
		n.say("Forgot %s. %s brings it back.", note.Name, folder.RestoreCommand(note))
	}
	return err
}

func (n notebook) restore(name string) error {
	back, _ := n.Flags().GetInt("back") // the flag exists
	folder := memory.ProjectNotes(n.cfg)
	if n.flag("user") {
		folder = memory.UserNotes(n.cfg)
	}
	if err := folder.Restore(name, back); err != nil {
		return err
	}
	return n.show(name)
}

func (n notebook) search(query string) error {
	index := memory.NewIndex(n.cfg, "")
	defer index.Close()
	hits, err := index.Search(n.Context(), query)
	for _, hit := range hits {
		n.say("%s", hit)
	}
	if err == nil && len(hits) == 0 {
		n.PrintErrln("Nothing matches.")
		return exitStatus(1)
	}
	return err
}

func (n notebook) reindex(string) error {
	index := memory.NewIndex(n.cfg, "")
	defer index.Close()
	count, err := index.Rebuild(n.Context())
	if err == nil {
		n.say("Indexed %d notes and sessions.", count)
	}
	return err
}

// skills fails if a file does not load, so that a script can check them.
func (n notebook) skills(string) (err error) {
	all := skill.List(n.cfg)
	if len(all) == 0 {
		n.PrintErrln(clip.Inert("No skills yet. Put one in .rein/skills/NAME/SKILL.md or, for all projects, in " + filepath.Join(n.cfg.UserDir, "skills") + "."))
	}
	for _, s := range all {
		if s.Problem != nil {
			if n.say("%s is left out: %v", s.Path, s.Problem); !errors.Is(s.Problem, skill.ErrShadowed) {
				err = exitStatus(1)
			}
			continue
		}
		n.say("%s  %s\n    %s", strings.TrimSpace("/"+s.Name+" "+s.Hint), clip.Line(s.Description, 200), s.Path)
		if !s.ForUser {
			n.say("    not for you to type: user-invocable is false")
		}
		if !s.ForModel {
			n.say("    not offered to the model: disable-model-invocation is true")
		}
		if g, needed := s.Grant(n.cfg); needed && !n.cfg.Trusts(g) {
			n.say("    its commands and pre-approvals wait for: rein trust")
		}
	}
	return err
}
