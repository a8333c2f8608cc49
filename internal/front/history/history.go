// Package history is the front of a project's checkpoints: it lists them, shows
// their changes, and tells the user what an undo will do before it does it.
package history

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/workspace"
	"rein/internal/workspace/undo"
)

// Options say how to reach the user.
type Options struct {
	Stdout, Stderr io.Writer
	// Confirm asks whether to go ahead with what has been shown. A no is an error.
	Confirm func() error
}

// History is a project's checkpoints, held open.
type History struct {
	Options
	store *undo.History
	cfg   *config.Config
}

// With calls use with the history of the project that cfg is for.
func With(ctx context.Context, cfg *config.Config, o Options, use func(*History) error) error {
	store, err := undo.Open(ctx, cfg)
	if err != nil {
		return err
	}
	defer store.Close() // all that matters has been written by then
	if len(store.Checkpoints) == 0 {
		if dir := undo.Above(cfg); dir != "" {
			defer fmt.Fprintln(o.Stderr, clip.Inert("There are checkpoints for "+dir+": run the same command there."))
		}
	}
	return use(&History{o, store, cfg})
}

func (h *History) say(format string, args ...any) {
	fmt.Fprintln(h.Stdout, clip.Inert(fmt.Sprintf(format, args...)))
}

// name is the short form of a path, on one line.
func (h *History) name(path string) string {
	if workspace.Within(h.cfg.Root, path) {
		path, _ = filepath.Rel(h.cfg.Dir, path) // both are absolute
	}
	return undo.Quote(filepath.ToSlash(path))
}

func describeCheckpoint(c *undo.Checkpoint) string {
	return c.ID + "  " + c.Time.Local().Format(time.DateTime)[:16] + "  " + clip.Line(c.Prompt, 72)
}

// List writes the checkpoints that changed something, the newest first.
func (h *History) List() {
	listed := false
	for _, c := range h.store.Checkpoints {
		var parts []string
		if paths := c.Files.Paths(); len(paths) > 0 {
			for _, path := range paths[:min(len(paths), 5)] {
				parts = append(parts, h.name(path))
			}
			if len(paths) > 5 {
				parts = append(parts, fmt.Sprintf("and %d more", len(paths)-5))
			}
			parts[len(parts)-1] += undoneMark(c.Files)
		}
		if c.Rewrote() {
			parts = append(parts, "git history"+undoneMark(c.Git))
		}
		if parts != nil {
			listed = true
			h.say("%s\n    %s", describeCheckpoint(c), strings.Join(parts, ", "))
		}
	}
	if !listed {
		fmt.Fprintln(h.Stderr, "No checkpoints here yet. One is made for each prompt that changes a file.")
	}
}

func undoneMark(p undo.Part) string {
	if p.Undone {
		return " (undone)"
	}
	return ""
}

// Diff writes, as a patch, the changes of the session whose id starts with
// prefix or, with none, of the last that made any.
func (h *History) Diff(ctx context.Context, prefix string) error {
	var sessions []string
	for _, c := range h.store.Checkpoints {
		if strings.HasPrefix(c.Session, prefix) && !slices.Contains(sessions, c.Session) && len(c.Files.Paths()) > 0 {
			sessions = append(sessions, c.Session)
		}
	}
	switch {
	case len(sessions) == 0 && prefix != "":
		return fmt.Errorf("no session whose id starts with %q has changed a file in this project: rein sessions lists them", prefix)
	case len(sessions) == 0:
		fmt.Fprintln(h.Stderr, "No session has changed a file here yet.")
		return nil
	case len(sessions) > 1 && prefix != "":
		return fmt.Errorf("%d sessions start with %q: give more of the id", len(sessions), prefix)
	}
	return h.store.Diff(ctx, h.Stdout, sessions[0], h.cfg.Root)
}
