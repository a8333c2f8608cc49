package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"rein"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/crew/cron"
)

func cronRunCommand() *cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Fire the jobs of all your projects, until stopped",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			say := func(line string) { cmd.PrintErrln(clip.Inert(strings.TrimSpace(line))) }
			if !once {
				say("Serving the jobs of all your projects (rein cron list --all). Ctrl-C stops.")
			}
			return rein.RunSchedules(cmd.Context(), rein.ScheduleOptions{
				Once: once,
				OnRun: func(run rein.ScheduledRun) {
					say(cronRunLine(run) + "  in " + run.Dir + "  " + clip.Line(run.Detail, 1000))
				},
				OnError: func(err error) { say("rein: " + err.Error()) },
			})
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "run what is due now, and exit")
	return cmd
}

func cronInstallCommand() *cobra.Command {
	var show bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Write a systemd or launchd service for rein cron run, and say how to enable it",
		Args:  cobra.NoArgs,
		RunE: cronAction(func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
			program, err := lastingPath()
			if err != nil {
				return err
			}
			service, err := cron.NewService(cfg, runtime.GOOS, program, os.Getenv)
			if err != nil {
				return err
			}
			if show {
				fmt.Fprint(cmd.OutOrStdout(), service.Text)
				return nil
			}
			if old, err := os.ReadFile(service.Path); err == nil && string(old) != service.Text {
				if ok, err := confirm(cmd, clip.Inert(service.Path)+" differs from what rein would write. Replace it?", false); !ok {
					return err
				}
			}
			if err := config.WritePrivate(service.Path, []byte(service.Text)); err != nil {
				return err
			}
			cmd.PrintErrf("Wrote %s. It holds no key, and the service will not see your shell's: store one with rein login.\n"+
				"Nothing runs until you enable it:\n", clip.Inert(service.Path))
			fmt.Fprintln(cmd.OutOrStdout(), service.Enable)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&show, "dry-run", false, "print the file, and write nothing")
	cmd.Flags().BoolP("yes", "y", false, "replace a file that differs, without asking")
	return cmd
}

// lastingPath is the path by which rein was started, links and all: a package
// manager keeps that one through an upgrade.
func lastingPath() (string, error) {
	path, err := exec.LookPath(os.Args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return os.Executable()
	}
	return filepath.Abs(path)
}
