package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rein"
)

func init() { cobra.EnableCommandSorting = false } // help keeps the order below

// commandFor returns the root command, ready to execute this command line.
func commandFor(args []string) *cobra.Command {
	root := rootCommand(args, new(rein.Options))
	root.SetFlagErrorFunc(wrongFlag)
	defer inertOutput(root) // once it has its subcommands
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		addCommands(root, nil)
		addCompletions(root)
		root.SetArgs(args)
		return root
	}
	if !isPrompt(args) {
		addCommands(root, args)
	}
	if target, rest, err := root.Find(args); err == nil && target == root {
		args = spreadLists(root.Flags(), args)
	} else if err == nil && target.Name() == "team" {
		args = append([]string{"team"}, spreadLists(target.Flags(), rest)...)
	}
	root.SetArgs(args)
	return root
}

func addCommands(root *cobra.Command, args []string) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Getting started:", demoCommand(), loginCommand(), logoutCommand(), modelsCommand(), doctorCommand())
	group("What it did:", undoCommand(), redoCommand(), diffCommand(), sessionsCommand(), contextCommand(), traceCommand(), usageCommand())
	group("What it knows and may do:", memoryCommand(), skillsCommand(), mcpCommand(), permissionsCommand(), trustCommand())
	group("More than one thing at once:", teamCommand(args), tasksCommand(), worktreesCommand(), cronCommand())
	group("For editors and programs:", acpCommand(), serveCommand(), evalCommand())
	root.InitDefaultCompletionCmd()
	root.SetGlobalNormalizationFunc(root.Flags().GetNormalizeFunc())
	for _, cmd := range root.Commands() {
		explainArguments(cmd)
	}
	root.Long = `rein is a coding agent for the terminal. Start it in your project and say what you want.
Commands run in a sandbox, and rein undo takes changes back. With no key yet, try rein demo.`
}

// isPrompt reports whether -p makes a word after it, such as "undo", the prompt.
// What follows a command or -- is no flag of the root's.
func isPrompt(args []string) bool {
	i := slices.IndexFunc(args, func(arg string) bool { return arg == "-p" || arg == "--print" || arg == "--" })
	return i >= 0 && args[i] != "--" && !looksLikeCommand(args[0])
}

// looksLikeCommand reports whether arg is one word, as long as the shortest command or longer.
func looksLikeCommand(arg string) bool {
	other := func(r rune) bool { return r != '-' && (r < 'a' || r > 'z') }
	return len(arg) >= len("mcp") && arg[0] != '-' && !strings.ContainsFunc(strings.ToLower(arg), other)
}

// refuseMistypedCommand keeps a word that stands where a command would from
// becoming a prompt, which costs money.
func refuseMistypedCommand(commandLine []string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		headless, _ := cmd.Flags().GetBool("print") // the flag exists
		if len(args) == 0 || !looksLikeCommand(args[0]) || cmd.ArgsLenAtDash() == 0 || headless && commandLine[0] != args[0] {
			return nil
		}
		advice := "rein --help lists them."
		cmd.SuggestionsMinimumDistance = 2
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			advice = "Did you mean rein " + strings.Join(near, " or rein ") + "?"
		}
		asPrompt := "-- " + args[0]
		if len(args) > 1 {
			asPrompt = `"` + args[0] + ` …"`
		}
		return usageError{fmt.Errorf("%s has no command %q. %s If that is your prompt, write: %[1]s %[4]s", cmd.CommandPath(), args[0], advice, asPrompt)}
	}
}
