package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rein/internal/config"
	"rein/internal/front/usage"
)

type usageFlags struct {
	by           []string
	since, until string
	here, json   bool
}

func usageCommand() *cobra.Command {
	var f usageFlags
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Add up tokens and cost by day, project, model or session",
		Args:  cobra.NoArgs,
		RunE: act(func(a action, _ []string) error {
			query, err := f.query(a.cfg, time.Now())
			if err != nil {
				return usageError{err}
			}
			report := usage.Sum(query)
			for _, warning := range report.Warnings {
				a.note("Not counted: %s", warning)
			}
			switch {
			case f.json:
				return report.WriteJSON(a.OutOrStdout())
			case report.Empty():
				a.PrintErrln("No requests to count.")
				return nil
			default:
				return report.WriteTable(a.OutOrStdout())
			}
		}),
	}
	cmd.Flags().StringSliceVar(&f.by, "by", []string{"day"}, "group by one or more of: "+strings.Join(usage.Groups, ", "))
	cmd.Flags().StringVar(&f.since, "since", "", "the first `DAY` that counts: 2027-01-31, today, or 7d for the last seven")
	cmd.Flags().StringVar(&f.until, "until", "", "the last `DAY` that counts")
	cmd.Flags().BoolVar(&f.here, "here", false, "count only this project")
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON object")
	return cmd
}

func (f usageFlags) query(cfg *config.Config, now time.Time) (q usage.Query, err error) {
	q = usage.Query{Stores: cfg.AllSessions(), Home: cfg.Home}
	if len(f.by) == 0 {
		f.by = []string{""}
	}
	for _, by := range f.by {
		if by = strings.ToLower(strings.TrimSpace(by)); !slices.Contains(usage.Groups, by) {
			return q, fmt.Errorf("--by is %q: it takes %s", by, strings.Join(usage.Groups, ", "))
		} else if !slices.Contains(q.By, by) {
			q.By = append(q.By, by)
		}
	}
	if f.here {
		q.Project = cfg.Root
	}
	if q.Since, err = usageDay("--since", f.since, now); err != nil || f.until == "" {
		return q, err
	}
	last, err := usageDay("--until", f.until, now)
	if q.Until = last.AddDate(0, 0, 1); err == nil && last.Before(q.Since) {
		err = fmt.Errorf("--until %s is before --since %s", f.until, f.since)
	}
	return q, err
}

// usageDay returns the start of a day in local time, or the zero time for "".
func usageDay(flag, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if strings.EqualFold(text, "today") {
		text = "1d"
	}
	if count, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil && days > 0 {
			return time.Date(now.Year(), now.Month(), now.Day()+1-int(days), 0, 0, 0, 0, time.Local), nil
		}
	}
	day, err := time.ParseInLocation(time.DateOnly, text, time.Local)
	if err != nil {
		return day, fmt.Errorf("%s is %q: it takes a day such as 2027-01-31, today, or 7d for the last seven", flag, text)
	}
	return day, nil
}
