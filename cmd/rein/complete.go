package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rein/internal/clip"
	"rein/internal/front/usage"
	"rein/llm"
)

// addCompletions tells the shell the values of the flags and arguments of cmd,
// and of all commands below it. None needs the network.
func addCompletions(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if complete := flagCompletion(flag); complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // fails for a flag that commands share, which has it by then
		}
	})
	switch {
	case strings.Contains(cmd.Use, "SESSION"):
		cmd.ValidArgsFunction = completeSessions
	case strings.Contains(cmd.Use, "PROVIDER"):
		cmd.ValidArgsFunction = completeProviders
	}
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

func flagCompletion(flag *pflag.Flag) cobra.CompletionFunc {
	// Flags of one name may take fewer values in one command than in another, and their help says which.
	oneOf := func(values ...string) cobra.CompletionFunc {
		var taken []string
		for _, value := range values {
			if strings.Contains(flag.Usage, value) {
				taken = append(taken, value)
			}
		}
		return cobra.FixedCompletions(taken, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveKeepOrder)
	}
	switch flag.Name {
	case "resume", "session":
		return completeSessions
	case "model", "fallback-model":
		return completeModels
	case "input-format":
		return oneOf("text", "stream-json")
	case "output-format":
		return oneOf("text", "json", "stream-json")
	case "screen":
		return oneOf("full", "inline", "plain")
	case "effort":
		return oneOf(llm.Efforts...)
	case "permission-mode":
		return oneOf("sandbox", "default", "acceptEdits", "plan", "dontAsk", "bypassPermissions")
	case "scope":
		return oneOf("local", "project", "user")
	case "transport":
		return oneOf("stdio", "http", "sse")
	case "status":
		return oneOf("pending", "in_progress", "completed", "failed", "deleted")
	case "by":
		return oneOf(usage.Groups...)
	case "add-dir":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	}
	return nil
}

// completeSessions offers this folder's newest sessions, each with its first prompt.
func completeSessions(_ *cobra.Command, _ []string, typed string) (ids []string, _ cobra.ShellCompDirective) {
	const most = 20
	cfg, err := loadConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	entries, _ := cfg.Sessions().List(typed) // a shell has no place for the reason
	for _, entry := range entries[:min(most, len(entries))] {
		_, prompt, _ := entry.Peek() // a damaged one goes without
		ids = append(ids, cobra.CompletionWithDesc(clip.Inert(entry.ID), clip.Inert(clip.Line(prompt, 60))))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func completeProviders(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	providers, err := loadProviders()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	for p := range providers.All {
		names = append(names, clip.Inert(p.Name))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeModels offers the aliases, and the providers, whose names mean their usual models.
func completeModels(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	names, directive := completeProviders(cmd, args, typed)
	return append(names, "opus", "sonnet", "haiku"), directive
}
