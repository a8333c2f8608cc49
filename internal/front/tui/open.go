package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein"
	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/handle"
	"rein/internal/provider"
	"rein/internal/window/skill"
	"rein/session"
)

// begin gets ready for the first frame. It has not touched the terminal if it fails.
func (u *ui) begin() (err error) {
	if err := u.configure(); err != nil {
		return err
	}
	if u.display, err = u.chooseDisplay(); err != nil {
		return err
	}
	u.Agent.Standby = true
	u.history.Path = filepath.Join(u.cfg.ProjectState, "history.jsonl")
	u.Agent.Mechanisms = append(slices.Clip(u.Agent.Mechanisms), attachments())
	u.transcript = u.newTranscript()
	if u.Prompt != "" {
		u.queued = []string{u.Prompt}
	}
	if grants := slices.DeleteFunc(slices.Concat(u.cfg.Grants, skill.Grants(u.cfg)), u.cfg.Trusts); len(grants) > 0 {
		u.ask(u.trustPanel(grants))
		return nil
	}
	return u.openFirst()
}

func (u *ui) configure() error {
	o := u.Agent
	cfg, err := config.Load(config.Options{Dir: o.Dir, Env: o.Env, Settings: o.Settings, Trust: o.Trust, Only: config.Only{Sources: o.SettingSources}})
	if err == nil {
		u.cfg = cfg
	}
	return err
}

func (u *ui) chooseDisplay() (display, error) {
	setting := "full"
	if err := u.cfg.Get("screen", &setting); err != nil {
		return nil, err
	}
	if os.Getenv("TERM") == "dumb" {
		setting = "plain"
	}
	switch name := strings.ToLower(strings.TrimSpace(cmp.Or(u.Screen, setting))); name {
	case "full", "inline":
		return &drawn{ui: u, inline: name == "inline"}, nil
	case "plain":
		return &plain{ui: u}, nil
	default:
		return nil, fmt.Errorf("--screen (screen in the settings) is %q: it must be full, inline or plain", name)
	}
}

func (u *ui) trustPanel(grants []config.Grant) *panel {
	return &panel{
		title: "Trust this folder's own settings?", unread: true, harmless: []string{"no"},
		body: func(width int, _ bool) []text.Line {
			lines := text.Wrap(width, text.Plain.Of("These can run commands, widen what rein may do or redirect its requests. They have no effect until you trust them."))
			for _, g := range grants {
				lines = slices.Concat(lines, []text.Line{{}}, text.Wrap(width, text.Accent.Of(g.Name)), text.Chop(width, text.Plain.Of(g.Text)))
			}
			return lines
		},
		// The first is what Enter picks.
		choices: []agent.Choice{{Key: "no", Label: "No, go on without them"}, {Key: "yes", Label: "Yes, until they change"}},
		answer: func(a agent.Answer) {
			if saidYes(a) {
				u.report(errors.Join(u.cfg.Trust(grants), u.configure()))
			}
			if err := u.openFirst(); err != nil {
				u.quit(err)
			}
		},
	}
}

// openFirst opens the agent that the flags ask for, or offers to log in.
func (u *ui) openFirst() error {
	first := u.Agent
	first.Fork = first.Fork && !u.PickSession // that is for the one that is picked
	err := u.open(first)
	if err == nil && u.PickSession {
		u.pickSession(func(id string) {
			o := u.Agent
			o.Resume = id
			u.report(u.open(o))
		})
	}
	if !errors.Is(err, provider.ErrNoProvider) && !errors.As(err, new(provider.MissingKey)) {
		return err
	}
	why := err.Error()
	if errors.Is(err, provider.ErrNoProvider) { // its own words are for a shell
		why = "rein has found no API key and no local server. Logging in asks for a provider, and then for its key. To try rein with neither, leave and run `rein demo`."
	}
	u.ask(&panel{
		title: "Log in to a model's provider?", body: transcript.Markdown(why), choices: yesOrNo("Yes, log in", "No, leave"),
		answer: func(a agent.Answer) {
			if !saidYes(a) {
				u.quit(nil)
				return
			}
			u.login("")
		},
	})
	return nil
}

