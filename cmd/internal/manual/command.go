package manual

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"
)

// Statement is one command of a script, with its pipes and redirections.
type Statement struct {
	Text  string
	Calls [][]string // each program in it with its arguments, as they are written
}

// Statements splits a script.
func Statements(script string) (all []Statement, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	source := func(n syntax.Node) string { return script[n.Pos().Offset():n.End().Offset()] }
	for _, stmt := range file.Stmts {
		s := Statement{Text: source(stmt)}
		for node := range syntax.Preorder(stmt) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				var words []string
				for _, word := range call.Args {
					words = append(words, source(word))
				}
				s.Calls = append(s.Calls, words)
			}
		}
		all = append(all, s)
	}
	return all, nil
}

// WrongCommands returns a fault for each command line of the program root, in a
// block or in running text, that names a command or a flag which it lacks.
func WrongCommands(root *cobra.Command, pages []Page) (faults []error) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	optional := strings.NewReplacer("[", "", "]", "")
	for _, p := range pages {
		scripts := slices.Clone(p.Scripts)
		for _, code := range p.Code {
			if strings.Contains(code.Text, root.Name()+" ") {
				scripts = append(scripts, Text{code.Where, optional.Replace(code.Text)})
			}
		}
		for _, script := range scripts {
			statements, err := Statements(script.Text)
			if err != nil && strings.HasPrefix(script.Text, root.Name()+" ") {
				faults = append(faults, fmt.Errorf("%s: %s: %w", script.Where, script.Text, err))
			}
			for _, s := range statements {
				for _, words := range s.Calls {
					if err := check(root, words); err != nil {
						faults = append(faults, fmt.Errorf("%s: %s: %w", script.Where, s.Text, err))
					}
				}
			}
		}
	}
	return faults
}

func check(root *cobra.Command, words []string) error {
	if len(words) > 2 && slices.Equal(words[:3], []string{"go", "run", "./cmd/" + root.Name()}) {
		words = words[2:]
	} else if words[0] != root.Name() {
		return nil
	}
	cmd, rest, err := root.Find(words[1:])
	if err != nil {
		return err
	}
	// A word in lower case that follows a command with commands of its own is meant for one.
	if len(rest) > 0 && cmd.HasSubCommands() && !strings.Contains(cmd.Use, "DIR") && 'a' <= rest[0][0] && rest[0][0] <= 'z' {
		return fmt.Errorf("%s has no command %s", cmd.CommandPath(), rest[0])
	}
	cmd.InitDefaultHelpFlag() // which also brings in the flags of its parents
	cmd.InitDefaultVersionFlag()
	for _, word := range rest {
		name, _, _ := strings.Cut(word, "=")
		switch {
		case word == "--":
			return nil
		case strings.HasPrefix(name, "--") && cmd.Flags().Lookup(name[2:]) == nil,
			len(name) > 1 && name[0] == '-' && name[1] != '-' && cmd.Flags().ShorthandLookup(name[1:2]) == nil:
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), name)
		}
	}
	return nil
}
