package tui

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"rein/agent"
	"rein/internal/front/tui/screen"
	"rein/internal/jsonx"
	"rein/llm"
	"rein/session"
)

// An input carries one of these to ask for a tool's help before it is recorded.
const (
	toAttach session.Kind[map[string]string] = "attach" // name → path
	toRun    session.Kind[string]            = "run"
)

const (
	// attached holds the names of the files that went with a prompt.
	attached session.Kind[[]string] = "attached"
	// fromCommand is the author of the output of a !command.
	fromCommand = "command"
)

// ran is the data on the record of a !command's output.
type ran struct {
	Command string          `json:"command"`
	Failed  bool            `json:"failed,omitempty"`
	Detail  json.RawMessage `json:"detail,omitempty"`
}

// input turns a line into what the agent is sent. What was folded is never searched for files.
func (u *ui) input(line string) agent.Input {
	whole := u.draft.Unfold(line)
	in := agent.Prompt(whole)
	if command, ok := strings.CutPrefix(whole, "!"); ok && strings.HasPrefix(line, "!") {
		in.Records = append(in.Records, toRun.New(strings.TrimSpace(command)))
	} else if files := u.mentions(line); len(files) > 0 {
		in.Records = append(in.Records, toAttach.New(files))
	}
	return in
}

// mentions finds the files that a line names after an @, and the images that it names at all.
func (u *ui) mentions(line string) map[string]string {
	files := map[string]string{}
	for _, word := range words(line) {
		before, name, at := strings.Cut(word, "@")
		if !at || !startsMention(before) {
			if name = strings.TrimPrefix(word, "file://"); !isImage(strings.TrimRightFunc(name, unicode.IsPunct)) {
				continue
			}
		}
		// Prose may follow a name with no space, as Chinese does.
		for name = name[:min(len(name), 1024)]; name != ""; name = name[:max(0, strings.LastIndexFunc(name, endsName))] {
			path := name
			if rest, ok := strings.CutPrefix(name, "~/"); ok {
				path = filepath.Join(u.cfg.Home, rest)
			} else if !filepath.IsAbs(name) {
				path = filepath.Join(u.cfg.Dir, name)
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files[name] = path
				break
			}
		}
	}
	return files
}

// startsMention reports whether an @ after this text is no part of an address.
func startsMention(before string) bool {
	return before == "" || before[len(before)-1] > unicode.MaxASCII || strings.ContainsAny(before[len(before)-1:], " \t\n([")
}

func endsName(r rune) bool { return r > unicode.MaxASCII || strings.ContainsRune(".,;:!?)]'", r) }

func isImage(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp"}, strings.ToLower(filepath.Ext(name)))
}

// words splits a line at spaces, but for those in a path that is quoted or
// escaped, as terminals write one that is dropped on them.
func words(line string) (list []string) {
	line = strings.ReplaceAll(line, `\ `, "\x00") + " "
	for line = strings.TrimLeftFunc(line, unicode.IsSpace); line != ""; line = strings.TrimLeftFunc(line, unicode.IsSpace) {
		word := line[:strings.IndexFunc(line, unicode.IsSpace)]
		size, at := len(word), strings.Index(word, `@"`)+1
		if quote := word[at : at+1]; quote == `"` || quote == "'" {
			if inside, _, closed := strings.Cut(line[at+1:], quote); closed {
				word, size = word[:at]+inside, at+len(inside)+2
			}
		}
		list, line = append(list, strings.ReplaceAll(word, "\x00", " ")), line[size:]
	}
	return list
}

// mention is how a path is written in a draft.
func mention(path string) string {
	if strings.Contains(path, " ") {
		return `@"` + path + `" `
	}
	return "@" + path + " "
}

// pasteImage saves the clipboard's image with the session, and mentions it in the draft.
func (u *ui) pasteImage() {
	if u.agent == nil {
		return
	}
	folder := filepath.Dir(u.agent.LogPath())
	u.background(func() func() {
		image, err := screen.PasteImage(u.ctx)
		path := filepath.Join(folder, "image-"+session.NewID()[:8]+".png")
		if err == nil {
			err = os.WriteFile(path, image, 0o600)
		}
		return func() {
			if !u.report(err) {
				u.draft.Insert(mention(path))
			}
		}
	})
}

// attachments returns the mechanism that reads the user's files and runs their
// commands, with the model's own tools and so under the same rules.
func attachments() agent.Mechanism {
	return agent.Mechanism{Name: "attachments", Input: func(ctx context.Context, a *agent.Agent, in *agent.Input) error {
		if len(in.Records) == 0 {
			return nil
		}
		if command, ok := toRun.Of(in.Records[0]); ok {
			return runCommand(ctx, a, in, command)
		}
		if files, ok := toAttach.Of(in.Records[0]); ok {
			in.Records = in.Records[1:]
			attach(ctx, a, in, files)
		}
		return ctx.Err()
	}}
}

func attach(ctx context.Context, a *agent.Agent, in *agent.Input, files map[string]string) {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		result := a.Invoke(ctx, "Read", map[string]string{"file_path": files[name]}, agent.Advice{})
		if result.IsError {
			a.Notify("%s is not attached: %s", name, llm.JoinText(result.Content))
			continue
		}
		content := append([]llm.Block{agent.Reminder("The user attached " + name + ". Read gives:")}, result.Content...)
		in.Records = append(append(in.Records, session.NewMessage("attachments", llm.UserMessage(content...))), result.Records...)
		names = append(names, name)
	}
	if len(names) > 0 {
		in.Records = append(in.Records, attached.New(names))
	}
}

// runCommand records the line first, so that undo has a checkpoint for it, and
// ends the run before the model is asked.
func runCommand(ctx context.Context, a *agent.Agent, in *agent.Input, command string) error {
	if err := a.Record(session.NewMessage(session.FromUser, llm.UserMessage(in.Content...))); err != nil {
		return err
	}
	result := a.Invoke(ctx, "Bash", map[string]string{"command": command}, agent.Advice{Verdict: agent.Allow, Reason: "the user typed it"})
	output := session.NewMessage(fromCommand, llm.UserMessage(
		agent.Reminder("The user ran that command in the shell. It printed:"), llm.Text(cmp.Or(llm.JoinText(result.Content), "(nothing)"))))
	output.Data = jsonx.Encode(ran{command, result.IsError, jsonx.Encode(result.Detail)})
	if err := a.Record(append([]*session.Record{output}, result.Records...)...); err != nil {
		return err
	}
	return cmp.Or(ctx.Err(), error(&agent.Stop{Reason: agent.Completed}))
}

// commandResult shows the record that [runCommand] left.
func (c *conversation) commandResult(r *session.Record) {
	var data ran
	if json.Unmarshal(r.Data, &data) != nil || len(r.Message.Content) == 0 {
		return
	}
	id := fmt.Sprint(r.Seq)
	c.transcript.Settle()
	c.transcript.Start(agent.CallStarted{ID: id, Tool: "Bash", Effects: agent.Effects{Command: data.Command}})
	c.transcript.Finish(llm.Block{ID: id, Content: r.Message.Content[1:], IsError: data.Failed}, data.Detail)
}
