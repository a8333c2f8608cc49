package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/window/memory"
)

func memoryCommand() *cobra.Command {
	sub := func(use, short string, args cobra.PositionalArgs, run func(notebook, string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: act(func(a action, args []string) error {
			return run(notebook{a}, strings.Join(args, " "))
		})}
	}
	one := cobra.ExactArgs(1)
	remove := sub("delete NAME", "Forget a note; restore brings it back", one, notebook.delete)
	remove.Aliases = []string{"remove", "rm"}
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
	return top
}

// notebook is an action on the notes.
type notebook struct{ action }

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

func (n notebook) delete(name string) error {
	folder := n.folder(name)
	if n.flag("purge") {
		if err := confirm(n.Command, clip.Inert("Delete the "+folder.Scope+" note "+name+" and its earlier texts for good?"), true); err != nil {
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
