package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/fleet"
	"rein/internal/fleet/store"
	"rein/llm"
	"rein/session"
)

func logsCommand(f *site) *cobra.Command {
	var follow, asJSON bool
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Show what a job has said and done",
		Args:  needsID,
		RunE: f.withClient(func(cmd *cobra.Command, c *fleet.Client, args []string) error {
			r := &logReader{Client: c, out: cmd.OutOrStdout(), json: asJSON, shown: map[string]bool{}, children: map[string]string{}}
			for {
				ended, err := r.catchUp(cmd.Context(), args[0])
				if err != nil || ended || !follow {
					return err
				}
				select {
				case <-time.After(time.Second):
				case <-cmd.Context().Done():
					return cmd.Context().Err()
				}
			}
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the job ends")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the lines of the main agent's log")
	return cmd
}

type logReader struct {
	*fleet.Client
	out      io.Writer
	json     bool
	shown    map[string]bool   // checkpoints, by key
	asked    string            // the checkpoint whose question has been shown
	children map[string]string // a log's file → its agent's name
}

// catchUp shows the checkpoints that are new.
func (r *logReader) catchUp(ctx context.Context, id string) (ended bool, err error) {
	s, err := r.Status(ctx, id)
	if err != nil {
		return false, err
	}
	if s.Kind != fleet.Job {
		return false, fmt.Errorf("%s is a %s: name one of its jobs, which rein-fleet status %[1]s lists", id, s.Kind)
	}
	last, err := r.Last(ctx, s)
	if err != nil || last == nil {
		return s.State.Ended(), err
	}
	for _, key := range last.Chain() {
		if !r.shown[key] {
			if _, err := r.Store.Read(ctx, key, r.show); err != nil {
				return false, err
			}
		}
		r.shown[key] = true
	}
	if s.Question != nil && !r.json && r.asked != s.Checkpoint {
		r.asked = s.Checkpoint
		_, err = io.WriteString(r.out, clip.Inert("\n"+describe(s)))
	}
	return s.State.Ended(), err
}

func (r *logReader) show(p store.Piece) error {
	if !p.IsLog() || r.json && p.File != store.LogName {
		return nil
	}
	lines, err := io.ReadAll(p)
	if err != nil || r.json {
		_, unwritten := r.out.Write(lines)
		return cmp.Or(err, unwritten)
	}
	for line := range bytes.Lines(lines) {
		var record session.Record
		if err := json.Unmarshal(line, &record); err != nil {
			return err
		}
		if child, ok := agent.Born.Of(&record); ok {
			r.children[p.File] = "[" + clip.Line(child.Name, 30) + "] "
		}
		for _, text := range tell(&record) {
			if _, err := fmt.Fprintln(r.out, record.Time.Local().Format(time.TimeOnly), clip.Inert(r.children[p.File]+text)); err != nil {
				return err
			}
		}
	}
	return nil
}

// tell returns what a person wants to know of a record.
func tell(r *session.Record) (lines []string) {
	const width = 160
	if stop, ok := agent.Stopped.Of(r); ok {
		return []string{strings.TrimSuffix(fmt.Sprintf("-- %s: %s", stop.Reason, stop.Detail), ": ")}
	}
	if r.Message == nil {
		return nil
	}
	for _, b := range r.Message.Content {
		switch {
		case b.Type == llm.CallBlock:
			subject := gjson.GetBytes(b.Input, "[command,file_path,pattern,url,description].0").String()
			lines = append(lines, "→ "+b.Name+" "+clip.Line(cmp.Or(subject, string(b.Input)), width))
		case b.Type == llm.ResultBlock && b.IsError:
			lines = append(lines, "  ✗ "+clip.Line(llm.JoinText(b.Content), width))
		case b.Type == llm.ResultBlock:
			lines = append(lines, "  "+clip.Line(llm.JoinText(b.Content), width))
		case b.Type != llm.TextBlock:
		case r.From == session.FromUser:
			lines = append(lines, "> "+b.Text)
		case r.From == session.FromModel:
			lines = append(lines, b.Text)
		case r.From == "fleet":
			lines = append(lines, "-- resumed")
		}
	}
	return lines
}
