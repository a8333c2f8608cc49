package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"rein/internal/fleet"
	"rein/internal/fleet/shift"
)

// station is a worker's flags.
type station struct {
	dir       string
	hide      []string
	slots     int
	heartbeat time.Duration
}

func (s *station) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&s.slots, "slots", 4, "how many jobs to run at once")
	flags.StringVar(&s.dir, "dir", "", "the `folder` for the jobs' checkouts, the same for all workers of a machine (default: one in rein's state)")
	flags.StringArrayVar(&s.hide, "hide", nil, "one more `path` that jobs cannot read")
	flags.DurationVar(&s.heartbeat, "heartbeat", 10*time.Second, "the longest time between two signs of life for a job")
}

func workerCommand(f *site) *cobra.Command {
	var s station
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run jobs on this machine",
		Long:  "Run jobs on this machine, each in a sandbox, with the models and keys that rein has here.\nSIGTERM or Ctrl-C saves the jobs under way for other workers.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := s.open(cmd.Context(), f)
			if err != nil {
				return err
			}
			return work(cmd.Context(), f, w)
		},
	}
	s.addFlags(cmd)
	return cmd
}

// open returns a worker that could run a job.
func (s *station) open(ctx context.Context, f *site) (_ *fleet.Worker, err error) {
	if s.slots < 1 || s.heartbeat <= 0 {
		return nil, usageError{errors.New("--slots and --heartbeat must be more than 0")}
	}
	o := shift.Options{Dir: s.dir, Hide: s.hide}
	if o.Dir == "" {
		if o.Dir, err = ownFolder("work"); err != nil {
			return nil, err
		}
	}
	temp, err := shift.TempDir(o.Dir)
	if err != nil {
		return nil, fmt.Errorf("the folder for jobs cannot be made: %w", err)
	}
	if err := os.Setenv("TMPDIR", temp); err != nil {
		return nil, err
	}
	if o.Store, err = f.openStore(ctx); err != nil {
		return nil, err
	}
	// The first job is too late to learn that the store's login is wrong.
	if _, err := o.Store.Latest(ctx, "jobs/none"); err != nil {
		return nil, fmt.Errorf("the store cannot be read: %w", err)
	}
	o.Env, o.Judge = os.Environ(), judge(o.Store)
	host, err := shift.Open(ctx, o)
	return &fleet.Worker{Host: host, Slots: s.slots, Heartbeat: s.heartbeat, Log: slog.New(slog.NewTextHandler(os.Stderr, nil))}, err
}

func work(ctx context.Context, f *site, w *fleet.Worker) error {
	c, err := f.dial(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	return w.Run(ctx, c, f.taskQueue())
}
