package tui

import (
	"strings"

	"rein/internal/front/tui/transcript"
	"rein/session"
)

// news shows a message that did not come from the user, if it says why the agent speaks next.
func (c *conversation) news(r *session.Record) {
	content := r.Message.Content
	if len(content) == 0 { // a tool has told of it already
		return
	}
	said := inside(content[len(content)-1].Text, "system-reminder")
	switch r.From {
	case "jobs":
		if len(content) == 1 { // a reminder, with no report
			return
		}
		said = inside(said, "job-report")
	case "team", "team idle":
		if sender, ok := strings.CutPrefix(said, "Mail from "); ok {
			sender, _, _ = strings.Cut(sender, ".")
			_, mail, _ := strings.Cut(said, "\n> ")
			said = sender + ": " + strings.ReplaceAll(mail, "\n> ", "\n")
		}
	case "cron":
		_, prompt, due := strings.Cut(said, "Its prompt:\n")
		if !due || c.live { // then a notice has said so
			return
		}
		said = "Scheduled: " + prompt
	case "parent":
		c.transcript.Add(transcript.Prompt(said))
		return
	default:
		return
	}
	c.transcript.Settle()
	c.transcript.News(said)
}

// inside returns text without the tag around it, if it has that.
func inside(text, tag string) string {
	return strings.TrimSuffix(strings.TrimPrefix(text, "<"+tag+">\n"), "\n</"+tag+">")
}
