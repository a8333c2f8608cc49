package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/fleet"
	"rein/internal/fleet/job"
	"rein/internal/fleet/shift"
	"rein/internal/fleet/store"
	"rein/internal/front/trace"
	"rein/internal/jsonx"
	"rein/internal/telemetry"
)

// The files of a job that has been fetched.
const (
	bundleFile    = "work.bundle"
	diffFile      = "changes.diff"
	traceFile     = "trace.html"
	statusFile    = "status.json"
	sessionFolder = "session"
)

func fetchCommand(f *site) *cobra.Command {
	var into string
	cmd := &cobra.Command{
		Use:   "fetch ID",
		Short: "Download the bundle, the diff and the trace of a job, or of each in a batch",
		Args:  needsID,
		RunE: f.withClient(func(cmd *cobra.Command, c *fleet.Client, args []string) error {
			s, err := c.Status(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			cfg, err := ownConfig()
			if err != nil {
				return err
			}
			d := downloader{c, into, telemetry.Keys(cfg), cmd.OutOrStdout()}
			return d.fetch(cmd.Context(), s)
		}),
	}
	cmd.Flags().StringVarP(&into, "output", "o", "rein-results", "the `folder` in which each job gets one of its own")
	return cmd
}

type downloader struct {
	*fleet.Client
	into string
	keys []string // to keep out of traces
	out  io.Writer
}

func (d downloader) say(format string, args ...any) {
	fmt.Fprintln(d.out, clip.Inert(fmt.Sprintf(format, args...)))
}

// fetch goes on after a job that it cannot get.
func (d downloader) fetch(ctx context.Context, s fleet.Status) (err error) {
	if s.Kind == fleet.Job {
		return d.fetchJob(ctx, s)
	}
	var failures []error
	for _, member := range s.Jobs {
		if member.Kind == fleet.Batch { // a schedule's run
			if member, err = d.Status(ctx, member.ID); err != nil {
				return err
			}
		}
		if err := d.fetch(ctx, member); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", member.ID, err))
		}
	}
	return errors.Join(failures...)
}

func (d downloader) fetchJob(ctx context.Context, s fleet.Status) error {
	last, err := d.Last(ctx, s)
	if err != nil {
		return err
	}
	if last == nil {
		d.say("%s: nothing to fetch (%s)", s.ID, s.State)
		return nil
	}
	s.Report = last.Report
	folder, err := clearFolder(d.into, s)
	if err != nil {
		return err
	}
	in := func(file string) string { return filepath.Join(folder, file) }
	if err := d.Store.Replay(ctx, last, func(p store.Piece) (err error) {
		if p.File != "" {
			_, err = p.AppendIn(in(sessionFolder))
		}
		return err
	}); err != nil {
		return err
	}
	var page bytes.Buffer
	err = trace.WriteHTML(&page, filepath.Join(in(sessionFolder), store.LogName), d.keys)
	if err = cmp.Or(err, config.WritePrivate(in(traceFile), page.Bytes())); err != nil {
		return err
	}
	files := map[string]string{last.Bundle(): in(bundleFile), last.Diff(): in(diffFile)}
	commit, err := d.work(ctx, s, last, func(key string, write func(io.Writer) error) error { return create(files[key], write) })
	if err != nil {
		return err
	}
	if commit == "" {
		d.say("%s: %s, with no changes to fetch. Its trace is %s", s.ID, s.State, in(traceFile))
		return nil
	}
	d.say("%s: %s, in %s. To get the branch: git fetch %s %s:%[5]s", s.ID, s.State, in(""), in(bundleFile), shift.Branch(s.ID))
	return nil
}

// clearFolder returns a job's folder under into, with its status in it. It
// removes what an earlier fetch of the job has left, and nothing else.
func clearFolder(into string, s fleet.Status) (folder string, err error) {
	name := job.Slug(s.ID)
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q cannot be the name of a folder", name)
	}
	folder = filepath.Join(into, name)
	entries, _ := os.ReadDir(folder)                             // any fault but its absence shows below
	earlier, _ := os.ReadFile(filepath.Join(folder, statusFile)) // likewise
	if len(entries) > 0 && gjson.GetBytes(earlier, "id").Str != s.ID {
		return "", fmt.Errorf("%s holds files that no fetch of this job has written: name another folder with --output", folder)
	}
	err = config.WritePrivate(filepath.Join(folder, statusFile), jsonx.Line(s))
	for _, file := range []string{bundleFile, diffFile, sessionFolder} {
		err = cmp.Or(err, os.RemoveAll(filepath.Join(folder, file)))
	}
	return folder, err
}

// work hands put a job's bundle and diff, if it has any, and returns their commit.
func (d downloader) work(ctx context.Context, s fleet.Status, last *store.Checkpoint, put shift.Put) (commit string, err error) {
	if last.Result == nil && s.State.Ended() {
		return shift.Salvage(ctx, d.Store, d.Env, last, put)
	}
	if last.Result == nil || last.Result.Commit == "" {
		return "", nil
	}
	for _, key := range []string{last.Bundle(), last.Diff()} {
		if err := put(key, func(w io.Writer) error { return d.Store.Get(ctx, key, w) }); err != nil {
			return "", err
		}
	}
	return last.Result.Commit, nil
}

func create(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = cmp.Or(write(file), file.Close()); err != nil {
		_ = os.Remove(path) // half a diff might apply
	}
	return err
}
