package shift

import (
	"context"
	"io"
	"os"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/fleet/checkout"
	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
)

// Put takes a job's bundle or its diff, by its key.
type Put func(key string, write func(io.Writer) error) error

// deliver hands put the work of the job at c, and returns its commit.
func deliver(ctx context.Context, k *checkout.Keeper, spec job.Spec, c *store.Checkpoint, put Put) (commit string, err error) {
	subject, _, _ := strings.Cut(strings.TrimSpace(spec.Prompt), "\n")
	if commit, err = k.Commit(ctx, clip.Line(subject, 72)+"\n\nRein-Job: "+c.ID); err != nil || commit == "" {
		return "", err
	}
	putFile := func(key string, file *os.File, err error) error {
		if err != nil {
			return err
		}
		defer file.Close()
		return put(key, func(w io.Writer) error { _, err := io.Copy(w, file); return err })
	}
	bundle, err := k.Bundle(ctx, commit, Branch(c.ID))
	if err = putFile(c.Bundle(), bundle, err); err != nil {
		return "", err
	}
	diff, err := k.Diff(ctx, commit)
	return commit, putFile(c.Diff(), diff, err)
}

func (s *shift) putInStore(key string, write func(io.Writer) error) error {
	return s.Store.Put(s.life, key, write)
}

// Salvage makes the bundle and the diff of a job that no shift brought to its end,
// and returns their commit, or "" if nothing had changed. It checks no file out,
// so it needs no sandbox. env holds git's logins.
func Salvage(ctx context.Context, st *store.Store, env []string, last *store.Checkpoint, put Put) (commit string, err error) {
	if last.Git.Files == last.Git.Base {
		return "", nil
	}
	var spec job.Spec
	if err := st.Load(ctx, last.Spec, &spec); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "rein-fleet-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	c, _, err := Options{Store: st, Env: env}.clone(ctx, dir, spec, last.Git.Base)
	if err != nil {
		return "", err
	}
	if err := st.Replay(ctx, last, func(p store.Piece) error {
		if p.File != "" {
			return nil
		}
		return c.Unpack(ctx, p.CopyTo)
	}); err != nil {
		return "", err
	}
	return deliver(ctx, c.At(last.Git), spec, last, put)
}

// Branch is the one that a job works on, and that its bundle holds.
func Branch(id string) string { return "rein/" + job.Slug(id) }

// judge lets a trial's check decide the result, unless the model never got to try.
func (s *shift) judge(c *store.Checkpoint) error {
	if c.Result.Reason == string(agent.ModelFailed) {
		return nil
	}
	why, err := s.Judge(s.life, Work{*s.spec.Trial, s.folder.repo, c.Report.Answer, s.jobEnv, s.hidden})
	if c.Result.State, c.Result.Reason = job.Succeeded, ""; why != "" {
		c.Result.State, c.Result.Reason, c.Report.Detail = job.Failed, "unsolved", strings.TrimSpace(c.Report.Detail+" Not solved: "+why)
	}
	return err
}

// Push sets the branch that the job names to the commit of a result. It uses a
// clone of its own, and may be done twice.
func (h *Host) Push(ctx context.Context, r job.Result) (branch string, err error) {
	last, err := h.Store.Read(ctx, r.Checkpoint, nil)
	if err != nil {
		return "", err
	}
	var spec job.Spec
	if err := h.Store.Load(ctx, last.Spec, &spec); err != nil {
		return "", err
	}
	f, err := h.newFolder()
	if err != nil {
		return "", err
	}
	defer f.remove()
	c, _, err := h.clone(ctx, f.repo, spec, last.Git.Base)
	if err != nil {
		return "", err
	}
	if err := c.Unbundle(ctx, h.object(ctx, last.Bundle())); err != nil {
		return "", err
	}
	return spec.Branch(last.ID), c.Push(ctx, r.Commit, spec.Branch(last.ID))
}
