package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/handle"
)

// This file has the commands that one of rein's subcommands backs.

// show runs a subcommand beside whatever else goes on, and shows what it prints.
func (u *ui) show(block func(string) transcript.Block, args ...string) {
	u.background(func() func() {
		output, err := u.Subcommand(u.ctx, false, args...)
		return func() {
			if strings.TrimSpace(output) != "" {
				u.transcript.Add(block(output))
			}
			u.report(err)
		}
	})
}

// attach runs a subcommand that talks with the user itself, and reports whether it succeeded.
func (u *ui) attach(args ...string) (ok bool) {
	u.detach(func() {
		_, err := u.Subcommand(u.ctx, true, args...)
		ok = !u.report(err)
	})
	return ok
}

func (u *ui) memory(args string) {
	words := append([]string{"memory"}, strings.Fields(args)...)
	if slices.Contains(words, "edit") || slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(w, "--purge") }) {
		u.attach(words...)
	} else {
		u.show(transcript.Printed, words...)
	}
}

// permissions hands on the flags that this rein was started with, and the mode that it is in.
func (u *ui) permissions(args string) {
	o := u.Agent
	words := []string{"permissions", "--permission-mode=" + u.agent.PermissionMode(), "--settings=" + o.Settings, fmt.Sprint("--trust=", o.Trust)}
	for flag, values := range map[string][]string{"allowedTools": o.AllowedTools, "disallowedTools": o.DisallowedTools, "add-dir": o.AddDirs, "allow-net": o.AllowNet} {
		for _, value := range values {
			words = append(words, "--"+flag+"="+value)
		}
	}
	for flag, names := range map[string][]string{"setting-sources": o.SettingSources, "tools": o.Tools} {
		if names != nil {
			words = append(words, "--"+flag+"="+strings.Join(names, ","))
		}
	}
	if verb, command, _ := strings.Cut(args, " "); verb != "" {
		words = append(words, verb, "--", command)
	}
	u.show(transcript.Printed, words...)
}

func (u *ui) doctor(string) {
	u.show(transcript.Printed, "doctor", "--model="+cmp.Or(u.Agent.Model, u.modelName), "--settings="+u.Agent.Settings)
}

func (u *ui) cron(args string) {
	list := words(cmp.Or(args, "list"))
	if !slices.Contains([]string{"list", "log", "add", "remove", "rm"}, list[0]) {
		u.report(errors.New("/cron takes list, log, add or remove. Run the others from a shell"))
		return
	}
	if own := handle.Of(u.agent).Timetable.Lines(); list[0] == "list" && len(own) > 0 {
		u.transcript.Add(transcript.Printed("In this session (ask the model to delete one):\n" + strings.Join(own, "\n")))
	}
	u.show(transcript.Printed, append([]string{"cron"}, list...)...)
}

func (u *ui) worktrees(args string) {
	list := append([]string{"worktrees"}, words(args)...)
	if slices.ContainsFunc(list, func(w string) bool { return strings.HasPrefix(w, "--force") }) { // it asks first
		u.attach(list...)
	} else {
		u.show(transcript.Printed, list...)
	}
}

// trace has no margin, since the subcommand lays its rows out for the terminal's width.
func (u *ui) trace(args string) {
	u.show(func(output string) transcript.Block {
		output = strings.TrimRight(ansi.Strip(output), "\n")
		return func(width int, _ bool) []text.Line { return text.Chop(width, text.Plain.Of(output)) }
	}, append([]string{"trace", u.agent.LogPath()}, words(args)...)...)
}

func (u *ui) usage(args string) {
	u.show(transcript.Printed, append([]string{"usage"}, words(args)...)...)
}
