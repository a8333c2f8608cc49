package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rein/internal/config"
	"rein/internal/front/trace"
	"rein/internal/telemetry"
)

func traceCommand() *cobra.Command {
	var page string
	cmd := &cobra.Command{
		Use:   "trace [SESSION]",
		Short: "Show what a session did, step by step, with time and cost",
		Long:  "Show what a session did, step by step, with time and cost.\nSESSION is the start of an id, or a log's file. By default it is this folder's newest.",
		Args:  cobra.MaximumNArgs(1),
		RunE: act(func(a action, args []string) error {
			log, err := logToTrace(a.cfg, optional(args))
			switch {
			case err != nil:
				return err
			case !a.Flags().Changed("html"):
				return trace.WriteTree(a.OutOrStdout(), log, telemetry.Keys(a.cfg), treeLook(a.cfg))
			case page == "-":
				return trace.WriteHTML(a.OutOrStdout(), log, telemetry.Keys(a.cfg))
			default:
				return saveTracePage(page, log, telemetry.Keys(a.cfg))
			}
		}),
	}
	cmd.Flags().StringVar(&page, "html", "", "write one self-contained page to `FILE`, or - for standard output")
	return cmd
}

func logToTrace(cfg *config.Config, session string) (string, error) {
	if filepath.Ext(session) == ".jsonl" {
		return session, nil
	}
	entry, err := cfg.FindSession(session)
	return entry.Path, err
}

func treeLook(cfg *config.Config) trace.Look {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return trace.Look{Width: 120}
	}
	return trace.Look{Width: min(width, 160), Colour: cfg.Getenv("NO_COLOR") == "" && cfg.Getenv("TERM") != "dumb"}
}

// saveTracePage leaves the file as it was unless there is a page for it. A new
// one is as private as the log.
func saveTracePage(file, log string, keys []string) error {
	if file == "" || filepath.Ext(file) == ".jsonl" {
		return usageError{fmt.Errorf("--html takes the page to write, such as run.html, and not %q", file)}
	}
	var page bytes.Buffer
	if err := trace.WriteHTML(&page, log, keys); err != nil {
		return err
	}
	return os.WriteFile(file, page.Bytes(), 0o600)
}
