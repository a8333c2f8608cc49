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

// read fills in the role. Its name is set even if that fails.
func (f *File) read() error {
	f.Role.Name = strings.TrimSuffix(filepath.Base(f.Path), filepath.Ext(f.Path))
	text, err := textfile.Read(f.Path)
	if err != nil {
		return err
	}
	return f.parse(text)
}

func (f *File) parse(text string) error {
	written, body, err := textfile.FrontMatter(text)
	if err != nil {
		return err
	}
	return f.define(written, body)
}

func (f *File) define(written textfile.Fields, body string) (err error) {
	fields := textfile.Fields{} // disallowed-tools is disallowedTools
	for key, value := range written {
		fields[strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(key))] = value
	}
	lower := func(key string) string { return strings.ToLower(fields.String(key)) }
	f.Role = crew.Role{
		Name: clip.Line(cmp.Or(fields.String("name"), f.Role.Name), 64), Description: fields.String("description"), Prompt: strings.TrimSpace(body),
		Tools: fields.List("tools"), DisallowedTools: fields.List("disallowedtools"), Skills: fields.List("skills"),
		Model: fields.String("model"), Effort: lower("effort"), Isolation: lower("isolation"), ReadOnly: lower("permissionmode") == "plan",
	}
	if none, isList := fields["tools"].([]any); isList && len(none) == 0 {
		f.Role.Tools = []string{}
	} else if len(f.Role.Tools) == 0 {
		f.Role.Tools = nil
	}
	f.Ignored = ignored(fields, f.Role)
	if turns := fields.String("maxturns"); turns != "" {
		if f.Role.MaxTurns, err = strconv.Atoi(turns); err != nil || f.Role.MaxTurns < 1 {
			return fmt.Errorf("maxTurns is %q: it must be a number, 1 or more", turns)
		}
	}
	if f.Role.Background, err = fields.Bool("background", false); err != nil {
		return err
	}
	return check(f.Role)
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