// newAgent also returns the records that the agent has caught up with, which saves reading its log again.
func newAgent(o rein.Options) (*rein.Agent, []*session.Record, error) {
	past := new([]*session.Record) // nil once it is open
	o.Mechanisms = append(slices.Clip(o.Mechanisms), agent.Mechanism{Name: "terminal", Observe: func(r *session.Record) {
		if past != nil {
			*past = append(*past, r)
		}
	}})
	a, err := rein.New(o)
	records := *past
	past = nil
	return a, records, err
}

// open makes an agent the one that the user talks with. If that fails, the last one stays.
func (u *ui) open(o rein.Options) error {
	a, past, err := newAgent(o)
	if err != nil {
		return err
	}
	u.dismiss(anyPanel)
	notices, closeErr := u.closeAgent()
	info := a.Model().Info()
	u.conversation = conversation{agent: a, transcript: u.newTranscript(), fresh: !o.Continue && o.Resume == "", model: info.ID, window: info.Window}
	u.standby, u.family, u.taskWatch = standby{}, family{}, taskWatch{}
	u.life, u.endLife = context.WithCancel(u.ctx)
	for _, r := range past {
		u.record(r)
	}
	if u.transcript.Settle(); o.Model != "" {
		u.model, u.window = info.ID, info.Window
	}
	if u.live = true; !u.fresh {
		u.recallChildren()
	}
	u.say(notices...)
	u.report(closeErr)
	a.Listen(func(e agent.Event) {
		u.mail.post(func() {
			if u.agent == a {
				u.event(e)
			}
		})
	})
	u.background(func() func() {
		sandboxed := a.Sandboxed(u.ctx)
		return func() {
			if u.agent == a {
				u.sandboxed = &sandboxed
			}
		}
	})
	return nil
}

// switchTo opens the session with this id, or a new one. Its options then hold for those that follow.
func (u *ui) switchTo(id string, o rein.Options) error {
	if o.Continue, o.Resume, o.Fork, o.SessionID = false, id, false, ""; id != u.agent.ID() {
		o.Goal = "" // it was for another task
	}
	err := u.open(o)
	if err == nil {
		u.Agent = o
	}
	return err
}

// reopen is [ui.switchTo] with the model and the mode that are in force.
func (u *ui) reopen(id string) error {
	o, last := u.Agent, u.agent
	o.Model = cmp.Or(o.Model, u.modelName)
	if err := u.switchTo(id, o); err != nil {
		return err
	}
	return handle.Of(u.agent).TakeModeFrom(handle.Of(last))
}

// closeAgent leaves no session behind in which nothing was said.
func (u *ui) closeAgent() (notices []string, err error) {
	if u.agent == nil {
		return nil, nil
	}
	u.endLife()
	if notices, err = shut(u.agent); u.fresh && err == nil {
		err = os.RemoveAll(filepath.Dir(u.agent.LogPath()))
	}
	return notices, err
}

// end closes the agent, and says how to come back to it.
func (u *ui) end() error {
	if u.job != nil { // only a panic leaves one, and its agent cannot be closed under it
		u.job.cancel()
		return nil
	}
	for _, unsent := range slices.Concat(u.queued, []string{u.draft.Text()}) {
		u.remember(unsent)
	}
	notices, err := u.closeAgent()
	for _, notice := range notices {
		fmt.Printf("\n%s\n", clip.Inert(notice))
	}
	if u.agent != nil && !u.fresh && !u.Agent.Unsaved {
		fmt.Printf("\nTo come back: rein --resume %s\n", clip.Inert(u.agent.ID()))
	}
	return err
}

func (u *ui) newTranscript() *transcript.Transcript {
	if u.transcript != nil && u.agent == nil { // nothing has been said in it
		return u.transcript
	}
	t, folder := &transcript.Transcript{Dir: u.cfg.Dir}, u.cfg.Dir
	if rest, ok := strings.CutPrefix(folder, u.cfg.Home+string(filepath.Separator)); ok {
		folder = filepath.Join("~", rest)
	}
	t.Add(func(width int, _ bool) []text.Line {
		return text.Wrap(width, (text.Accent | text.Bold).Of("rein"), text.Dim.Of(" "+clip.Line(u.Version, 12)+" · "+folder))
	})
	return t
}
