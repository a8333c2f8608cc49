package subagent

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rein/internal/clip"
	"rein/internal/crew"
	"rein/internal/textfile"
	"rein/llm"
)

const maxRolePrompt = 128 << 10

// file defines a type.
type file struct {
	path      string
	inProject bool
	role      crew.Role
	ignored   []string // the fields that ask for something that rein does not do
	problem   error    // why it does not load
}

// read fills in the role. Its name is set even if that fails.
func (f *file) read() error {
	f.role.Name = strings.TrimSuffix(filepath.Base(f.path), filepath.Ext(f.path))
	text, err := textfile.Read(f.path)
	if err != nil {
		return err
	}
	return f.parse(text)
}

func (f *file) parse(text string) error {
	written, body, err := textfile.FrontMatter(text)
	if err != nil {
		return err
	}
	return f.define(written, body)
}

func (f *file) define(written textfile.Fields, body string) (err error) {
	fields := written.Folded()
	lower := func(key string) string { return strings.ToLower(fields.String(key)) }
	f.role = crew.Role{
		Name: clip.Line(cmp.Or(fields.String("name"), f.role.Name), 64), Description: fields.String("description"), Prompt: strings.TrimSpace(body),
		Tools: fields.Words("tools"), DisallowedTools: fields.Words("disallowedtools"), Skills: fields.List("skills"),
		Model: fields.String("model"), Effort: lower("effort"), Isolation: lower("isolation"), ReadOnly: lower("permissionmode") == "plan",
	}
	if none, isList := fields["tools"].([]any); isList && len(none) == 0 {
		f.role.Tools = []string{}
	} else if len(f.role.Tools) == 0 {
		f.role.Tools = nil
	}
	f.ignored = ignored(fields, f.role)
	if turns := fields.String("maxturns"); turns != "" {
		if f.role.MaxTurns, err = strconv.Atoi(turns); err != nil || f.role.MaxTurns < 1 {
			return fmt.Errorf("maxTurns is %q: it must be a number, 1 or more", turns)
		}
	}
	if f.role.Background, err = fields.Bool("background", false); err != nil {
		return err
	}
	hooks, _ := fields["hooks"].(map[string]any)
	for event := range hooks {
		if strings.EqualFold(event, "PreToolUse") { // without it, the agent could do what its author has ruled out
			return errors.New("rein runs no hook from an agent's file: move its PreToolUse hooks to the settings, where their input has agent_type")
		}
	}
	return check(f.role)
}

func check(r crew.Role) error {
	switch {
	case r.Description == "":
		return errors.New("it has no description: between two lines of --- at its top, say when to use it, as in description: Reviews a diff")
	case len(r.Prompt) > maxRolePrompt || strings.ContainsRune(r.Prompt, 0):
		return fmt.Errorf("its prompt must be UTF-8 text of at most %d KiB", maxRolePrompt>>10)
	case r.Effort != "" && !slices.Contains(llm.Efforts, r.Effort):
		return fmt.Errorf("effort is %q: it must be one of %s", r.Effort, strings.Join(llm.Efforts, ", "))
	case r.Isolation != "" && r.Isolation != "worktree":
		return fmt.Errorf("isolation is %q: it must be worktree, or left out", r.Isolation)
	}
	return nil
}

func ignored(fields textfile.Fields, r crew.Role) (names []string) {
	for _, key := range []string{"hooks", "mcpServers", "memory"} {
		if fields[strings.ToLower(key)] != nil {
			names = append(names, key)
		}
	}
	if i := slices.IndexFunc(r.Tools, narrowed); i >= 0 {
		names = append(names, "the brackets of "+r.Tools[i]+" in tools (disallowedTools takes rules)")
	}
	// A file cannot give a child more rights than its parent has.
	if mode := fields.String("permissionmode"); mode != "" && !r.ReadOnly && !strings.EqualFold(mode, "default") {
		names = append(names, "permissionMode: "+mode)
	}
	return names
}
