package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/session"
)

func sessionsCommand() *cobra.Command {
	var (
		all, asJSON bool
		most        int
	)
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List this folder's sessions, the newest first",
		Args:  cobra.NoArgs,
		RunE: act(func(a action, _ []string) error {
			stores := []session.Store{a.cfg.Sessions()}
			if all {
				stores = a.cfg.AllSessions()
			}
			var entries []session.Entry
			for _, store := range stores {
				more, err := store.List("")
				if err != nil {
					return err
				}
				entries = append(entries, more...)
			}
			slices.SortStableFunc(entries, func(a, b session.Entry) int { return b.Updated.Compare(a.Updated) })
			if len(entries) == 0 {
				a.PrintErrln(`No sessions here yet. rein -p "..." starts one, and --all lists those of other folders.`)
			}
			for i, entry := range entries {
				if i == most && most > 0 {
					a.PrintErrf("And %d older; -n 0 lists them all.\n", len(entries)-most)
					break
				}
				printSession(a, entry, all, asJSON)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the sessions of every folder")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each")
	cmd.Flags().IntVarP(&most, "limit", "n", 20, "list at most so many; 0 for no limit")
	return cmd
}

func printSession(a action, entry session.Entry, withDir, asJSON bool) {
	header, prompt, err := entry.Peek()
	if err != nil {
		prompt = "(" + err.Error() + ")"
	}
	if asJSON {
		a.printJSON(map[string]any{
			"id": entry.ID, "updated": entry.Updated.UTC(), "cwd": header.Dir, "prompt": clip.Line(prompt, 200), "log": entry.Path,
		})
		return
	}
	line := entry.ID + "  " + entry.Updated.Format(time.DateTime)[:16] + "  "
	if withDir {
		line += header.Dir + "  "
	}
	a.say("%s%s", line, clip.Line(prompt, 72))
}
