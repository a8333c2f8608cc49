package tui

import (
	"context"
	"slices"
	"strings"

	"rein"
	"rein/agent"
	"rein/internal/crew/team"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/handle"
)

// standby is what goes on beside the agent's runs, and whether that may start one.
type standby struct {
	// life ends when the agent is closed.
	life    context.Context
	endLife context.CancelFunc
	waiting bool // a goroutine is in the agent's Wait
	// halted says that only the user starts the next run, and unheard that there is news for it.
	halted, unheard bool

	// These are as of the last survey.
	jobs []rein.Job // that run
	team []rein.Teammate
}

// standBy runs an idle agent that has been woken, or else waits for that.
func (u *ui) standBy() {
	if u.agent == nil || u.job != nil || u.waiting || u.quitting || u.held() {
		return
	}
	a, life := u.agent, u.life
	switch {
	case !u.woken():
		u.waiting = true
		u.background(func() func() {
			_ = a.Wait(life) // a run may take the news first, so the loop looks again
			return func() { u.waiting = u.waiting && u.agent != a }
		})
	case u.halted:
		u.unheard = true
	default:
		u.run()
	}
}

func (u *ui) woken() bool { return u.agent.Wait(agent.NoWait()) == nil }

// held reports whether the user is deciding on something that needs the agent to stay idle.
func (u *ui) held() bool {
	return u.picker != nil && u.picker.holds || slices.ContainsFunc(u.panels, holding)
}

// halt keeps a stop from being undone at once: by news that is there already,
// or by a run that would set the team going again.
func (u *ui) halt() { u.halted = u.woken() || len(u.agent.Teammates()) > 0 }

// survey looks at the work in the background. It reads no file.
func (u *ui) survey() {
	if u.agent == nil {
		return
	}
	u.jobs = slices.DeleteFunc(u.agent.Jobs(), func(j rein.Job) bool { return j.State != rein.JobRunning })
	u.team = u.agent.Teammates()
}

// busy reports whether anything works in the background.
func (s *standby) busy() bool { return len(s.jobs) > 0 || s.teamWorks() }

func (s *standby) teamWorks() bool {
	return slices.ContainsFunc(s.team, func(m rein.Teammate) bool { return m.State == team.Working })
}

// pauseTeam interrupts the teammates of an idle lead.
func (u *ui) pauseTeam() {
	a := u.agent
	u.work("Pausing the team", func(context.Context) func() {
		a.StopTeam()
		return func() {
			u.halt()
			u.say("The team is paused until your next message.")
		}
	})
}

// atStake names what closing the agent would stop. Schedules go on if the same session is opened again.
func (u *ui) atStake(comesBack bool) (list []string) {
	if u.survey(); u.agent == nil {
		return nil
	}
	for _, j := range u.jobs {
		list = append(list, j.ID+": "+j.Label)
	}
	for _, m := range u.team {
		if m.State == team.Working {
			list = append(list, m.Name+": "+m.Doing())
		}
	}
	if !comesBack {
		for _, line := range handle.Of(u.agent).Timetable.Lines() {
			list = append(list, "schedule "+line)
		}
	}
	return list
}

// beforeClosing does something that closes the agent, once the user has agreed to what that stops.
func (u *ui) beforeClosing(verb string, comesBack bool, do func()) {
	list := u.atStake(comesBack)
	if len(list) == 0 {
		do()
		return
	}
	u.dismiss(holding)
	u.askFirst(&panel{
		title: verb + ", and stop what goes on in the background?",
		body: func(width int, _ bool) (lines []text.Line) {
			for _, line := range list {
				lines = append(lines, transcript.Marked(width, text.Dim.Of("· "), text.Plain.Of(line))...)
			}
			return append(lines, text.Wrap(width, text.Dim.Of("Jobs end for good. A team and schedules come back with this session."))...)
		},
		choices: []agent.Choice{{Key: "no", Label: "No, let it go on"}, {Key: "yes", Label: "Yes, stop it and " + strings.ToLower(verb)}},
		answer: func(a agent.Answer) {
			if saidYes(a) {
				do()
			}
		},
	})
}

// leave quits at the user's wish.
func (u *ui) leave() { u.beforeClosing("Leave", false, func() { u.quit(nil) }) }

// shut closes an agent, and returns its last notices, such as where a team's work is kept.
func shut(a *rein.Agent) (notices []string, err error) {
	a.Listen(func(e agent.Event) {
		switch what := e.What.(type) {
		case agent.Notice:
			notices = append(notices, string(what))
		case agent.Question:
			_ = a.Answer(what.ID, agent.Answer{Unattended: true}) // it has only just been opened
		}
	})
	err = a.Close()
	a.Listen(nil)
	return notices, err
}
