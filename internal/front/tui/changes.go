package tui

import (
	"context"
	"fmt"
	"io"
	"slices"

	"rein/internal/config"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/handle"
	"rein/internal/workspace/undo"
	"rein/internal/workspace/undo/tree"
)

// change is what the agent did to files for one prompt, and has not been undone.
type change struct {
	id    string
	seq   int
	files []string
	// fates says, by file, what undo would do other than restore it.
	fates map[string]string
}

// changesOf returns a session's changes, the newest first.
func changesOf(ctx context.Context, cfg *config.Config, session string) (changes []change, err error) {
	history, err := undo.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer history.Close()
	ws := cfg.Workspace()
	for _, c := range handle.InForce(history, session, 0) {
		plan, err := history.Undo(ctx, undo.Request{ID: c.ID})
		if err != nil {
			return nil, err
		}
		ch := change{id: c.ID, seq: c.Seq, fates: map[string]string{}}
		for _, path := range c.Files.Paths() {
			ch.files = append(ch.files, ws.Rel(path))
		}
		for _, a := range plan.Actions {
			switch name := ws.Rel(a.Path); {
			case a.Left != "":
				ch.fates[name] = "stays: " + a.Left
			case a.Merged:
				ch.fates[name] = "your own edits to it are kept"
			case a.After.Kind == tree.Absent:
				ch.fates[name] = "is deleted"
			}
		}
		changes = append(changes, ch)
	}
	return changes, nil
}

// patchSince returns what this session has changed from a prompt on, or the start of that.
func (u *ui) patchSince(seq int) string {
	history, err := undo.Open(u.ctx, u.cfg)
	if u.report(err) {
		return ""
	}
	defer history.Close()
	history.Checkpoints = slices.DeleteFunc(history.Checkpoints, func(c *undo.Checkpoint) bool { return c.Seq < seq })
	var patch shortPatch
	_ = history.Diff(u.ctx, &patch, u.agent.ID(), u.cfg.Root) // the files are listed in any case
	return patch.text
}

// shortPatch takes the patches of whole files, for as long as they are quick to lay out.
type shortPatch struct{ text string }

func (p *shortPatch) Write(file []byte) (int, error) {
	if len(p.text)+len(file) > 256<<10 {
		return 0, io.ErrShortWrite
	}
	p.text += string(file)
	return len(file), nil
}

func (u *ui) diff(string) {
	history, err := undo.Open(u.ctx, u.cfg)
	if u.report(err) {
		return
	}
	defer history.Close()
	if len(handle.InForce(history, u.agent.ID(), 0)) == 0 {
		u.say("This session has changed no file.")
	} else {
		u.show(transcript.Patch, "diff", u.agent.ID())
	}
}

// previewChanges lists the files that going back would change. Only the newest
// change to a file can tell what others have done to it since.
func previewChanges(changes []change) transcript.Block {
	return func(width int, _ bool) (lines []text.Line) {
		seen := map[string]bool{}
		for _, c := range changes {
			for _, name := range c.files {
				if !seen[name] {
					seen[name] = true
					lines = append(lines, text.Wrap(width, text.Plain.Of(name), text.Warn.Of("  "+c.fates[name]))...)
				}
			}
		}
		heading := "No file has changed since."
		if len(seen) > 0 {
			heading = fmt.Sprintf("Files changed since: %d", len(seen))
		}
		return append(text.Wrap(width, text.Dim.Of(heading)), lines...)
	}
}
