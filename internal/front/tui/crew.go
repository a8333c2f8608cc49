package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"rein"
	"rein/agent"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/handle"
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

func (u *ui) cron(args string) {
	list := words(cmp.Or(args, "list"))
	if !slices.Contains([]string{"list", "log", "add", "remove"}, list[0]) {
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

// mcpWait is how long a list waits for servers that are starting.
const mcpWait = 5 * time.Second

func mcpServers(ctx context.Context, a *rein.Agent) []rein.MCPServer {
	ctx, cancel := context.WithTimeout(ctx, mcpWait)
	defer cancel()
	return a.MCPServers(ctx)
}

// mcp lists the servers, or the tools and the prompts of one, which it may restart first.
func (u *ui) mcp(args string) {
	a, life := u.agent, u.life
	name, restart := strings.CutPrefix(args, "restart ")
	name = strings.TrimSpace(name)
	u.background(func() func() {
		var err error
		if restart {
			err = a.RestartMCPServer(life, name)
		}
		servers := slices.DeleteFunc(mcpServers(life, a), func(s rein.MCPServer) bool { return name != "" && s.Name != name })
		return func() {
			switch {
			case u.report(err):
			case len(servers) > 0:
				u.transcript.Add(serverList(servers, name != ""))
			case name != "":
				u.report(fmt.Errorf("there is no MCP server %q. Write /mcp, /mcp NAME or /mcp restart NAME", name))
			default:
				u.say("There are no MCP servers. rein mcp add adds one.")
			}
		}
	})
}

func serverList(servers []rein.MCPServer, full bool) transcript.Block {
	marks := map[string]text.Span{"connected": text.Good.Of("● "), "pending": text.Warn.Of("○ ")}
	return func(width int, expanded bool) (lines []text.Line) {
		for _, s := range servers {
			facts := "  " + s.State + " · " + cmp.Or(s.Problem, count(len(s.Tools), "tool")+" · "+count(len(s.Prompts), "prompt"))
			lines = append(lines, transcript.Marked(width, cmp.Or(marks[s.State], text.Bad.Of("✗ ")), text.Bold.Of(s.Name), text.Dim.Of(facts))...)
			if full || expanded {
				names := append([]string{s.Target + ", from " + s.Source}, s.Tools...)
				for _, p := range s.Prompts {
					names = append(names, "/"+p.Name+" "+p.Hint)
				}
				lines = append(lines, transcript.Printed(strings.Join(names, "\n"))(width, true)...)
			}
		}
		return lines
	}
}
