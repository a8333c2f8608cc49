// Package screen owns the terminal: its modes, its keys, and the two ways of
// drawing on it. It has no clock, and writes only when it is given a frame.
package screen

import (
	"bytes"
	"context"
	"os"
	"slices"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"rein/internal/clip"
	"rein/internal/front/tui/text"
)

// Frame is what the screen should show.
type Frame struct {
	Lines []text.Line
	// X and Y are where the caret is, or Y is -1. The terminal's own cursor
	// goes there, since that is where an input method opens.
	X, Y int
}

// Terminal is standard input and output, used from one goroutine.
type Terminal struct {
	Palette       *text.Palette
	Width, Height int
	// Focused is set while the terminal has said that it has the user's attention.
	Focused bool
	// Events has keys, pastes and the terminal's answers. A nil says that it has gone.
	Events chan uv.Event

	out         bytes.Buffer
	restore     func() // nil while the terminal is not taken
	stopReading func()
	alternate   bool
	full        []string // the rows on the alternate screen
	live        live
}

// New returns a terminal that has not been touched yet.
func New() *Terminal {
	t := &Terminal{Palette: text.NewPalette(os.Getenv), Events: make(chan uv.Event, 256)}
	t.live.reflows = os.Getenv("XTERM_VERSION") == "" && os.Getenv("TERM") != "linux"
	t.Measure()
	return t
}

const (
	// Pastes are bracketed, focus is reported, and Shift-Enter differs from Enter.
	modesOn  = ansi.SetModeBracketedPaste + ansi.SetModeFocusEvent + "\x1b[>4;1m"
	modesOff = ansi.ResetModeBracketedPaste + ansi.ResetModeFocusEvent + "\x1b[>4m" + ansi.ShowCursor
	// Each of the two screens has its own stack of keyboard modes.
	pushKeys, popKeys = "\x1b[>1u", "\x1b[<u"
	alternateOn       = ansi.SetModeAltScreenSaveCursor + ansi.SetModeMouseButtonEvent + ansi.SetModeMouseExtSgr + pushKeys
	alternateOff      = popKeys + ansi.ResetModeMouseExtSgr + ansi.ResetModeMouseButtonEvent + ansi.ResetModeAltScreenSaveCursor
)

// Take puts the terminal in raw mode and starts reading. Keys typed before are kept.
func (t *Terminal) Take() error {
	saved, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	restoreOutput := enableEscapes()
	t.restore = func() {
		restoreOutput()
		_ = term.Restore(int(os.Stdin.Fd()), saved) // fails only if the terminal has gone
	}
	t.Measure()
	t.send(modesOn + pushKeys + ansi.RequestBackgroundColor)
	return t.read()
}

func (t *Terminal) read() error {
	in, err := uv.NewCancelReader(os.Stdin)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = uv.NewTerminalReader(in, os.Getenv("TERM")).StreamEvents(ctx, t.Events) // any end is the terminal's
		if ctx.Err() == nil {
			t.Events <- nil
		}
	}()
	t.stopReading = func() {
		defer in.Close()
		t.awaitAnswers(done)
		cancel()
		for waiting := in.Cancel(); waiting; {
			select {
			case <-t.Events: // typed for whatever has the terminal next
			case <-done:
				waiting = false
			}
		}
	}
	return nil
}

// awaitAnswers reads on until all that the terminal has sent us is in, or it
// would reach the shell as typing. Every terminal answers this, and in order.
func (t *Terminal) awaitAnswers(gone <-chan struct{}) {
	t.send(ansi.RequestPrimaryDeviceAttributes)
	for limit := time.After(2 * time.Second); ; {
		select {
		case event := <-t.Events:
			if _, last := event.(uv.PrimaryDeviceAttributesEvent); last {
				return
			}
		case <-gone:
			return
		case <-limit:
			return
		}
	}
}

// Release leaves the terminal as it was found, after printing lines for good.
func (t *Terminal) Release(lines []text.Line) {
	if t.restore == nil {
		return
	}
	t.Inline(lines, Frame{})
	t.send(popKeys + modesOff)
	if t.stopReading != nil {
		t.stopReading()
	}
	t.restore()
	t.restore, t.stopReading = nil, nil
}

// Measure reads the terminal's size, and has the next frame drawn in full.
func (t *Terminal) Measure() {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width < 1 || height < 1 {
		width, height = 80, 24
	}
	t.Width, t.Height, t.full, t.live.stale = width, height, nil, true
}

// send writes a sequence that draws nothing.
func (t *Terminal) send(sequence string) {
	_, _ = os.Stdout.WriteString(sequence) // the reader reports a terminal that has gone
}

// begin and end surround a frame, which then shows all at once.
func (t *Terminal) begin(alternate bool) {
	t.out.Reset()
	t.out.WriteString(ansi.SetModeSynchronizedOutput + ansi.HideCursor)
	if alternate != t.alternate {
		t.out.WriteString(map[bool]string{true: alternateOn, false: alternateOff}[alternate])
		t.alternate, t.full = alternate, nil
	}
}

func (t *Terminal) end(f Frame) {
	if f.Y >= 0 {
		t.out.WriteString(ansi.ShowCursor)
	}
	t.out.WriteString(ansi.ResetModeSynchronizedOutput)
	_, _ = t.out.WriteTo(os.Stdout) // as in send
}

// encode returns the rows of a frame.
func (t *Terminal) encode(f Frame) []string {
	rows := make([]string, len(f.Lines))
	for i, line := range f.Lines {
		rows[i] = t.Palette.Encode(line)
	}
	return rows
}

// Alert rings the bell, and shows a desktop notice in the terminals that are known to have them.
func (t *Terminal) Alert(why string) {
	if slices.Contains([]string{"iTerm.app", "WezTerm", "ghostty"}, os.Getenv("TERM_PROGRAM")) || os.Getenv("TERM") == "xterm-kitty" {
		t.send(ansi.Notify(clip.Inert(clip.Line(why, 200))))
	}
	t.send("\a")
}
