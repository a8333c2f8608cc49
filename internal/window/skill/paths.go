package skill

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"rein/agent"
	"rein/internal/textfile"
	"rein/internal/workspace"
	"rein/llm"
)

// The files of a skill: those that it is about, and those that it brings along.

// sleeps reports whether a skill waits for one of its paths. The lock must be held.
func (s *skills) sleeps(skill Skill) bool { return len(skill.Paths) > 0 && !s.awake[skill.Name] }

// wake reports whether the touched files make any skill apply. The lock must be held.
func (s *skills) wake(touched []string) (woken bool) {
	var names []string
	for _, path := range touched {
		for _, base := range slices.Compact([]string{s.ws.Start, s.ws.Root}) {
			if rel, err := filepath.Rel(base, path); err == nil && filepath.IsLocal(rel) {
				names = append(names, rel)
			}
		}
	}
	for _, skill := range s.found {
		if s.sleeps(skill) && slices.ContainsFunc(names, func(name string) bool { return textfile.MatchesAny(skill.Paths, name) }) {
			s.awake[skill.Name], woken = true, true
		}
	}
	return woken
}

const maxAttached = 16

// mentioned returns the files that a skill's prose names as @path. A project's
// skill brings nothing from outside the project.
func (s *skills) mentioned(skill Skill, prose string) (paths []string) {
	for _, path := range textfile.Imports(prose, s.cfg.Home, s.ws.Dir(), filepath.Dir(skill.Path)) {
		real := workspace.Real(path)
		if (!skill.foreign || workspace.Within(s.ws.Root, real)) && s.MayRead(real) && !slices.Contains(paths, path) {
			if paths = append(paths, path); len(paths) == maxAttached {
				break
			}
		}
	}
	return paths
}

// attach adds the files to text, each by a Read call like the model's. One that
// is refused, is not text, or would pass limit is left for the model to read.
func (f *filling) attach(ctx context.Context, text string, paths []string, limit int) string {
	for _, path := range paths {
		if ctx.Err() != nil || f.result.Stop != nil {
			break
		}
		result := f.agent.Invoke(ctx, "Read", map[string]string{"file_path": path}, agent.Advice{})
		more := fmt.Sprintf("\nRead %s:\n%s", path, agent.Quote("file", llm.JoinText(result.Content)))
		isText := !slices.ContainsFunc(result.Content, func(b llm.Block) bool { return b.Type != llm.TextBlock })
		if f.result.Stop = result.Stop; !result.IsError && isText && len(text)+len(more) <= cmp.Or(limit, maxKept) {
			text, f.result.Records = text+more, append(f.result.Records, result.Records...)
		}
	}
	return text
}
