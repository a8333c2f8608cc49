package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"rein/internal/clip"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/guard/permission"
	"rein/internal/window/plan"
)

// status is the last row. Where it is narrow, words give way before facts do.
func (u *ui) status(width int) text.Line {
	if u.agent == nil {
		return text.Line{}
	}
	mode, model, ofWindow := modeNamed(u.agent.PermissionMode()), u.model, " of window"
	name := strings.TrimSuffix(string(mode.Mode), "Permissions") + " mode"
	if width < 80 {
		model, ofWindow = strings.TrimPrefix(model[strings.LastIndexByte(model, '/')+1:], "claude-"), ""
	}
	dot := text.Dim.Of(" · ")
	left := []text.Span{mode.style.Of(name)}
	switch {
	case u.sandboxed == nil, *u.sandboxed && width < 60 && len(u.jobs) > 0:
	case *u.sandboxed:
		left = append(left, dot, text.Dim.Of("sandbox on"))
	default:
		left = append(left, dot, text.Warn.Of("sandbox off"))
	}
	if len(u.jobs) > 0 {
		left = append(left, dot, text.Accent.Of(count(len(u.jobs), "job")))
	}
	used := text.Dim.Of(fmt.Sprintf("%dk", u.used/1000))
	if u.window > 0 {
		style := text.Dim
		if u.used > u.window*3/4 {
			style = text.Warn
		}
		used = style.Of(fmt.Sprintf("%d%%%s", (100*u.used+u.window-1)/u.window, ofWindow))
	}
	room, right := width-2-text.Width(left...), []text.Span{used, dot, text.Dim.Of(dollars(u.spent.USD()))}
	switch spare := room - text.Width(right...); {
	case spare < 0:
		right = right[2:]
	case spare > 2*text.Width(dot):
		right = slices.Concat(text.Fit(spare-text.Width(dot), text.Dim.Of(model)), []text.Span{dot}, right)
	}
	return text.Spread(width, left, right)
}

func dollars(usd *float64) string {
	if usd == nil {
		return "$?"
	}
	return fmt.Sprintf("$%.2f", *usd)
}

// mode is a permission mode as the user sees it.
type mode struct {
	permission.Mode
	about string
	style text.Style
}

// modes has those that Shift-Tab goes through first.
var modes = []mode{
	{permission.Sandbox, "What can be undone runs; the rest asks", text.Good},
	{permission.Default, "Edits and commands ask", text.Plain},
	{permission.AcceptEdits, "Edits run; commands ask", text.Keyword},
	{permission.Plan, "Nothing changes until you approve a plan", text.Accent},
	{permission.DontAsk, "What would ask is refused", text.Warn},
	{permission.Bypass, "Nothing asks; only if rein was started so", text.Bad | text.Bold},
}

const cycled = 4

func modeNamed(name string) mode {
	return modes[slices.IndexFunc(modes, func(m mode) bool { return string(m.Mode) == name })]
}

func (u *ui) cycleMode() {
	if u.agent != nil {
		next := modes[min(slices.Index(modes, modeNamed(u.agent.PermissionMode()))+1, cycled)%cycled]
		u.report(u.agent.SetPermissionMode(string(next.Mode)))
		u.hint = next.about
	}
}

// spin is how long the spinner stays on one picture.
const spin = 125 * time.Millisecond

// activity is the one line that says what rein is doing.
func (u *ui) activity(width int) []text.Line {
	if u.job == nil {
		return nil
	}
	pictures, took := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), time.Since(u.job.began)
	spinner := string(pictures[int(took/spin)%len(pictures)]) + " "
	doing, facts := text.Accent.Of(spinner+u.job.doing), fmt.Sprintf("  %v · esc interrupts", took.Truncate(time.Second))
	if u.watched != nil { // where Esc goes back
		facts = strings.TrimSuffix(facts, " · esc interrupts")
	}
	if i := slices.IndexFunc(u.todos, func(t plan.Todo) bool { return t.Status == "in_progress" }); i >= 0 && u.job.steers {
		doing = text.Accent.Of(spinner + clip.Line(cmp.Or(u.todos[i].ActiveForm, u.job.doing), 200))
	}
	if r := u.retry; r != nil {
		doing = text.Warn.Of(spinner + clip.Line(r.Err.Cause(), 200))
		facts = fmt.Sprintf("  retry %d of %d", r.Attempt, r.Of)
		if left := time.Until(r.at); left > 0 {
			facts += fmt.Sprint(" in ", (left + time.Second).Truncate(time.Second))
		}
	}
	return []text.Line{text.Row(text.Fit(width, append(text.Fit(width-text.Columns(facts), doing), text.Dim.Of(facts))...)...)}
}

const todoRows = 6

// viewTodos shows the items around the first that is open, while there is one.
func viewTodos(list plan.List, width, rows int) (lines []text.Line) {
	open := slices.IndexFunc(list, func(t plan.Todo) bool { return t.Status != "completed" })
	if open < 0 {
		return nil
	}
	rows = max(rows, 1)
	top := max(0, min(open-rows/3, len(list)-rows))
	for i, todo := range list[top:min(len(list), top+rows)] {
		mark, style := text.Dim.Of("  ○ "), text.Plain
		switch todo.Status {
		case "completed":
			mark, style = text.Good.Of("  ✓ "), text.Dim
		case "in_progress":
			mark, style = text.Accent.Of("  ▸ "), text.Bold
		}
		var more text.Span
		if after := len(list) - top - rows; i == rows-1 && after > 0 {
			more = text.Dim.Of(fmt.Sprintf("  and %d more", after))
		}
		lines = append(lines, text.Row(append(text.Fit(width-text.Width(more), mark, style.Of(strings.ReplaceAll(clip.Head(todo.Content, 4*width), "\n", " "))), more)...))
	}
	return lines
}

const queueRows = 4

// viewQueue shows what the user has sent and the model has not seen yet.
func (u *ui) viewQueue(width int) (lines []text.Line) {
	for i, line := range slices.Concat(u.sent, u.queued) {
		when := "after this: "
		if i < len(u.sent) {
			when = "next step: "
		}
		if i == queueRows {
			return append(lines, transcript.Notice(fmt.Sprintf("and %d more", len(u.sent)+len(u.queued)-i))(width, false)...)
		}
		lines = append(lines, text.Row(text.Fit(width, text.Dim.Of("  ↳ "+when), text.Plain.Of(clip.Line(line, 4*width)))...))
	}
	return lines
}
