package tui

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"unicode"

	"rein/agent"
	"rein/internal/front/tui/editor"
	"rein/internal/front/tui/transcript"
	"rein/internal/guard/goal"
	"rein/internal/guard/permission"
	"rein/internal/handle"
)

// command is something that the user can do with a slash.
type command struct {
	name, hint, about string
	when              timing
	// run is nil for one that a mechanism takes from the inbox, as it does skills.
	run func(u *ui, args string)
}

// timing says when a command can run. Until then it waits in the queue.
type timing int

const (
	idle    timing = iota // it needs the agent to itself
	anyStep               // also while the agent works
	always                // also before there is an agent
)

// commands is the table, in the order of the menu.
func commands() []command {
	return []command{
		{"help", "", "Show the keys and the commands", always, (*ui).help},
		{"model", "[name]", "Choose the model", idle, (*ui).chooseModel},
		{"mode", "[name]", "Choose what runs without asking", anyStep, (*ui).chooseMode},
		{"plan", "[task]", "Plan first, and change nothing until you approve", anyStep, (*ui).plan},
		{"goal", "condition", "Work until a second model finds it true", idle, (*ui).goal},
		{"compact", "[focus]", "Make room in the window", anyStep, nil},
		{"context", "", "Show what the window is made of", anyStep, func(u *ui, _ string) { u.show(transcript.Printed, "context", u.agent.ID()) }},
		{"cost", "", "Show the tokens and the spend", anyStep, (*ui).cost},
		{"diff", "", "Show what this session has changed", anyStep, (*ui).diff},
		{"rewind", "", "Go back to before an earlier prompt", idle, (*ui).rewind},
		{"redo", "", "Take the last rewind back", idle, (*ui).unrewind},
		{"clear", "", "Start a new session", idle, (*ui).clear},
		{"resume", "[id]", "Go on with an earlier session", idle, (*ui).resume},
		{"jobs", "[stop id]", "List the background jobs, and stop one", anyStep, (*ui).listJobs},
		{"agents", "[name]", "Watch a subagent or a teammate", anyStep, (*ui).agents},
		{"tell", "name message", "Write to a teammate, or with * to all", anyStep, (*ui).tell},
		{"tasks", "[verb]", "Show the task tree; or show, add, edit or close", anyStep, (*ui).tasks},
		{"cron", "[verb]", "List the schedules; or log, add or remove", anyStep, (*ui).cron},
		{"worktrees", "[verb]", "List the worktrees; or show or clean", anyStep, (*ui).worktrees},
		{"mcp", "[restart] [name]", "List the MCP servers, or one's tools", anyStep, (*ui).mcp},
		{"trace", "", "Show this session's steps, with time and cost", anyStep, (*ui).trace},
		{"usage", "", "Show the spend across sessions", anyStep, (*ui).usage},
		{"memory", "[verb]", "List the notes; or show, search, edit or delete", anyStep, (*ui).memory},
		{"skills", "", "List the skills, and any that do not load", anyStep, func(u *ui, _ string) { u.show(transcript.Printed, "skills") }},
		{"permissions", "", "List the rules; or explain a command", anyStep, (*ui).permissions},
		{"init", "", "Have the model write AGENTS.md", idle, func(u *ui, _ string) { u.send("/init", agent.Prompt(initPrompt)) }},
		{"export", "[file]", "Save the conversation as Markdown", anyStep, (*ui).export},
		{"copy", "", "Copy the last answer", anyStep, (*ui).copyAnswer},
		{"login", "[provider]", "Store the key of a provider", idle, (*ui).login},
		{"doctor", "", "Check the key, the sandbox and the settings", anyStep, (*ui).doctor},
		{"exit", "", "Leave", always, func(u *ui, _ string) { u.leave() }},
	}
}

// findCommand returns the command that a line starts with, or nil.
func findCommand(line string) (c *command, args string) {
	word := line[:strings.IndexFunc(line+" ", unicode.IsSpace)]
	name := strings.ToLower(word)
	name = cmp.Or(map[string]string{"/quit": "/exit", "/undo": "/rewind"}[name], name)
	for _, c := range commands() {
		if name == "/"+c.name {
			return &c, strings.TrimSpace(line[len(word):])
		}
	}
	return nil, ""
}

const initPrompt = "Study this project, then write AGENTS.md at its root, or improve the one that is there. " +
	"It is read at the start of every session, so keep it under 60 lines, and to what the code does not make plain: " +
	"the commands that build, test and lint (run them to be sure), how the parts fit together, and the conventions that a newcomer would break."

func (u *ui) clear(string) {
	u.beforeClosing("Clear", false, func() { u.report(u.reopen("")) })
}

func (u *ui) login(name string) {
	loggedIn := u.attach(append([]string{"login"}, strings.Fields(name)...)...)
	if u.agent == nil {
		if err := u.openFirst(); err != nil {
			u.quit(err)
		}
	} else if loggedIn {
		u.chooseModel("")
	}
}

func (u *ui) chooseModel(name string) {
	a, current := u.agent, "/"+u.model
	if name == "" {
		u.pick("Model", func() (items []item, err error) {
			models, err := handle.Of(a).Models(u.ctx)
			for _, m := range models {
				items = append(items, item{
					label: m.Name, detail: m.About, current: strings.HasSuffix(m.Name, current), pick: func() { u.submit("/model " + m.Name) },
				})
			}
			return items, err
		})
		return
	}
	u.work("Finding "+name, func(ctx context.Context) func() {
		err := a.UseModel(ctx, name)
		return func() {
			if info := a.Model().Info(); !u.report(err) {
				u.Agent.Model, u.model, u.window = name, info.ID, info.Window
				u.say("The model is now " + info.ID + ".")
			}
		}
	})
}

func (u *ui) chooseMode(name string) {
	if name != "" {
		u.report(u.agent.SetPermissionMode(name))
		return
	}
	var items []item
	for _, m := range modes {
		name := string(m.Mode)
		items = append(items, item{label: name, detail: m.about, current: name == u.agent.PermissionMode(), pick: func() { u.chooseMode(name) }})
	}
	u.picker = &picker{title: "Mode"}
	u.picker.fill(items)
}

func (u *ui) plan(task string) {
	if u.chooseMode(string(permission.Plan)); task != "" {
		u.submit(task)
	}
}

func (u *ui) goal(condition string) {
	if condition == "" || u.Agent.Goal != "" {
		u.report(errors.New("give a condition, as in /goal the tests pass, or /goal none to drop it. One given with --goal holds until /clear"))
		return
	}
	records, err := goal.Set(u.agent.LogPath(), condition)
	switch {
	case u.report(err):
	case condition == "none":
		if !u.report(u.agent.Record(records...)) {
			u.say("There is no goal now.")
		}
	default:
		in := agent.Prompt("Work until this is true: " + condition)
		in.Records = records
		u.send("/goal "+condition, in)
	}
}

func (u *ui) copyAnswer(string) {
	if u.copy(u.lastAnswer); u.lastAnswer == "" {
		u.hint = "there is no answer yet"
	}
}

// editOutside lets the user change some text in their editor.
func (u *ui) editOutside(before string) (after string, ok bool) {
	var err error
	u.detach(func() { after, err = editor.Outside(u.cfg.Getenv, before) })
	return after, !u.report(err)
}
