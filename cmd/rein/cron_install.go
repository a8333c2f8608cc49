package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/crew/cron"
)

func cronInstallCommand() *cobra.Command {
	var show bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Write a systemd or launchd service for rein cron run, and say how to enable it",
		Args:  cobra.NoArgs,
		RunE: act(func(a action, _ []string) error {
			program, err := lastingPath()
			if err != nil {
				return err
			}
			service, err := cron.NewService(a.cfg, runtime.GOOS, program, os.Getenv)
			if err != nil {
				return err
			}
			if show {
				fmt.Fprint(a.OutOrStdout(), service.Text)
				return nil
			}
			if old, err := os.ReadFile(service.Path); err == nil && string(old) != service.Text {
				if err := confirm(a.Command, clip.Inert(service.Path)+" differs from what rein would write. Replace it?", false); err != nil {
					return err
				}
			}
			if err := config.WritePrivate(service.Path, []byte(service.Text)); err != nil {
				return err
			}
			a.PrintErrf("Wrote %s. It holds no key, and the service will not see your shell's: store one with rein login.\n"+
				"Nothing runs until you enable it:\n", clip.Inert(service.Path))
			fmt.Fprintln(a.OutOrStdout(), service.Enable)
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
