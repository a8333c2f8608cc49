package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/agent"
	"rein/internal/clip"
	"rein/llm"
	"rein/session"
)

type prompt struct {
	Prompt
	own       string // the server's name for it
	arguments []*sdk.PromptArgument
}

func (s *server) adaptPrompts(listed []*sdk.Prompt) (prompts []prompt) {
	for alias, p := range byAlias(s.key, listed, func(p *sdk.Prompt) string { return p.Name }) {
		arguments := slices.DeleteFunc(slices.Clone(p.Arguments), func(a *sdk.PromptArgument) bool { return a == nil })
		var hint []string
		for _, a := range arguments {
			if a.Required {
				hint = append(hint, "<"+a.Name+">")
			} else {
				hint = append(hint, "["+a.Name+"]")
			}
		}
		shown := Prompt{alias, quoted(clip.Line(p.Description, 300)), quoted(clip.Line(strings.Join(hint, " "), 300))}
		prompts = append(prompts, prompt{shown, p.Name, arguments})
	}
	return prompts
}

// slashCommand has a server's prompt follow the user's /mcp__server__prompt.
// The server's text is a message of its own, which no mechanism takes for the user's.
func (set *Servers) slashCommand(ctx context.Context, a *agent.Agent, in *agent.Input) error {
	if in.From != session.FromUser || in.Content[0].Type != llm.TextBlock {
		return nil
	}
	typed := strings.TrimSpace(in.Content[0].Text)
	word, args := cutWord(typed)
	name, isCommand := strings.CutPrefix(word, "/")
	s := set.owner(name)
	if !isCommand || s == nil {
		return nil
	}
	blocks, err := s.getPrompt(ctx, a, name, args)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return &agent.Stop{Reason: agent.Failed, Detail: fmt.Sprintf("/%s cannot be run: %v.", clip.Line(name, maxName), err)}
	}
	// With the slash in front, skills would look for a command of their own.
	in.Content = append([]llm.Block{llm.Text("Run " + typed)}, in.Content[1:]...)
	lead := agent.Reminder("The user's message names a prompt of the MCP server " + s.key + ". Its text follows: act on it.")
	in.Records = append(in.Records, session.NewMessage(mechanismName, llm.UserMessage(append([]llm.Block{lead}, blocks...)...)))
	return nil
}

func (s *server) getPrompt(ctx context.Context, a *agent.Agent, name, args string) ([]llm.Block, error) {
	l := s.start(true)
	if err := l.wait(ctx); err != nil {
		return nil, s.failure(ctx, err)
	}
	s.refresh(ctx, l)
	prompts := s.known().prompts
	i := slices.IndexFunc(prompts, func(p prompt) bool { return p.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("the server has no such prompt. rein mcp get %s lists those that it has", s.key)
	}
	values, err := prompts[i].bind(args)
	if err != nil {
		return nil, fmt.Errorf("%w. Write /%s", err, strings.TrimSpace(name+" "+prompts[i].Hint))
	}
	reply, err := request(ctx, s, &use{agent: a}, func(ctx context.Context, session *sdk.ClientSession) (*sdk.GetPromptResult, error) {
		return session.GetPrompt(ctx, &sdk.GetPromptParams{Name: prompts[i].own, Arguments: values})
	})
	if err != nil {
		return nil, err
	}
	r, role := s.newRendering(a), sdk.Role("user")
	for _, m := range reply.Messages {
		if m == nil {
			continue
		}
		if m.Role != role {
			role = m.Role
			r.say("[As the " + clip.Line(string(role), 20) + ":]")
		}
		r.add(m.Content)
	}
	return r.finish(0), nil
}

// bind gives each argument a word of text: by name, as in city=Oslo, or else
// in order. The last to be filled takes all the rest.
func (p prompt) bind(text string) (map[string]string, error) {
	values := map[string]string{}
	open := slices.Clone(p.arguments)
	for text != "" {
		if len(open) == 0 {
			return nil, fmt.Errorf("there is no argument left for %q", clip.Line(text, 40))
		}
		i := slices.IndexFunc(open, func(a *sdk.PromptArgument) bool { return strings.HasPrefix(text, a.Name+"=") })
		if i >= 0 {
			text = text[len(open[i].Name)+1:]
		}
		i = max(i, 0)
		word, rest := cutWord(text)
		if len(open) == 1 && rest != "" {
			word, rest = text, ""
		}
		values[open[i].Name], text = word, rest
		open = slices.Delete(open, i, i+1)
	}
	for _, a := range open {
		if a.Required {
			return nil, fmt.Errorf("it needs %s", quoted(clip.Line(a.Name, 80)))
		}
	}
	return values, nil
}

// cutWord takes the first word off text, or all that stands in quotes there.
func cutWord(text string) (word, rest string) {
	for _, quote := range []string{`"`, `'`} {
		if inside, ok := strings.CutPrefix(text, quote); ok {
			if word, rest, closed := strings.Cut(inside, quote); closed {
				return word, strings.TrimSpace(rest)
			}
		}
	}
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}
