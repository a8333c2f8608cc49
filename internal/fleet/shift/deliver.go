package shift

import (
	"context"
	"io"
	"os"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
)

// deliver stores the work as a bundle and as a diff, and returns its commit.
func (s *shift) deliver(c *store.Checkpoint) (commit string, err error) {
	subject, _, _ := strings.Cut(strings.TrimSpace(s.spec.Prompt), "\n")
	if commit, err = s.keeper.Commit(s.life, clip.Line(subject, 72)+"\n\nRein-Job: "+s.ID); err != nil || commit == "" {
		return "", err
	}
	put := func(key string, file *os.File, err error) error {
		if err != nil {
			return err
		}
		defer file.Close()
		return s.Store.Put(s.life, key, func(w io.Writer) error { _, err := io.Copy(w, file); return err })
	}
	bundle, err := s.keeper.Bundle(s.life, commit, Branch(s.ID))
	if err = put(c.Bundle(), bundle, err); err != nil {
		return "", err
	}
	diff, err := s.keeper.Diff(s.life, commit)
	return commit, put(c.Diff(), diff, err)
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
	c, _, err := h.clone(ctx, f, spec, last.Git.Base)
	if err != nil {
		return "", err
	}
	if err := c.Unbundle(ctx, h.object(ctx, last.Bundle())); err != nil {
		return "", err
	}
	return spec.Branch(last.ID), c.Push(ctx, r.Commit, spec.Branch(last.ID))
}
