package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/workspace"
)

const howToInstall = `rein-fleet dev needs the temporal command, and there is none in PATH. Install it with one of:
  brew install temporal
  conda install -c conda-forge temporalio-cli
or take it from https://github.com/temporalio/cli/releases`

func devCommand(f *site) *cobra.Command {
	var s station
	var ui bool
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Start Temporal's dev server and one worker, for a first try",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := exec.LookPath("temporal"); err != nil {
				return errors.New(howToInstall)
			}
			args, err := f.devServer(cmd.Context(), ui)
			if err != nil {
				return err
			}
			w, err := s.open(cmd.Context(), f)
			if err != nil {
				return err
			}
			return beside(cmd.Context(), args, func(ctx context.Context) error {
				if err := f.await(ctx); err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "Ready. In another terminal, in a git checkout:\n  rein-fleet submit %s--repo . --wait \"what is to be done\"\n", f.asFlags())
				return work(ctx, f, w)
			})
		},
	}
	s.addFlags(cmd)
	cmd.Flags().BoolVar(&ui, "ui", false, "serve Temporal's web pages too, 1000 ports higher")
	return cmd
}

// devServer returns the command for a server at the address that the other commands will dial.
func (f *site) devServer(ctx context.Context, ui bool) ([]string, error) {
	o, err := f.temporal()
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(o.HostPort)
	if err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("a dev server asks nobody for a login, so it listens on this machine only, and not at %s: give --address %s", o.HostPort, devAddress)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.HostPort)
	if err != nil {
		return nil, fmt.Errorf("%w. If a Temporal is there already, run rein-fleet worker; otherwise give another --address", err)
	}
	database, err := ownFolder("temporal.db")
	if err = cmp.Or(listener.Close(), err); err != nil {
		return nil, err
	}
	return []string{
		"temporal", "server", "start-dev", "--ip", host, "--port", port, "--db-filename", database, "--log-level", "error",
		"--namespace", cmp.Or(o.Namespace, "default"), fmt.Sprint("--headless=", !ui),
	}, os.MkdirAll(filepath.Dir(database), 0o700)
}

// beside calls work while a server runs. Ctrl-C does not reach the server, which
// the worker needs until it has saved its jobs.
func beside(ctx context.Context, server []string, work func(context.Context) error) error {
	serving, stopServer := context.WithCancel(context.WithoutCancel(ctx))
	working, stopWork := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		var said bytes.Buffer
		ws := workspace.New(os.TempDir(), os.TempDir(), "", os.Environ())
		defer ws.Close()
		// Otherwise the server reports to its makers, to ask for news of versions.
		_, err := ws.Run(serving, workspace.Command{Args: server, Env: []string{"TEMPORAL_VERSION_CHECK_DISABLED=1"}, Stderr: &said})
		stopWork(errors.Join(fmt.Errorf("the dev server has ended: %s", clip.Tail(said.String(), 1000)), err))
	}()
	err := work(working)
	if ctx.Err() == nil {
		err = cmp.Or(context.Cause(working), err)
	}
	stopServer()
	<-ended
	return err
}

// await returns once Temporal answers.
func (f *site) await(ctx context.Context) error {
	for began := time.Now(); ; {
		c, err := f.dial(ctx)
		if err == nil {
			c.Close()
		}
		if err == nil || ctx.Err() != nil || time.Since(began) > time.Minute {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// asFlags returns the flags that another command needs to find the same fleet.
func (f *site) asFlags() (text string) {
	for _, flag := range [][2]string{{"address", f.address}, {"namespace", f.namespace}, {"queue", f.queue}, {"store", f.store}} {
		if flag[1] != "" {
			text += fmt.Sprintf("--%s %q ", flag[0], flag[1])
		}
	}
	return text
}
