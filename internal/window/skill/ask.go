package skill

import (
	"context"
	"fmt"
	"os"
	"strings"
	"unicode"

	"rein/agent"
	"rein/internal/clip"
	"rein/llm"
	"rein/session"
)

// The two ways to ask for a skill: the model's tool, and the user's slash.

type input struct {
	Skill string `json:"skill"`
	Args  string `json:"args,omitempty"`
}

func (in input) name() string { return strings.TrimPrefix(strings.TrimSpace(in.Skill), "/") }

// toolEffects gives the skill's own name as the subject, so that a rule about
// it holds however the model spells it. Each snippet is a call of its own, and
// is judged as one.
func (s *skills) toolEffects(in input) agent.Effects {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := agent.Effects{Subject: in.name(), ReadOnly: true, Ordered: true}
	if skill, ok := lookUp(s.found, in.name()); ok {
		e.Subject = skill.Name
	}
	return e
}

func (s *skills) runTool(ctx context.Context, call *agent.Call, in input) (agent.Result, error) {
	found := s.look(call.Agent)
	skill, ok := lookUp(found, in.name())
	switch query, searching := strings.CutPrefix(in.name(), "?"); {
	case searching:
		return agent.Text(suggest(only(found, forModel), query+" "+in.Args)), nil
	case !ok:
		return agent.Errorf("There is no skill named %q. %s", clip.Line(query, 80), suggest(only(found, forModel), query)), nil
	case skill.Problem != nil:
		return agent.Result{}, fmt.Errorf("%s cannot be loaded: %w", skill.Path, skill.Problem)
	case !skill.ForModel:
		return agent.Errorf("Only the user can start this skill, by typing /%s.", skill.Name), nil
	}
	return s.load(ctx, call.Agent, skill, in.Args, call.Room), nil
}

func suggest(skills []Skill, query string) string {
	if likely := near(skills, query); len(likely) > 0 {
		return "The nearest are:\n" + listing(likely, searchBudget)
	}
	if len(skills) == 0 {
		return "There are no skills."
	}
	return "The skills are:\n" + listing(skills, searchBudget)
}

// slashCommand leaves the user's words as they are, and has the skill follow them.
func (s *skills) slashCommand(ctx context.Context, a *agent.Agent, in *agent.Input) error {
	if in.From != session.FromUser {
		return nil
	}
	word, args, ok := cutCommand(llm.JoinText(in.Content))
	if !ok {
		return nil
	}
	found := s.look(a)
	skill, ok := lookUp(found, word)
	switch {
	case !ok && isPath(word):
		return nil
	case !ok:
		return unknownCommand(only(found, forUser), word)
	case skill.Problem != nil:
		return fmt.Errorf("/%s cannot be loaded: %s: %w", word, skill.Path, skill.Problem)
	case !skill.ForUser:
		return fmt.Errorf("/%s is for the model alone, as user-invocable says in %s. Ask for it in words", word, skill.Path)
	}
	result := s.load(ctx, a, skill, args, 0)
	switch text := llm.JoinText(result.Content); {
	case result.Stop != nil:
		return result.Stop
	case result.IsError:
		return &agent.Stop{Reason: agent.Failed, Detail: text}
	default:
		in.Records = append(append(in.Records, agent.Note(name, "The user's message is a command: do as its skill says.\n"+text)), result.Records...)
		return ctx.Err()
	}
}

// cutCommand splits "/word args". Text such as /usr/bin/x or /* is no command.
func cutCommand(text string) (word, args string, ok bool) {
	word, ok = strings.CutPrefix(strings.TrimSpace(text), "/")
	if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
		word, args = word[:end], strings.TrimSpace(word[end:])
	}
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("-_:.", r)
	}
	return word, args, ok && word != "" && !strings.ContainsFunc(word, odd)
}

// isPath reports whether /word is more likely a file than a mistyped command.
func isPath(word string) bool {
	_, err := os.Lstat("/" + strings.TrimRight(word, ":"))
	return err == nil || strings.Contains(word, ".")
}

func unknownCommand(skills []Skill, word string) error {
	var names []string
	for _, s := range near(skills, word) {
		names = append(names, "/"+s.Name)
	}
	hint := ""
	if len(names) > 0 {
		hint = "Did you mean " + strings.Join(names[:min(len(names), 5)], " or ") + "? "
	}
	return &agent.Stop{Reason: agent.Failed, Detail: fmt.Sprintf(
		"There is no command /%s. %srein skills lists them. To send it as text, put a word before the slash.", clip.Line(word, 80), hint)}
}
