package undo

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/cmdline"
	"rein/internal/workspace"
	"rein/internal/workspace/undo/tree"
)

// claimFor is how long a command in the background is taken to be the only
// writer of the files that it names. A server may run for hours after it has
// written one, and the user then takes it over.
const claimFor = 2 * time.Minute

// bystander is a command that runs between steps, when the user may be at work too.
type bystander struct {
	began time.Time
	files []cmdline.File // that it says it writes, with absolute paths
}

// Background notes a command that goes on after its step, until end is called.
// What changes meanwhile, outside any step, may be its work or the user's. It is
// stored, and only a forced undo takes it back, unless the command names the file.
func (c *Checkpoints) Background(e agent.Effects) (end func()) {
	if e.ReadOnly {
		return func() {}
	}
	b := &bystander{began: time.Now()}
	for _, part := range cmdline.Parse(e.Command).Parts {
		for _, f := range part.Files {
			if f.Access.Writes() && !f.Glob && !strings.Contains(f.Path, cmdline.Unknown) {
				if f.Path[0] == '.' {
					f.Path = filepath.Join(e.Dir, f.Path)
				}
				f.Path = workspace.Real(c.ws.Abs(f.Path))
				b.files = append(b.files, f)
			}
		}
	}
	c.setBystanders(func(list []*bystander) []*bystander { return append(list, b) })
	return func() {
		c.setBystanders(func(list []*bystander) []*bystander {
			return slices.DeleteFunc(list, func(other *bystander) bool { return other == b })
		})
	}
}

func (c *Checkpoints) setBystanders(change func([]*bystander) []*bystander) {
	c.lock(context.Background())
	defer c.unlock()
	c.bystanders = change(slices.Clone(c.bystanders))
	if r := c.recorder; r != nil {
		r.catchUp()
		r.standBy(c.bystanders)
	}
}

// catchUp records what has changed beside the bystanders, if there are any.
func (r *recorder) catchUp() {
	if len(r.bystanders) > 0 {
		r.refresh(context.Background())
	}
}

func (r *recorder) standBy(list []*bystander) {
	r.bystanders = list
	r.fail(r.run.beside(r.header, len(list) > 0))
}

// recordBeside stores changes that were made outside any step.
func (r *recorder) recordBeside(changes []tree.Change) {
	var e entry
	for _, c := range changes {
		if slices.ContainsFunc(r.bystanders, func(b *bystander) bool { return b.claims(c) }) {
			e.Step = append(e.Step, c)
		} else {
			e.Unsure = append(e.Unsure, c)
		}
	}
	if len(changes) > 0 {
		r.wrote = true
		r.fail(r.store.append(r.header, e))
	}
}

func (b *bystander) claims(c tree.Change) bool {
	return time.Since(b.began) < claimFor && slices.ContainsFunc(b.files, func(f cmdline.File) bool {
		return f.Path == c.Path || f.Access == cmdline.Remove && c.After.Kind == tree.Absent && workspace.Within(f.Path, c.Path)
	})
}
