package main

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/window/skill"
)

func skillsCommand() *cobra.Command {
	return &cobra.Command{Use: "skills", Short: "List the skills and commands, and any that do not load", Args: cobra.NoArgs, RunE: act(listSkills)}
}

// listSkills fails if a file does not load, so that a script can check them.
func listSkills(a action, _ []string) (err error) {
	all := skill.List(a.cfg)
	if len(all) == 0 {
		a.note("No skills yet. Put one in .rein/skills/NAME/SKILL.md or, for all projects, in %s.", filepath.Join(a.cfg.UserDir, "skills"))
	}
	for _, s := range all {
		if s.Problem != nil {
			if a.say("%s is left out: %v", s.Path, s.Problem); !errors.Is(s.Problem, skill.ErrShadowed) {
				err = exitStatus(1)
			}
			continue
		}
		a.say("%s  %s\n    %s", strings.TrimSpace("/"+s.Name+" "+s.Hint), clip.Line(s.Description, 200), s.Path)
		if !s.ForUser {
			a.say("    not for you to type: user-invocable is false")
		}
		if !s.ForModel {
			a.say("    not offered to the model: disable-model-invocation is true")
		}
		if g, needed := s.Grant(a.cfg); needed && !a.cfg.Trusts(g) {
			a.say("    its commands and pre-approvals wait for: rein trust")
		}
	}
	return err
}
