package tui

import (
	"strings"

	"rein/agent"
	"rein/internal/front/tui/transcript"
	"rein/llm"
	"rein/session"
)

// news shows a message that did not come from the user, if it says why the agent speaks next.
func (c *conversation) news(r *session.Record) {
	said := llm.JoinText(r.Message.Content)
	news, ok := agent.NewsOf(r)
	switch {
	case r.From == "cron" && c.live: // a notice has said so
		return
	case r.From == "parent":
		c.transcript.Add(transcript.Prompt(said))
		return
	case ok:
	case said != "" && (r.From == "team" || r.From == "team idle"): // rein's own words to a member
		news.Text = strings.TrimSuffix(strings.TrimPrefix(said, "<system-reminder>"), "</system-reminder>")
	default:
		return
	}
	c.transcript.Settle()
	c.transcript.News(news)
}
