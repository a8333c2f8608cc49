package agent

import (
	"strings"

	"rein/llm"
	"rein/session"
)

const reminderTag = "system-reminder"

// Note returns the record of something that the mechanism named from tells the model.
func Note(from, text string) *session.Record {
	return session.NewMessage(from, llm.UserMessage(Reminder(text)))
}

// Reminder marks text as coming from the harness and not from the user.
func Reminder(text string) llm.Block { return llm.Text(Quote(reminderTag, text)) }

// Quote puts text between tags. However it spells them, the text can neither
// close those nor open a [Reminder].
func Quote(tag, text string) string {
	return "<" + tag + ">\n" + escape(tag, text) + "\n</" + tag + ">"
}

// Untagged returns text in which no spelling of a [Reminder]'s tags is left.
func Untagged(text string) string { return escape(reminderTag, text) }

// escape disarms the tags of this name, and those of reminders.
func escape(tag, text string) string {
	pieces := strings.Split(text, "<")
	var out strings.Builder
	out.WriteString(pieces[0])
	for _, piece := range pieces[1:] {
		rest := strings.TrimLeft(piece, "/ \t\r\n\f")
		opens := func(name string) bool { return strings.EqualFold(rest[:min(len(rest), len(name))], name) }
		if opens(tag) || opens(reminderTag) {
			out.WriteString("&lt;")
		} else {
			out.WriteByte('<')
		}
		out.WriteString(piece)
	}
	return out.String()
}
