// Package tui is the interactive front: one more reader of an agent's events.
//
// One goroutine, in [ui.loop], owns all that is shown. Keys, events and the
// ends of slow work come to it, and it draws when one of them has changed
// something. Nothing ticks unless something is at work.
package tui

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	uv "github.com/charmbracelet/ultraviolet"

	"rein"
	"rein/internal/config"
	"rein/internal/front/tui/editor"
	"rein/internal/front/tui/screen"
)

// Options say what to open, and how to show it.
type Options struct {
	Agent rein.Options
	// Prompt, if not empty, is sent at once.
	Prompt string
	// PickSession starts with the list of sessions to resume.
	PickSession bool
	// Screen is full, inline or plain. Empty leaves it to the settings.
	Screen  string
	Version string
	// Subcommand runs one of rein's subcommands, and returns what it printed.
	// An attached one has the terminal instead.
	Subcommand func(ctx context.Context, attached bool, args ...string) (string, error)
}

// display is a way to face the user.
type display interface {
	// take and release get the terminal and give it back. The last release leaves the transcript there.
	take() error
	release(last bool)
	draw()
	// alert gets the attention of a user who may be elsewhere.
	alert(why string)
}

type ui struct {
	Options
	ctx     context.Context
	cfg     *config.Config
	display display
	term    *screen.Terminal
	mail    mailbox
	signals chan os.Signal

	conversation
	standby
	family
	taskWatch taskWatch
	job       *job // nil while idle
	// sent are in the agent's inbox, and queued wait for it to be idle.
	sent, queued []string

	draft   editor.Editor
	history editor.History
	menu    menu
	picker  *picker
	panels  []*panel
	redo    *rewound

	hint, lastHint string // shown until the next key, and until this one
	selecting      bool
	lastKeyAt      time.Time // of the last that did not go to a panel
	quitting       bool
	err            error // why rein must end
}

// Run talks with the user until they leave.
func Run(ctx context.Context, o Options) (err error) {
	// An interrupt ends a run here, not the program.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	u := &ui{Options: o, ctx: ctx, term: screen.New(), signals: make(chan os.Signal, 4)}
	u.mail.arrived = make(chan struct{}, 1)
	signal.Notify(u.signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	screen.NotifyResize(u.signals)
	defer signal.Stop(u.signals)

	if err := u.begin(); err != nil {
		return err
	}
	defer func() { // also after a panic
		u.display.release(true)
		if closeErr := u.end(); err == nil {
			err = closeErr
		}
	}()
	if err := u.display.take(); err != nil {
		return err
	}
	u.loop()
	return u.err
}

// frame is the least time between two frames that the agent causes. A key is drawn at once.
const frame = spin / 2

func (u *ui) loop() {
	clock := time.NewTimer(0)
	arrived := u.mail.arrived // nil while mail keeps coming, and is fetched once a frame
	fetch := func() {
		if arrived = u.mail.arrived; u.mail.deliver() {
			arrived = nil
			clock.Reset(frame)
		}
	}
	for !u.quitting || u.job != nil {
		select {
		case event := <-u.term.Events:
			if u.handle(event); len(u.term.Events) > 0 {
				continue
			}
		case s := <-u.signals:
			u.signalled(s)
		case <-arrived:
			fetch()
		case <-clock.C:
			fetch()
		}
		u.next()
		u.survey()
		u.annotate()
		u.readTasks()
		u.complete()
		// Before drawing, or the change could fall between the two and never show.
		if wait := u.nextChange(); wait > 0 && arrived != nil {
			clock.Reset(wait)
		}
		u.display.draw()
	}
}

// nextChange says when the screen will change by itself, or 0 for never.
func (u *ui) nextChange() time.Duration {
	switch {
	case len(u.panels) > 0 && u.untilArmed() > 0:
		return max(u.untilArmed(), time.Millisecond)
	case len(u.panels) == 0 && u.job != nil:
		return spin - time.Since(u.job.began)%spin
	case u.busy(): // work that was stopped ends with no event
		return time.Second
	default:
		return 0
	}
}

func (u *ui) signalled(s os.Signal) {
	switch s {
	case os.Interrupt:
		u.lastHint = u.hint
		u.cancelKey()
	case syscall.SIGTERM, syscall.SIGHUP:
		u.quit(context.Canceled)
	default:
		u.handle(uv.WindowSizeEvent{})
	}
}

// quit ends the loop, once the job under way has stopped.
func (u *ui) quit(err error) {
	u.quitting, u.err = true, err
	u.interrupt()
}

// detach lends the terminal to something else.
func (u *ui) detach(use func()) {
	u.display.release(false)
	use()
	for len(u.signals) > 0 {
		if s := <-u.signals; s != os.Interrupt { // that one was not meant for us
			u.signalled(s)
		}
	}
	if err := u.display.take(); err != nil {
		u.quit(err)
	}
}

// mailbox carries work to the loop's goroutine. Posting never waits, so a slow
// terminal cannot hold the agent up.
type mailbox struct {
	mu      sync.Mutex
	waiting []func()
	arrived chan struct{}
}

func (m *mailbox) post(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waiting = append(m.waiting, do)
	select {
	case m.arrived <- struct{}{}:
	default:
	}
}

// deliver does what has been posted, and reports whether anything was.
func (m *mailbox) deliver() bool {
	m.mu.Lock()
	waiting := m.waiting
	m.waiting = nil
	m.mu.Unlock()
	for _, do := range waiting {
		do()
	}
	return len(waiting) > 0
}
