package tui

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	uv "github.com/charmbracelet/ultraviolet"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
)

// plain is the display for a dumb terminal or a screen reader: lines in, lines
// out, and no escape sequences. The terminal does the editing.
type plain struct {
	*ui
	stopReading func()
	// said is what has been printed about each thing that a screen would keep in view.
	said  map[string]string
	asked any    // the panel or the picker that was printed last
	begun string // lines that ended in a backslash
}

const (
	// plainWidth leaves wrapping to the terminal.
	plainWidth = 1000
	// plainItems is how much of a list is read out.
	plainItems = 30
)

func (p *plain) take() error {
	in, err := uv.NewCancelReader(os.Stdin)
	if err != nil {
		return err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for lines := bufio.NewReader(in); ; {
			line, err := lines.ReadString('\n')
			if errors.Is(err, io.EOF) {
				p.mail.post(func() { p.quit(nil) })
			}
			if err != nil {
				return
			}
			p.mail.post(func() { p.line(strings.TrimRight(line, "\r\n")) })
		}
	}()
	p.said = map[string]string{}
	p.stopReading = func() {
		if in.Cancel() {
			<-done
		}
		in.Close()
	}
	return nil
}

func (p *plain) release(bool) {
	p.transcript.Refresh(plainWidth)
	p.print(p.transcript.Unprinted())
	if p.stopReading != nil {
		p.stopReading()
		p.stopReading = nil
	}
}

func (p *plain) alert(string) { fmt.Print("\a") }

func (p *plain) print(lines []text.Line) {
	words := strings.NewReplacer("│ ", "", "● ", "", "· ", "", "› ", "You: ", "✗ ", "Failed: ", "∴ ", "Thinking: ", "← ", "News: ", "○ ", "")
	for _, line := range lines {
		fmt.Println(words.Replace(text.Join(line.Margin)) + line.String())
	}
}

// news prints what there is to say about something, if that has changed.
func (p *plain) news(about, now string) {
	if now != p.said[about] && now != "" {
		p.print(text.Wrap(plainWidth, text.Plain.Of(now)))
	}
	p.said[about] = now
}

func (p *plain) draw() {
	p.shown().Refresh(plainWidth)
	p.print(p.shown().Unprinted())
	p.printCrew()
	p.news("todos", p.todos.String())
	for _, task := range p.liveTasks() {
		line := strings.TrimLeft(task.Content, "│├└─ ")
		number, _, _ := strings.Cut(line, " ")
		p.news("task "+number, line)
	}
	p.news("hint", p.hint)
	if command := p.shown().Command(); command != "" {
		p.news("command", "Running: "+command)
	}
	if r := p.retry; r != nil {
		p.news("retry", fmt.Sprintf("%s. Retry %d of %d in %v.", r.Err.Cause(), r.Attempt, r.Of, r.Wait.Round(time.Second)))
	}
	if p.draft.Text() != "" { // it was given back, and cannot be put in the terminal's line
		p.print(transcript.Printed("Not sent: "+p.draft.Text())(plainWidth, true))
		p.draft.Set("")
	}
	ready := ""
	switch {
	case p.picker != nil:
		p.printPicker()
	case len(p.panels) > 0:
		p.printPanel(p.panels[0])
	case p.watched != nil:
		ready = "Watching " + p.watched.child.Name + ". An empty line goes back."
	case p.unheard:
		ready = "Ready: " + newsWaits + "."
	case p.job == nil && p.busy() && p.said["ready"] != "": // a spend that keeps changing would fill the screen
		return
	case p.job == nil && p.sandboxed != nil && !p.quitting:
		ready = "Ready: " + strings.Join(strings.Fields(p.status(plainWidth).String()), " ")
	}
	p.news("ready", ready)
}

// printCrew says when a teammate's state or task changes, and when a subagent begins or ends.
func (p *plain) printCrew() {
	for _, c := range p.children {
		switch m, ok := p.teammate(c); {
		case ok:
			p.news(c.id, c.Name+": "+m.Doing())
		case c.works:
			p.news(c.id, c.Name+": working")
		case p.said[c.id] != "":
			p.news(c.id, c.Name+": "+p.doing(c))
		}
	}
}

func (p *plain) printPanel(panel *panel) {
	if p.asked != panel {
		p.asked = panel
		p.print(text.Wrap(plainWidth, text.Plain.Of("\n"+panel.title)))
		if panel.body != nil {
			p.print(panel.body(plainWidth, true))
		}
		for i, c := range panel.options() {
			p.print(text.Wrap(plainWidth, text.Plain.Of(strings.TrimSpace(fmt.Sprintf("%d. %s  %s", i+1, c.Label, c.Detail)))))
		}
		p.said["how"] = ""
	}
	if panel.writing {
		p.news("how", "Your words:")
	} else if p.armed() {
		p.news("how", "Answer with a number.")
	}
}

func (p *plain) printPicker() {
	if p.asked == p.picker || !p.picker.filled {
		return
	}
	p.asked = p.picker
	fmt.Println(p.picker.title + ": answer with a number, or with nothing to go back.")
	for i, it := range p.picker.items {
		if i == plainItems {
			fmt.Printf("And %d more. Words in place of a number search them all.\n", len(p.picker.items)-i)
			break
		}
		p.print([]text.Line{text.Row(text.Plain.Of(fmt.Sprintf("%d. %s  %s", i+1, clip.Line(it.label, 200), it.detail)))})
	}
}

// line acts on one that the user has entered.
func (p *plain) line(line string) {
	p.hint, p.said["ready"] = "", ""
	if start, goesOn := strings.CutSuffix(line, `\`); goesOn {
		p.begun += start + "\n"
		return
	}
	line, p.begun = p.begun+line, ""
	switch {
	case p.picker != nil:
		p.pickWith(strings.TrimSpace(line))
	case len(p.panels) > 0 && p.armed() && p.answerWith(line):
	case p.watched != nil && line == "":
		p.watched = nil
	default:
		p.draft.Set(line)
		p.enter(p.submit)
	}
}

// pickWith takes a number, or words to search for. Nothing goes back.
func (p *plain) pickWith(line string) {
	picker := p.picker
	switch n, _ := strconv.Atoi(line); { // 0 is no item
	case line == "":
		p.picker = nil
	case 0 < n && n <= min(len(picker.items), plainItems):
		p.picker = nil
		picker.items[n-1].pick()
	default:
		picker.search.Set(line)
		picker.filter()
		p.asked = nil
	}
}

// answerWith reports whether the line was an answer. Only numbers are, so a
// prompt that was being typed when the question came stays a prompt.
func (p *plain) answerWith(line string) bool {
	panel := p.panels[0]
	if panel.writing {
		p.answer(panel.inWords(line))
		return true
	}
	var numbers []int
	for field := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
		n, _ := strconv.Atoi(field) // 0 is no choice
		numbers = append(numbers, n)
	}
	if len(numbers) == 0 || len(numbers) > 1 && !panel.many || slices.Min(numbers) < 1 || slices.Max(numbers) > len(panel.options()) {
		p.said["how"] = ""
		return false
	}
	for _, n := range numbers {
		p.choose(n - 1)
	}
	if panel.many && !panel.writing {
		p.answer(agent.Answer{Keys: panel.picked})
	}
	return true
}
