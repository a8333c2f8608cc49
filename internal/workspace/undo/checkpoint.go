package undo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"rein/internal/jsonx"
	"rein/internal/workspace/undo/tree"
)

// Header says whose changes a checkpoint holds.
type Header struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	Seq     int       `json:"seq"`    // of the prompt's record in the session's log
	Prompt  string    `json:"prompt"` // its start
	Roots   folders   `json:"roots"`
	Gaps    []string  `json:"gaps,omitempty"` // what was not covered, for people
}

// folders are stored as quoted strings, which keep bytes that JSON would not.
type folders []string

func (f folders) MarshalText() (text []byte, _ error) {
	for _, path := range f {
		text = append(strconv.AppendQuote(text, path), '\n')
	}
	return text, nil
}

func (f *folders) UnmarshalText(text []byte) error {
	for line := range strings.Lines(string(text)) {
		path, err := strconv.Unquote(strings.TrimSpace(line))
		if err != nil {
			return err
		}
		*f = append(*f, path)
	}
	return nil
}

// entry is a line of a checkpoint's file, after the header.
type entry struct {
	Time time.Time `json:"time"`
	// Step is what one step changed. Late is what had changed when a crash was
	// noticed, but too long after it to be put down to the step.
	Step []tree.Change `json:"step,omitempty"`
	Late []tree.Change `json:"late,omitempty"`
	// Unsure is what changed outside any step, while a command ran in the background.
	Unsure []tree.Change `json:"unsure,omitempty"`
	// Undo is what an undo is about to change; Undone says that it has.
	Undo   []tree.Change `json:"undo,omitempty"`
	Undone bool          `json:"undone,omitempty"`
	Redone bool          `json:"redone,omitempty"`
	Git    bool          `json:"git,omitempty"` // the part that those three speak of
}

// Checkpoint is what the agent changed for one prompt.
type Checkpoint struct {
	Header
	Updated time.Time // at its last step
	// Files and Git are undone apart: the second is all that is in a .git folder.
	Files, Git Part

	late []tree.Change
	size int64
}

// Part is some of a checkpoint's changes.
type Part struct {
	Undone bool

	steps    []tree.Change // in order
	seen     []tree.Change // the steps and the unsure changes, in order
	earlier  []tree.Change // steps that had been undone when the agent went on
	undo     []tree.Change // what undoing has changed, for redo
	undoneAt time.Time
}

func (c *Checkpoint) part(git bool) *Part {
	if git {
		return &c.Git
	}
	return &c.Files
}

func (c *Checkpoint) apply(e entry) {
	if len(e.Step)+len(e.Late) > 0 || len(e.Unsure) > 0 && c.Updated.IsZero() {
		c.Updated, c.late = e.Time, append(c.late, e.Late...)
	}
	for _, change := range e.Step {
		p := c.part(inGit(change))
		if p.Undone {
			*p = Part{earlier: append(p.earlier, p.steps...)}
		}
		p.steps, p.seen = append(p.steps, change), append(p.seen, change)
	}
	for _, change := range e.Unsure {
		p := c.part(inGit(change))
		p.seen = append(p.seen, change)
	}
	switch p := c.part(e.Git); {
	case len(e.Undo) > 0:
		p.undo, p.undoneAt = append(p.undo, e.Undo...), e.Time
	case e.Undone:
		p.Undone, p.undoneAt = true, e.Time
	case e.Redone:
		p.Undone, p.undo, p.undoneAt = false, nil, time.Time{}
	}
}

// all yields every change that undo or redo may need.
func (c *Checkpoint) all(yield func(tree.Change) bool) {
	for _, change := range slices.Concat(c.Files.seen, c.Files.undo, c.Git.seen, c.Git.undo, c.late) {
		if !yield(change) {
			return
		}
	}
}

// Paths returns, in order, the paths that the part has left changed.
func (p *Part) Paths() []string { return slices.Sorted(maps.Keys(byPath(p.steps))) }

// byPath groups changes, and joins those that follow on from one another. So a
// path has several only if someone else changed it in between.
func byPath(changes []tree.Change) map[string][]tree.Change {
	paths := map[string][]tree.Change{}
	for _, c := range changes {
		chain := paths[c.Path]
		if last := len(chain) - 1; last >= 0 && chain[last].After.Same(c.Before) {
			c.Before, chain = chain[last].Before, chain[:last]
		}
		if !unchanged(c) {
			chain = append(chain, c)
		}
		if paths[c.Path] = chain; len(chain) == 0 {
			delete(paths, c.Path)
		}
	}
	return paths
}

func (s *store) checkpointPath(id string) string { return s.path("checkpoints", id+".jsonl") }

// append adds an entry to a checkpoint, once the content that it names is safe.
func (s *store) append(h Header, e entry) error {
	if err := s.blobs.Flush(); err != nil {
		return err
	}
	file, err := os.OpenFile(s.checkpointPath(h.ID), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	lines := []byte("\n") // which sets this entry apart from one that a crash cut short
	info, err := file.Stat()
	fresh := err == nil && info.Size() == 0
	if fresh {
		lines = jsonx.Line(h)
	}
	e.Time = cmp.Or(e.Time, time.Now())
	_, err = file.Write(append(lines, jsonx.Line(e)...))
	if err == nil && e.Undo != nil {
		err = file.Sync()
	} else if err != nil && fresh {
		_ = os.Truncate(file.Name(), 0) // half a header would hide all that follows it
	}
	return errors.Join(err, file.Close())
}

// checkpoints returns all that the store has, the one last added to first.
func (s *store) checkpoints(ctx context.Context) (all []*Checkpoint, _ error) {
	for _, path := range s.list("checkpoints", ".jsonl") {
		c := new(Checkpoint)
		if err := cmp.Or(ctx.Err(), eachLine(path, c.read)); err != nil {
			return nil, err
		}
		if path == s.checkpointPath(c.ID) {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b *Checkpoint) int { return b.Updated.Compare(a.Updated) })
	return all, nil
}

// read takes the next line of the checkpoint's file, and passes over a broken one.
func (c *Checkpoint) read(line []byte) {
	var e entry
	if c.size == 0 {
		_ = json.Unmarshal(line, &c.Header) // without it, the checkpoint has no id
	} else if json.Unmarshal(line, &e) == nil {
		c.apply(e)
	}
	c.size += int64(len(line)) + 1
}
