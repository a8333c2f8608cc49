package tui

import (
	"strings"
	"time"

	uv "github.com/charmbracelet/ultraviolet"

	"rein/internal/front/tui/editor"
	"rein/internal/front/tui/screen"
)

// handle acts on something from the terminal.
func (u *ui) handle(event uv.Event) {
	switch e := event.(type) {
	case nil:
		u.quit(nil)
	case uv.KeyPressEvent:
		u.lastHint, u.hint = u.hint, ""
		u.shown().Deselect()
		u.key(keyOf(e))
	case uv.PasteEvent:
		u.key(key{text: e.Content, pasted: true})
	case uv.WindowSizeEvent:
		u.term.Measure()
	case uv.BackgroundColorEvent:
		u.term.Palette.Suit(e.Color)
	case uv.FocusEvent, uv.BlurEvent:
		u.term.Focused = e == uv.FocusEvent{}
	case uv.MouseEvent:
		u.mouse(e)
	}
}

// key is one that has a name, such as ctrl+a, or else some text.
type key struct {
	name, text string
	pasted     bool
}

func keyOf(e uv.KeyPressEvent) key {
	if e.Text != "" && e.Mod&(uv.ModCtrl|uv.ModAlt) == 0 {
		return key{text: e.Text}
	}
	return key{name: e.Keystroke()}
}

// edit gives the key to an editor.
func (k key) edit(e *editor.Editor) {
	switch {
	case k.pasted:
		e.Paste(k.text)
	case k.text != "":
		e.Insert(k.text)
	case k.name == "shift+enter", k.name == "alt+enter", k.name == "ctrl+j":
		e.Insert("\n")
	default:
		e.Key(k.name)
	}
}

// step is -1 or 1 for a key that moves through a list, and otherwise 0.
func (k key) step() int {
	return map[string]int{"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1}[k.name]
}

// key gives a key to the first that wants it.
func (u *ui) key(k key) {
	switch {
	case u.picker != nil && k.name != "ctrl+z":
		u.pickerKey(k)
	case len(u.panels) > 0 && u.panelKey(k):
		return
	case u.menuKey(k), u.globalKey(k), u.composerKey(k):
	default:
		k.edit(&u.draft)
	}
	u.complete()
	u.lastKeyAt = time.Now()
}

// confirmed shows a hint that asks for a key again, and reports whether it was showing already.
func (u *ui) confirmed(hint string) bool {
	u.hint = hint
	return u.lastHint == hint
}

func (u *ui) globalKey(k key) bool {
	switch k.name {
	case "esc", "alt+esc":
		u.escape(k.name == "alt+esc") // which is how two quick ones arrive
	case "ctrl+c":
		u.cancelKey()
	case "ctrl+z":
		u.detach(screen.Suspend)
	case "ctrl+l":
		u.term.Measure()
	case "ctrl+o":
		if !u.draft.Expand() {
			u.shown().Expand(!u.shown().Expanded())
		}
	case "shift+tab":
		u.cycleMode()
	case "pgup":
		u.shown().Page(-1)
	case "pgdown":
		u.shown().Page(1)
	case "ctrl+home":
		u.shown().ToStart()
	case "ctrl+end":
		u.shown().Follow()
	default:
		return false
	}
	return true
}

func (u *ui) escape(twice bool) {
	switch {
	case u.watched != nil:
		u.watched = nil
	case u.job != nil:
		u.interrupt()
	case u.shown().Expanded() || u.shown().Scrolled():
		u.shown().Expand(false)
		u.shown().Follow()
	case u.teamWorks():
		u.pauseTeam()
	case len(u.prompts) == 0 || u.draft.Text() != "":
	case twice || u.confirmed("esc again to rewind"):
		u.hint = ""
		u.rewind("")
	}
}

func (u *ui) cancelKey() {
	switch {
	case u.job != nil:
		u.interrupt()
	case u.draft.Text() != "":
		u.remember(u.draft.Text())
		u.draft.Set("")
		u.hint = "↑ brings it back"
	case u.confirmed("ctrl+c again to leave"):
		u.leave()
	}
}

func (u *ui) composerKey(k key) bool {
	empty := u.draft.Text() == ""
	switch {
	case k.name == "enter" && strings.HasSuffix(u.draft.Before(), `\`):
		u.draft.Complete(1, "\n")
	case k.name == "enter":
		u.enter(u.submit)
	case k.name == "tab" && u.job != nil:
		u.enter(func(line string) { u.queued = append(u.queued, line) })
	case k.step() != 0:
		if (u.history.Browsing(&u.draft) || !u.draft.MoveRow(k.step())) && (k.step() > 0 || !u.takeBack()) {
			u.history.Step(&u.draft, -k.step())
		}
	case k.name == "ctrl+r":
		u.searchHistory()
	case k.name == "ctrl+g":
		if edited, ok := u.editOutside(u.draft.Unfold(u.draft.Text())); ok {
			u.draft.Set(edited)
		}
	case k.name == "ctrl+v":
		u.pasteImage()
	case k.name == "ctrl+d" && empty:
		u.leave()
	case k.name == "end" && empty:
		u.shown().Follow()
	default:
		return false
	}
	return true
}

// enter empties the draft, and hands on what it held.
func (u *ui) enter(to func(line string)) {
	line := strings.TrimRight(strings.TrimLeft(u.draft.Text(), "\n"), " \t\n")
	if u.shown().Follow(); line == "" {
		return
	}
	if line == "?" {
		line = "/help"
	}
	u.draft.Set("")
	if u.remember(line); u.watched != nil {
		if c, _ := findCommand(line); c == nil && !strings.HasPrefix(line, "!") {
			u.writeToWatched(line)
			return
		}
		u.watched = nil // commands answer in the main transcript
	}
	to(line)
}

func (u *ui) remember(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	if err := u.history.Add(u.draft.Unfold(line)); err != nil {
		u.hint = "the history cannot be saved: " + err.Error()
	}
}

func (u *ui) searchHistory() {
	u.picker = &picker{title: "History"}
	var items []item
	for _, entry := range u.history.Entries() {
		items = append(items, item{label: entry, pick: func() { u.draft.Insert(entry) }})
	}
	u.picker.fill(items)
}
