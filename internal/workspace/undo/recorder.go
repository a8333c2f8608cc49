package undo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/workspace"
	"rein/internal/workspace/undo/tree"
	"rein/llm"
	"rein/session"
)

// recorder tells the agent's changes from everyone else's, and stores them. It
// is not safe for concurrent use.
type recorder struct {
	store   *store
	tree    *tree.Tree
	run     *run
	header  Header // of the checkpoint in hand
	running int    // commands under way
	wrote   bool   // to some checkpoint
	err     error  // the store's first failure, after which it does what it can

	began time.Time // the first of the commands under way
	// own holds the uncaptured files that are nothing but the commands' output.
	own map[string]tree.State

	bystanders []*bystander
}

// scope is what a recorder looks at.
type scope struct {
	roots []string
	skip  string // a folder in them that is left out
	last  string // the store's file for its picture between runs
}

// newRecorder takes the first capture.
func newRecorder(ctx context.Context, cfg *config.Config, s settings, of scope) (*recorder, error) {
	st, err := openStore(ctx, cfg, s)
	if err != nil {
		return nil, err
	}
	r := &recorder{store: st, header: Header{Roots: of.roots}, own: map[string]tree.State{}}
	known, _ := readPicture(st.path(of.last)) // without it, every file is read
	r.tree, r.err = tree.New(ctx, st.blobs, st.cover(of.roots, of.skip, true), known.states)
	if err = cmp.Or(ctx.Err(), st.blobs.Flush()); err == nil {
		r.run, err = st.startRun(r.tree, of.last)
	}
	if err != nil {
		r.tree.Close()
		return nil, errors.Join(err, st.close())
	}
	st.blobs.Hurry = true
	for path, state := range r.tree.Under(of.roots...) {
		if precious(state.Gap) && state.Gap != tree.Ignored {
			r.header.Gaps = append(r.header.Gaps, gapName(path, state.Gap))
		}
	}
	slices.Sort(r.header.Gaps)
	r.header.Gaps = abridge(r.header.Gaps)
	return r, nil
}

func (r *recorder) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *recorder) close() error {
	r.catchUp()
	r.standBy(nil)
	r.tree.Close()
	var err error
	if r.wrote {
		err = r.store.blobs.Sync()
	}
	return errors.Join(err, r.run.close(r.running == 0), r.store.close())
}

// turnTo makes later changes go to a new checkpoint, which exists once it has one.
func (r *recorder) turnTo(sessionID string, prompt *session.Record) {
	h := &r.header
	h.ID, h.Time = strings.ToLower(rand.Text()[:8]), time.Now()
	h.Session, h.Seq, h.Prompt = sessionID, prompt.Seq, clip.Line(llm.JoinText(prompt.Message.Content), 200)
}

// begin is called before a step, and what it returns after it.
func (r *recorder) begin(ctx context.Context, e agent.Effects) (finish func() []tree.Change) {
	if paths, ok := r.exactPaths(e); ok {
		r.catchUp()
		return r.beginWrite(ctx, paths)
	}
	r.refresh(ctx)
	r.enter()
	return func() []tree.Change {
		defer r.exit()
		return r.refresh(ctx)
	}
}

// enter and exit stand around a command.
func (r *recorder) enter() {
	if r.running++; r.running == 1 {
		r.began = time.Now()
		r.fail(r.run.begin(r.header))
	}
}

func (r *recorder) exit() {
	if r.running--; r.running == 0 {
		r.fail(r.run.end())
	}
}

// refresh brings the picture up to date. While a command runs, whatever has
// changed counts as its work, and is recorded and returned.
func (r *recorder) refresh(ctx context.Context) (recorded []tree.Change) {
	var keep func([]tree.Change)
	if r.running > 0 {
		keep = func(changes []tree.Change) {
			recorded = changes
			r.record(r.header, changes)
			r.noteOwn(changes)
		}
	} else if len(r.bystanders) > 0 {
		keep = r.recordBeside
	}
	r.look(ctx, keep)
	return recorded
}

// look brings the picture up to date. keep, if not nil, gets the changes before
// the picture on disk does, so that no crash loses them.
func (r *recorder) look(ctx context.Context, keep func([]tree.Change)) {
	changes, err := r.tree.Refresh(ctx)
	if r.fail(err); keep != nil {
		seen, err := withRefs(r.store.blobs, r.tree, changes)
		r.fail(err)
		keep(seen)
	}
	r.fail(r.store.blobs.Flush())
	r.fail(r.run.note(changes))
}

// noteOwn remembers the uncaptured files that a command made, such as a log or a
// program. An older file under a new name is not its own. And once anyone
// else's uncaptured content is gone, any of them may be the only copy of that.
func (r *recorder) noteOwn(changes []tree.Change) {
	const tick = 20 * time.Millisecond // more than the step of the clock that stamps files
	if slices.ContainsFunc(changes, func(c tree.Change) bool {
		return precious(c.Before.Gap) && !c.Before.SameContent(c.After) && !r.own[c.Path].Same(c.Before)
	}) {
		clear(r.own)
		return
	}
	for _, c := range changes {
		written := c.After.Kind == tree.File && c.After.Mtime >= r.began.Add(-tick).UnixNano()
		if written && precious(c.After.Gap) && (c.Before.Kind == tree.Absent || r.own[c.Path].Same(c.Before)) {
			r.own[c.Path] = c.After
		}
	}
}

func (r *recorder) record(h Header, changes []tree.Change) {
	if len(changes) == 0 {
		return
	}
	r.wrote = true
	err := r.store.append(h, entry{Step: changes})
	if r.fail(err); err != nil && r.running > 0 {
		r.run.abandon()
	}
}

// exactPaths returns the covered paths that a step may change, if it names them
// all: the files that it writes, and the folders that it must make for them.
func (r *recorder) exactPaths(e agent.Effects) (paths []string, ok bool) {
	for _, path := range e.Writes {
		path = workspace.Real(path)
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			return nil, false
		}
		for tree.RootOf(r.header.Roots, path) != "" {
			paths, path = append(paths, path), filepath.Dir(path)
			if _, err := os.Lstat(path); err == nil {
				break
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), e.Command == "" && len(e.Writes) > 0
}

// beginWrite looks at paths alone, and so covers them also in a folder that the
// picture leaves out.
func (r *recorder) beginWrite(ctx context.Context, paths []string) (finish func() []tree.Change) {
	look := func(path string, old tree.State) tree.State {
		s, err := tree.Look(ctx, r.store.blobs, tree.RootOf(r.header.Roots, path), path, old, r.tree.MaxFile)
		r.fail(err)
		return s
	}
	header, changes := r.header, make([]tree.Change, len(paths))
	for i, path := range paths {
		changes[i] = tree.Change{Path: path, Before: look(path, r.tree.At(path))}
	}
	return func() []tree.Change {
		for i, c := range changes {
			changes[i].After = look(c.Path, c.Before)
		}
		changes = slices.DeleteFunc(changes, unchanged)
		r.record(header, changes)
		return changes
	}
}

func unchanged(c tree.Change) bool { return c.Before.Same(c.After) }
