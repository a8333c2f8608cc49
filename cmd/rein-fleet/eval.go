package main

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"rein/internal/eval"
	"rein/internal/fleet/checkout"
	"rein/internal/fleet/job"
	"rein/internal/fleet/shift"
	"rein/internal/fleet/store"
)

// readSuite makes a job of each trial. The starting files are laid out here,
// under scratch, so the workers never get a task's solution.
func (s *submission) readSuite(ctx context.Context, st *store.Store, scratch string) (b job.Batch, err error) {
	lab, err := eval.Open(ctx, eval.Options{AllowNet: s.spec.AllowNet})
	if err != nil {
		return b, err
	}
	defer lab.Close()
	dir := s.suite
	if dir == builtin {
		dir = ""
	}
	tasks, err := lab.Load(ctx, dir)
	if err != nil {
		return b, err
	}
	if len(tasks)*s.trials > job.MaxJobs {
		return b, fmt.Errorf("%d trials of %d tasks are more than the %d jobs that a batch can have", s.trials, len(tasks), job.MaxJobs)
	}
	taken := names{}
	for i, t := range tasks {
		spec, err := s.trial(ctx, lab, st, t, filepath.Join(scratch, fmt.Sprint(i)))
		if errors.Is(err, errIgnoredFiles) {
			warn(fmt.Sprintf("%s is left out: %v", t.Name, err))
			continue
		} else if err != nil {
			return b, fmt.Errorf("task %s: %w", t.Name, err)
		}
		for range s.trials {
			b.Jobs = append(b.Jobs, job.Member{Name: taken.add(t.Name), Spec: spec})
		}
	}
	return b, nil
}

var errIgnoredFiles = errors.New("its set-up makes files that git ignores, and a job carries only what git does")

func (s *submission) trial(ctx context.Context, lab *eval.Lab, st *store.Store, t *eval.Task, dir string) (job.Spec, error) {
	limits := eval.Limits{Timeout: s.spec.Timeout, Steps: s.spec.MaxTurns}.Or(t.Limits).Or(eval.DefaultLimits)
	spec := job.Spec{
		Repo: filepath.Join(dir, "files"), Prompt: t.Prompt, Trial: &job.Trial{Needs: t.Needs},
		Timeout: limits.Timeout, MaxTurns: limits.Steps, MaxBudgetUSD: limits.USD, Unattended: new(true),
	}
	if err := lab.Prepare(ctx, t, spec.Repo); err != nil {
		return spec, err
	}
	if local, err := checkout.OpenLocal(ctx, spec.Repo, "", os.Environ()); err != nil || local.Ignored {
		return spec, cmp.Or(err, errIgnoredFiles)
	}
	check, err := zipCheck(t, filepath.Join(dir, "check"))
	if err != nil {
		return spec, err
	}
	spec.Trial.Check = fmt.Sprintf("checks/%.16x.zip", sha256.Sum256(check))
	return spec, st.Put(ctx, spec.Trial.Check, func(w io.Writer) error { _, err := w.Write(check); return err })
}

// zipCheck returns a task's folder with only what judging needs. It is put together in dir.
func zipCheck(t *eval.Task, dir string) ([]byte, error) {
	entries, err := os.ReadDir(t.Dir)
	header := fmt.Sprintf("---\ncheck-timeout: %s\n---\nThe prompt is the job's.\n", t.CheckTimeout)
	err = cmp.Or(err, os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "task.md"), []byte(header), 0o600))
	for _, entry := range entries {
		switch from, name := filepath.Join(t.Dir, entry.Name()), strings.ToLower(entry.Name()); name {
		case "check":
			err = cmp.Or(err, os.CopyFS(filepath.Join(dir, name), os.DirFS(from)))
		case "check.sh", "expected.txt":
			content, unread := os.ReadFile(from)
			err = cmp.Or(err, unread, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
	}
	var zipped bytes.Buffer
	w := zip.NewWriter(&zipped)
	err = cmp.Or(err, w.AddFS(os.DirFS(dir)), w.Close())
	return zipped.Bytes(), err
}

// judge returns the [shift.Options.Judge] of a worker. The
// check comes to the machine only once the agent has ended.
func judge(st *store.Store) func(context.Context, shift.Work) (string, error) {
	return func(ctx context.Context, w shift.Work) (string, error) {
		var zipped bytes.Buffer
		if err := st.Get(ctx, w.Check, &zipped); err != nil {
			return "", err
		}
		files, err := zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))
		if err != nil {
			return "", err
		}
		folder, err := os.MkdirTemp("", "task-")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(folder)
		home, _ := os.UserHomeDir() // the worker has one
		lab, err := eval.Open(ctx, eval.Options{Dir: home, Env: w.Env, Hide: w.Hidden})
		if err != nil {
			return "", err
		}
		defer lab.Close()
		if err := os.CopyFS(folder, files); err != nil {
			return "", err
		}
		tasks, err := lab.Load(ctx, folder)
		if err != nil {
			return "", err
		}
		verdict, err := lab.Judge(ctx, tasks[0], w.Dir, w.Answer)
		return verdict.Why, err
	}
}
