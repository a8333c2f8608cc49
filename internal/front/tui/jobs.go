package tui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/front/tui/transcript"
)

// listJobs offers the jobs to stop, or stops the one with this id, or all.
func (u *ui) listJobs(args string) {
	a := u.agent
	if verb, id, _ := strings.Cut(args, " "); verb != "" {
		if verb != "stop" || id == "" {
			u.report(errors.New("write /jobs, /jobs stop ID or /jobs stop all"))
			return
		}
		u.stopJob(strings.TrimSpace(id))
		return
	}
	var running, ended []item
	for _, j := range a.Jobs() {
		it := item{label: j.ID + " " + j.Label, detail: string(j.State), pick: func() {}}
		if j.State != rein.JobRunning {
			ended = append(ended, it)
			continue
		}
		it.detail, it.pick = fmt.Sprint("running ", time.Since(j.Began).Truncate(time.Second)), func() { u.askFirst(u.stopPanel(j)) }
		running = append(running, it)
	}
	if slices.Reverse(ended); len(running)+len(ended) == 0 {
		u.say("Nothing has run in the background.")
		return
	}
	u.picker = &picker{title: "Jobs (pick one to stop it)"}
	u.picker.fill(append(running, ended...))
}

func (u *ui) stopPanel(j rein.Job) *panel {
	return &panel{title: "Stop " + j.ID + "?", body: transcript.Printed(j.Label), choices: yesOrNo("Yes, stop it", "No"), chosen: true, answer: func(a agent.Answer) {
		if saidYes(a) {
			u.stopJob(j.ID)
		}
	}}
}

func (u *ui) stopJob(id string) {
	u.survey()
	var names []string
	for _, j := range u.jobs {
		if (id == "all" || id == j.ID) && !u.report(u.agent.StopJob(j.ID)) {
			names = append(names, j.ID+" ("+j.Label+")")
		}
	}
	switch len(names) {
	case 0:
		u.report(fmt.Errorf("there is no job %q that runs. /jobs lists them", id))
	case 1:
		u.say("Stopped " + names[0] + ".")
	default:
		u.say("Stopped " + count(len(names), "job") + ".")
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}
