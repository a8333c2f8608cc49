package skill

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/llm"
	"rein/session"
)

const (
	maxSnippets = 64
	// maxText bounds a skill with its arguments and its snippets' output, in bytes.
	maxText = 8 << 20
	// maxKept bounds the skills that outlast a compaction, in bytes. It is under
	// what a compaction takes from one mechanism, which would cut a skill in two.
	maxKept = 104 << 10
)

// loaded is a skill that the model has been given.
type loaded struct {
	Name string `json:"name"`
	File string `json:"file"` // its stamp
	// Text is empty once a compaction has had no room for it.
	Text string `json:"text"`
	// Room is how many bytes of skills the model's window can keep.
	Room  int   `json:"room"`
	Terms terms `json:"terms,omitzero"`
}

const wasLoaded session.Kind[loaded] = "skill"

// load reads a skill afresh and fills it in. If limit is not zero, the result
// can hold only so many bytes.
func (s *skills) load(ctx context.Context, a *agent.Agent, skill Skill, args string, limit int) agent.Result {
	d, err := read(skill.Path)
	if err != nil {
		return agent.Errorf("%s cannot be loaded: %v.", skill.Path, err)
	}
	if fields := d.unsupported(); len(fields) > 0 {
		s.notifyOnce(a, "The skill %s runs without what rein does not support: %s.", skill.Name, strings.Join(fields, ", "))
	}
	args, dir := strings.TrimSpace(args), filepath.Dir(skill.Path)
	f := filling{agent: a, values: values{all: args, words: splitWords(args), names: d.words("arguments"), variables: map[string]string{
		"CLAUDE_SKILL_DIR": dir, "CLAUDE_PROJECT_DIR": s.ws.Root, "CLAUDE_SESSION_ID": a.ID(),
	}}}
	g, needed := skill.grant(s.cfg.Root, d)
	trusted := !needed || s.cfg.Trusts(g)
	if f.withheld, err = s.whyNoSnippets(trusted); err != nil {
		return agent.Errorf("%v", err)
	}
	if !trusted {
		s.notifyOnce(a, "The commands and pre-approvals in %s are not in effect, because you have not trusted it as it stands. To look it over and allow it: rein trust", g.Name)
	} else {
		s.allow(a, d.rules("allowed-tools", f.variables))
	}
	body, err := f.fill(ctx, d.body)
	if err != nil {
		f.result.Content, f.result.IsError = []llm.Block{llm.Text(fmt.Sprintf("%s cannot be loaded: %v.", skill.Path, err))}, true
		return f.result
	}
	if strings.EqualFold(d.fields.String("context"), "fork") && a.Tool("Agent") != nil {
		return f.fork(ctx, skill, d, body)
	}
	if limit > 0 && len(body) > limit {
		body = clip.Head(body, limit*9/10) + "\n[One result holds no more. Read the rest in " + skill.Path + "]"
	}
	// A token is about four bytes, so this is an eighth of the window.
	room := min(cmp.Or(a.Model().Info().Window/2, maxKept), maxKept)
	l := loaded{skill.Name, skill.Stamp, marked(skill, body), room, termsOf(d, f.variables)}
	text := l.Text
	if s.inWindow(l) {
		text = "The skill " + skill.Name + " is loaded already and has not changed: follow it as given above."
	}
	if args != "" && !f.used {
		text += "\nARGUMENTS: " + args
	}
	text = f.attach(ctx, text, s.mentioned(skill, f.said.String()), limit)
	f.result.Content, f.result.Records = []llm.Block{llm.Text(text)}, append(f.result.Records, wasLoaded.New(l))
	return f.result
}

// whyNoSnippets says why a skill's snippets do not run, or "" if they do.
func (s *skills) whyNoSnippets(trusted bool) (string, error) {
	switch disabled, err := config.Says(s.cfg, "disableSkillShellExecution", true); {
	case err != nil || disabled:
		return "the settings turn skills' commands off", err
	case !trusted:
		return "the user has not trusted this skill's commands", nil
	}
	return "", nil
}

func (s *skills) inWindow(l loaded) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.loaded, func(old loaded) bool { return old.Text == l.Text })
}

// filling is one use of a skill's body.
type filling struct {
	values
	agent    *agent.Agent
	withheld string          // why snippets do not run, or ""
	result   agent.Result    // gathers the records of those that do
	said     strings.Builder // the prose, without their output
}

func (f *filling) fill(ctx context.Context, body string) (string, error) {
	parts := split(body)
	if len(parts) > 2*maxSnippets+1 {
		return "", fmt.Errorf("it has more than %d shell snippets; join some", maxSnippets)
	}
	longest := 0
	for _, word := range f.words {
		longest = max(longest, len(word))
	}
	whole := strings.Count(body, "$ARGUMENTS")
	if whole*len(f.all)+(strings.Count(body, "$")-whole)*longest > maxText {
		return "", fmt.Errorf("with its arguments it would be larger than %d MiB; pass a file's name instead", maxText>>20)
	}
	var text strings.Builder
	for _, p := range parts {
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case f.result.Stop != nil:
			return "", f.result.Stop
		case p.snippet:
			text.WriteString(f.run(ctx, p.text))
		default:
			prose := f.prose(p.text)
			text.WriteString(prose)
			f.said.WriteString(prose + " ")
		}
	}
	return text.String(), nil
}

// run returns a snippet's output, or says why there is none.
func (f *filling) run(ctx context.Context, snippet string) string {
	short := clip.Line(snippet, 120)
	if f.withheld != "" {
		return fmt.Sprintf("[`%s` was not run: %s]", short, f.withheld)
	}
	command, err := f.command(snippet)
	if err != nil {
		f.agent.Notify("A skill's command `%s` was not run: %v.", short, err)
		return fmt.Sprintf("[`%s` was not run: %v]", short, err)
	}
	result := f.agent.Invoke(ctx, "Bash", map[string]string{"command": command}, agent.Advice{})
	f.result.Records, f.result.Stop = append(f.result.Records, result.Records...), result.Stop
	output := llm.JoinText(result.Content)
	if result.IsError {
		f.agent.Notify("A skill's command `%s` failed: %s", short, clip.Line(clip.Tail(output, 300), 300))
		return fmt.Sprintf("[`%s` failed: %s]", short, output)
	}
	return output
}

// withinRoom returns the skills with the text of those that a compaction
// is to keep: the latest, as far as there is room. A window must not fill with them.
func withinRoom(all []loaded) []loaded {
	kept := slices.Clone(all)
	size := 0
	for i, l := range slices.Backward(kept) {
		if size+len(l.Text) > all[len(all)-1].Room {
			kept[i].Text = ""
		}
		size += len(kept[i].Text)
	}
	return kept
}

// stillShown returns the skills with the text of those that a compaction has kept.
func stillShown(all []loaded, lead []*llm.Message) []loaded {
	for i, l := range all {
		if !slices.ContainsFunc(lead, func(m *llm.Message) bool { return strings.Contains(m.Text(), l.Text) }) {
			all[i].Text = ""
		}
	}
	return all
}

func (s *skills) keep() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var texts []string
	for _, l := range withinRoom(s.loaded) {
		if l.Text == "" {
			l.Text = "There is no room here for the skill " + l.Name + ". Load it again if you still need it."
		}
		texts = append(texts, l.Text)
	}
	if len(texts) == 0 {
		return ""
	}
	return "These skills were loaded earlier:\n" + strings.Join(texts, "\n")
}
