package skill

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rein/agent"
	"rein/llm"
)

// fork has a subagent carry the skill out, and returns its report in the skill's place.
func (f *filling) fork(ctx context.Context, skill Skill, d document, body string) agent.Result {
	prompt := marked(skill, body)
	if f.all != "" && !f.used {
		prompt += "\nARGUMENTS: " + f.all
	}
	input := map[string]any{"description": skill.Name, "prompt": "Do as this skill says.\n" + prompt, "run_in_background": false}
	t := termsOf(d, f.variables)
	if !slices.Contains([]string{"", "haiku", "sonnet", "opus", "fable"}, strings.ToLower(t.Model)) {
		f.agent.Notify("The skill %s does not run on %s: with context: fork, name that model in the file of its agent.", skill.Name, t.Model)
		t.Model = ""
	}
	for key, value := range map[string]string{"subagent_type": d.fields.String("agent"), "model": strings.ToLower(t.Model), "effort": t.Effort} {
		if value != "" {
			input[key] = value
		}
	}
	if len(t.Deny) > 0 {
		input["disallowed_tools"] = t.Deny
	}
	result := f.agent.Invoke(ctx, "Agent", input, agent.Advice{})
	if !result.IsError {
		result.Content = []llm.Block{llm.Text("A subagent has carried out the skill " + skill.Name + ". Its report:\n" + llm.JoinText(result.Content))}
	}
	result.Records = slices.Concat(f.result.Records, result.Records)
	return result
}

func marked(skill Skill, body string) string {
	return fmt.Sprintf("<skill name=%q folder=%q>\n%s\n</skill>", skill.Name, filepath.Dir(skill.Path), body)
}
