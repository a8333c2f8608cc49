package manual

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Man returns one page in roff for root and all the commands below it. The
// sections in more, also in roff, follow them.
func Man(root *cobra.Command, more string) string {
	root.InitDefaultCompletionCmd()
	var m man
	m.macro(".TH %s 1 \"\" %s \"User Commands\"", strings.ToUpper(root.Name()), root.Name())
	m.macro(".nr HY 0\n.nh\n.ad l\n.SH NAME\n%s \\- %s", root.Name(), roff(root.Short))
	m.macro(".SH SYNOPSIS\n.B %s\n.br\n.B %s COMMAND [flags]", roff(root.Use), root.Name())
	m.macro(".SH DESCRIPTION\n%s", roff(cmp.Or(root.Long, root.Short)))
	m.example(root)
	m.macro(".SH OPTIONS")
	m.flags(root, nil)
	m.macro(".SH COMMANDS")
	m.commands(root)
	return m.String() + more
}

type man struct{ strings.Builder }

func (m *man) macro(format string, args ...any) { fmt.Fprintf(m, format+"\n", args...) }

func (m *man) commands(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		m.macro(".SS %s %s\n%s.", roff(parent.CommandPath()), roff(cmd.Use), roff(cmd.Short))
		m.example(cmd)
		m.flags(cmd, cmd.Root().Flags())
		if cmd.Name() != "completion" { // whose commands are the names of the shells
			m.commands(cmd)
		}
	}
}

func (m *man) example(cmd *cobra.Command) {
	if cmd.Example != "" {
		m.macro(".PP\n.EX\n%s\n.EE", roff(cmd.Example))
	}
}

// flags lists those of cmd. The ones that are just as in described are only named.
func (m *man) flags(cmd *cobra.Command, described *pflag.FlagSet) {
	var shared []string
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Hidden:
		case described != nil && described.Lookup(flag.Name) != nil && described.Lookup(flag.Name).Usage == flag.Usage:
			shared = append(shared, "--"+flag.Name)
		default:
			m.flag(flag)
		}
	})
	if shared != nil {
		m.macro(".PP\nAs under OPTIONS: %s.", roff(strings.Join(shared, ", ")))
	}
}

func (m *man) flag(flag *pflag.Flag) {
	value, usage := pflag.UnquoteUsage(flag)
	name := `\fB` + roff("--"+flag.Name) + `\fR`
	if flag.Shorthand != "" {
		name = `\fB\-` + flag.Shorthand + `\fR, ` + name
	}
	switch {
	case value == "":
	case flag.NoOptDefVal != "":
		name += `[=\fI` + roff(value) + `\fR]`
	default:
		name += ` \fI` + roff(value) + `\fR`
	}
	switch flag.DefValue {
	case "", "0", "0s", "false", "[]":
	default:
		usage += " (default " + flag.DefValue + ")"
	}
	m.macro(".TP\n%s\n%s", name, roff(usage))
}

// roff makes text stand for itself: no line is a request, and what is copied from the page can be typed.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "~", `\(ti`, "^", `\(ha`, "\n", "\n\\&").Replace(text)
}
