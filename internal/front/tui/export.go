package tui

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rein/internal/clip"
	"rein/internal/tool/file"
	"rein/llm"
	"rein/session"
)

func (u *ui) export(name string) {
	if name == "" {
		name = "rein-" + u.agent.ID()[:8] + ".md"
	}
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.cfg.Dir, name)
	}
	document, err := u.asMarkdown()
	if u.report(err) {
		return
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		u.report(fmt.Errorf("%w. Name a new file: /export FILE", err))
		return
	}
	_, err = out.WriteString(document)
	if !u.report(errors.Join(err, out.Close())) {
		u.say("Saved the conversation to " + name + ".")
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
