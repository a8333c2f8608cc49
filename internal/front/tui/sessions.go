package tui

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"rein/internal/clip"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/tool/file"
	"rein/llm"
	"rein/session"
)

// resume goes on with another session, in the mode and with the model that it had.
func (u *ui) resume(id string) {
	if id != "" {
		o := u.options(id)
		o.Model, o.PermissionMode = "", map[bool]string{true: o.PermissionMode}[o.PermissionMode == "bypassPermissions"]
		u.report(u.open(o))
		return
	}
	store, current := u.cfg.Sessions(), u.agent.ID()
	u.pick("Resume", func() (items []item, err error) {
		entries, err := store.List("")
		for _, entry := range entries {
			if _, first, _ := entry.Peek(); first != "" && entry.ID != current { // a damaged one is left to rein sessions
				items = append(items, item{
					label: clip.Line(first, 400), detail: ago(entry.Updated) + " · " + clip.Head(entry.ID, 8),
					preview: previewSession(entry.Path), pick: func() { u.submit("/resume " + entry.ID) },
				})
			}
		}
		return items, err
	})
}

// previewSession shows the last exchange.
func previewSession(path string) transcript.Block {
	return func(width int, _ bool) []text.Line {
		var asked, answered string
		for r, err := range session.Read(path) {
			switch {
			case err != nil:
				return transcript.Failure(err.Error())(width, false)
			case r.From == session.FromUser && r.Message.Text() != "":
				asked, answered = r.Message.Text(), ""
			case r.From == session.FromModel && r.Message.Text() != "":
				answered = r.Message.Text()
			}
		}
		return slices.Concat(transcript.Prompt(clip.Line(asked, width))(width, false), transcript.Markdown(clip.Head(answered, 2000))(width, false))
	}
}

func ago(t time.Time) string {
	switch age := time.Since(t); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", int(age.Minutes()))
	case age < 48*time.Hour:
		return fmt.Sprintf("%d h ago", int(age.Hours()))
	default:
		return t.Local().Format(time.DateOnly)
	}
}

// asMarkdown writes out the conversation: what was said, the calls, and what they gave.
func (u *ui) asMarkdown() (string, error) {
	var b strings.Builder
	fenced := func(language, code string) {
		fence := "```"
		for strings.Contains(code, fence) {
			fence += fence
		}
		fmt.Fprintf(&b, "%s%s\n%s\n%[1]s\n\n", fence, language, strings.TrimRight(code, "\n"))
	}
	calls := map[string]llm.Block{}
	for r, err := range session.Read(u.agent.LogPath()) {
		if err != nil {
			return "", err
		}
		switch r.From {
		case session.FromUser:
			fmt.Fprintf(&b, "## You\n\n%s\n\n## rein\n\n", r.Message.Text())
		case session.FromModel:
			if said := strings.TrimSpace(r.Message.Text()); said != "" {
				b.WriteString(said + "\n\n")
			}
			for _, call := range r.Message.Calls() {
				calls[call.ID] = call
			}
		case fromCommand:
			fenced("", llm.JoinText(r.Message.Content[min(1, len(r.Message.Content)):]))
		case session.FromTool:
			result := r.Message.Content[0]
			call := u.agent.Describe(calls[result.ID])
			fmt.Fprintf(&b, "**%s**\n\n", call.Tool)
			if change := new(file.Detail); json.Unmarshal(r.Data, change) == nil && change.Diff != "" {
				fenced("diff", change.Diff)
			} else {
				fenced("", call.Subject(u.cfg.Dir)+"\n\n"+llm.JoinText(result.Content))
			}
		}
	}
	return clip.Inert(b.String()), nil
}
