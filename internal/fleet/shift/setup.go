package shift

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"rein"
	"rein/agent"
	"rein/internal/clip"
	"rein/internal/fleet/checkout"
	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
	"rein/internal/jsonx"
	"rein/internal/workspace"
	"rein/session"
)

// setUp makes the checkout and the agent: afresh, or as they were at last.
func (s *shift) setUp(last *store.Checkpoint, fence store.Fence) (err error) {
	s.saved = store.Checkpoint{Version: job.Version, Home: s.Home, ID: s.ID, Spec: s.Ticket.Spec}
	if last != nil {
		s.saved = *last
		s.saved.Result, s.saved.Report = nil, job.Report{}
	}
	s.progress, s.childUSD, s.answers = s.saved.Progress, s.saved.ChildUSD, map[string]job.Answer{}
	maps.Copy(s.answers, s.saved.Answers)
	s.report(s.progress)

	c, base, err := s.clone(s.work, s.folder.repo, s.spec, cmp.Or(s.saved.Git.Base, s.spec.Commit))
	if err != nil {
		return err
	}
	var state checkout.State
	if last == nil {
		s.saved.Git = checkout.State{Base: base, Head: base, Files: base} // what the next worker has without us
		state, s.unsent, err = s.begin(c, base)
	} else {
		state, s.unsent, err = last.Git, last.Unsent, s.restore(c, last)
	}
	if err != nil {
		return err
	}
	s.touched.Store(state.Head != s.saved.Git.Head)
	if s.keeper, err = c.Keep(s.work, s.folder.keep, state, func() (_ *workspace.Workspace, err error) {
		s.keeperWS, err = s.confine(s.work, s.folder, s.folder.keep)
		return s.keeperWS, err
	}); err != nil {
		return err
	}
	if err := s.openAgent(); err != nil {
		return err
	}
	s.saved.SessionID, s.since = s.agent.ID(), time.Now()
	s.saved.Shifts = append(s.saved.Shifts, store.Shift{Fence: fence, Folder: s.folder.path, Session: filepath.Dir(s.agent.LogPath())})
	if s.unsent != "" {
		s.agent.Send(agent.Prompt(s.unsent))
	}
	if last == nil {
		return nil
	}
	return s.resume(last)
}

// clone puts a job's repository into dir, and returns the hash of a commit in it.
func (o Options) clone(ctx context.Context, dir string, spec job.Spec, commit string) (c *checkout.Checkout, hash string, err error) {
	switch {
	case spec.Seed != "":
		c, err = checkout.FromPack(ctx, dir, o.Env, commit, o.object(ctx, spec.Seed))
	case job.IsURL(spec.Repo):
		c, err = checkout.Clone(ctx, dir, o.Env, spec.Repo)
	default: // the path would be one of the worker's
		err = job.Permanent{Err: errors.New("the job has neither a URL nor an upload to start from: submit it again")}
	}
	if err == nil {
		hash, err = c.Find(ctx, commit)
	}
	return c, hash, err
}

func (o Options) object(ctx context.Context, key string) func(io.Writer) error {
	return func(w io.Writer) error { return o.Store.Get(ctx, key, w) }
}

// maxHandover bounds what a job is told of all the jobs before it, in bytes.
const maxHandover = 32 << 10

// begin checks out the base with the work of the jobs before this one, and
// returns the prompt with their answers.
func (s *shift) begin(c *checkout.Checkout, base string) (state checkout.State, prompt string, err error) {
	var commits []string
	var handover strings.Builder
	for _, key := range s.Ticket.After {
		before, err := s.Store.Read(s.work, key, nil)
		if err != nil {
			return state, "", err
		}
		var spec job.Spec
		if err := s.Store.Load(s.work, before.Spec, &spec); err != nil {
			return state, "", err
		}
		where := ""
		if before.Result != nil && before.Result.Commit != "" && spec.Repo == s.spec.Repo && spec.Commit == s.spec.Commit {
			if err := c.Unbundle(s.work, s.object(s.work, before.Bundle())); err != nil {
				return state, "", err
			}
			commits, where = append(commits, before.Result.Commit), ", and its changes are in your checkout"
		}
		fmt.Fprintf(&handover, "\n\nThe job %s ran before this one%s. It reported:\n%s", before.ID, where,
			clip.Ends(before.Report.Answer, maxHandover/len(s.Ticket.After), ""))
	}
	state, err = c.Start(s.work, base, Branch(s.ID), commits)
	return state, s.spec.Prompt + handover.String(), err
}

// restore puts the checkout and the session's folder together from the store.
func (s *shift) restore(c *checkout.Checkout, last *store.Checkpoint) error {
	// The session's place depends on the checkout's path alone, which has no files yet.
	cfg, err := s.config(s.folder, s.folder.repo)
	if err != nil {
		return err
	}
	folder := filepath.Join(string(cfg.Sessions()), last.SessionID)
	var moves, inJSON []string
	for _, earlier := range last.Shifts {
		moves = append(moves, earlier.Session, folder, earlier.Folder+"/", s.folder.path+"/")
	}
	for _, path := range moves {
		quoted := jsonx.Encode(path)
		inJSON = append(inJSON, string(quoted[1:len(quoted)-1]))
	}
	s.moves = strings.NewReplacer(moves...)
	relocate := strings.NewReplacer(inJSON...)
	err = s.Store.Replay(s.work, last, func(p store.Piece) (err error) {
		if p.File == "" {
			return c.Unpack(s.work, p.CopyTo)
		}
		if p.IsLog() {
			if p.Reader, err = relocateLog(p, relocate); err != nil {
				return err
			}
		}
		s.sizes[p.File], err = p.AppendIn(folder)
		return err
	})
	if err != nil {
		return err
	}
	return c.Restore(s.work, last.Git)
}

// relocateLog changes the paths in the mechanisms' state, such as the files that
// the model has read. What was sent to the model stays as it was: its thinking
// is signed over that, and the provider's cache holds it.
func relocateLog(r io.Reader, paths *strings.Replacer) (io.Reader, error) {
	lines, err := io.ReadAll(r)
	var moved bytes.Buffer
	for line := range bytes.Lines(lines) {
		if kind := gjson.GetBytes(line, "type").Str; kind == session.MessageType || kind == session.EpochType {
			moved.Write(line)
		} else {
			moved.WriteString(paths.Replace(string(line)))
		}
	}
	return &moved, err
}

func (s *shift) openAgent() (err error) {
	o := s.options(s.folder, s.spec)
	// The agent counts its own log's spend again, and not its children's.
	if o.MaxBudgetUSD = s.Ticket.BudgetUSD; s.childUSD < o.MaxBudgetUSD {
		o.MaxBudgetUSD -= s.childUSD
	}
	o.Resume, o.Mechanisms = s.saved.SessionID, []agent.Mechanism{s.mechanism()}
	if err := s.lendLogins(s.folder); err != nil {
		return err
	}
	if s.agent, err = rein.New(o); err != nil {
		return job.Permanent{Err: err}
	}
	s.agent.Listen(s.listen)
	if !s.agent.Sandboxed(s.work) {
		return cmp.Or(s.work.Err(), errNoSandbox)
	}
	cfg, err := s.config(s.folder, s.folder.repo)
	if err != nil {
		return err
	}
	s.boundary, err = cfg.Boundary(nil)
	s.boundary.Readable = append(slices.Clip(s.boundary.Readable), filepath.Dir(s.agent.LogPath()))
	return err
}
