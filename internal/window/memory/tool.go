package memory

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
)

//go:embed memory.md
var description string

type input struct {
	Action string `json:"action" enum:"save,read,forget,search,list"`
	Name   string `json:"name,omitempty" jsonschema:"a few words, such as test-setup"`
	Text   string `json:"text,omitempty" jsonschema:"Markdown"`
	Query  string `json:"query,omitempty"`
	Scope  string `json:"scope,omitempty" enum:"project,user"`
}

// effects: only rein's own store changes, and it keeps every earlier text.
func effects(in input) agent.Effects {
	return agent.Effects{Subject: strings.TrimSpace(in.Action + " " + cmp.Or(in.Name, in.Query)), ReadOnly: true, Ordered: true}
}

func (m *memory) run(ctx context.Context, call *agent.Call, in input) (agent.Result, error) {
	var (
		text string
		err  error
	)
	switch in.Action {
	case "save":
		text, err = m.save(ctx, call, in)
	case "read":
		text, err = m.read(in)
	case "forget":
		text, err = m.forget(ctx, call, in)
	case "search":
		text, err = m.search(ctx, cmp.Or(in.Query, in.Text, in.Name))
	default:
		if text, err = m.list(listBudget); err != nil {
			text, err = text+"\nLeft out: "+err.Error(), nil
		}
	}
	return agent.Text(cmp.Or(text, "There is nothing.")), err
}

func (m *memory) folder(in input) Notes {
	switch in.Scope {
	case m.project.Scope:
		return m.project
	case m.user.Scope:
		return m.user
	default:
		return Holder(m.cfg, in.Name)
	}
}

func (m *memory) save(ctx context.Context, call *agent.Call, in input) (string, error) {
	folder := m.folder(in)
	note, err := folder.Find(in.Name)
	if errors.Is(err, ErrNoNote) {
		err = nil
	}
	if err := cmp.Or(err, folder.check(in.Text)); err != nil {
		return "", fmt.Errorf("not saved: %w", err)
	}
	if err := m.consent(ctx, call, folder, "Save the note "+note.Name+" for all your projects?", in.Text); err != nil {
		return "", err
	}
	note, before, err := folder.Save(in.Name, in.Text)
	if err != nil {
		return "", fmt.Errorf("not saved: %w", err)
	}
	if before == "" || before == strings.TrimSpace(in.Text) {
		call.Agent.Notify("Saved the %s note %s: %s", folder.Scope, note.Name, Gist(in.Text))
		return "Saved as " + note.Name + ".", nil
	}
	call.Agent.Notify("Changed the %s note %s: %s (%s takes that back)", folder.Scope, note.Name, Gist(in.Text), folder.RestoreCommand(note))
	// The model may never have read it, or another rein may have just written it.
	return "Saved as " + note.Name + ". If any of its earlier text should stay, save it again with that:\n" + clip.Head(before, maxNote), nil
}

func (m *memory) forget(ctx context.Context, call *agent.Call, in input) (string, error) {
	folder := m.folder(in)
	note, err := folder.Find(in.Name)
	if err != nil {
		return "", err
	}
	text, _ := folder.Read(note) // only to show: it is set aside whole
	if err := m.consent(ctx, call, folder, "Forget the note "+note.Name+" in all your projects?", text); err != nil {
		return "", err
	}
	if _, err := folder.Forget(in.Name); err != nil {
		return "", err
	}
	call.Agent.Notify("Forgot the %s note %s (%s brings it back)", folder.Scope, note.Name, folder.RestoreCommand(note))
	return "Forgotten.", nil
}

// consent asks before a user note changes. That is in the prompt of every
// project, so what one repository says to the model could reach all the others.
func (m *memory) consent(ctx context.Context, call *agent.Call, folder Notes, title, text string) error {
	if folder.Scope != m.user.Scope {
		return nil
	}
	answer, err := call.Agent.Ask(ctx, agent.Question{
		Title: title, Detail: text, Choices: []agent.Choice{{Key: "yes", Label: "Yes"}, {Key: "no", Label: "No"}},
		Tool: toolName, CallID: call.ID, Input: call.Input,
	})
	switch {
	case err != nil || slices.Contains(answer.Keys, "yes"):
		return err
	case answer.Unattended:
		return errors.New(`nothing changed: a user note needs the user's consent, and nobody is there to ask. Use the scope "project", or tell the user of rein memory edit --user`)
	default:
		return errors.New(strings.TrimSpace("nothing changed: the user said no. " + answer.Text))
	}
}

func (m *memory) read(in input) (string, error) {
	if strings.Contains(in.Name, "/") {
		return m.index.Passage(in.Name)
	}
	folder := m.folder(in)
	note, err := folder.Find(in.Name)
	if err != nil {
		return "", err
	}
	text, err := folder.Read(note)
	if len(text) > 4*maxNote { // a person wrote it
		text = clip.Head(text, 4*maxNote) + "\n[The rest is left out; search finds what is in it.]"
	}
	return text, err
}

func (m *memory) search(ctx context.Context, query string) (string, error) {
	hits, err := m.index.Search(ctx, query)
	lines := make([]string, len(hits))
	for i, hit := range hits {
		lines[i] = hit.String()
	}
	return cmp.Or(strings.Join(lines, "\n"), "Nothing matches."), err
}
