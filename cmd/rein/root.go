package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rein"
	"rein/internal/front/print"
	"rein/internal/front/tui"
	"rein/llm"
)

// rootCommand runs an agent. Its flags fill in o.
func rootCommand(commandLine []string, o *rein.Options) *cobra.Command {
	var (
		headless       bool
		format, screen string
		sdk            sdkFlags
	)
	cmd := &cobra.Command{
		Use:   "rein [flags] [PROMPT]",
		Short: "A coding agent for the terminal",
		Example: `  rein
  rein --continue
  rein -p "fix the bug in app.py"
  git diff | rein -p "review this"
  rein -p --continue "now add a test"`,
		Version:       version(),
		Args:          refuseMistypedCommand(commandLine),
		SilenceErrors: true, SilenceUsage: true, DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range []string{"max-turns", "max-budget-usd", "resume", "verify", "goal", "json-schema"} { // an unset variable would silently mean the default
				if f := cmd.Flags().Lookup(name); f.Changed && f.Value.String() == f.DefValue {
					return usageError{fmt.Errorf("--%s cannot be %q", name, f.DefValue)}
				}
			}
			if err := sdk.check(format, args); err != nil {
				return usageError{err}
			}
			headless = headless || sdk.streams()
			pick := o.Resume == noID
			switch {
			case pick && (headless || o.Continue):
				return usageError{errors.New("with -p or --continue, --resume needs the id of a session: rein sessions lists them")}
			case !slices.Contains([]print.Format{print.Text, print.JSON, print.StreamJSON}, print.Format(format)):
				return usageError{fmt.Errorf("--output-format is %q: it must be text, json or stream-json", format)}
			case cmd.Flags().Changed(partialFlag) && format != "stream-json":
				return usageError{errors.New("--" + partialFlag + " needs --output-format stream-json")}
			case !headless && (format != "text" || o.JSONSchema != ""):
				return usageError{errors.New("--output-format and --json-schema are for programs: add -p")}
			case sdk.streams():
				return sdk.run(cmd, *o)
			case !headless:
				o.Resume = strings.TrimSuffix(o.Resume, noID)
				return runInteractive(cmd, tui.Options{Agent: *o, PickSession: pick, Prompt: strings.TrimSpace(strings.Join(args, " ")), Screen: screen})
			}
			return runHeadless(cmd, *o, strings.Join(args, " "), print.Format(format))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVarP(&headless, "print", "p", false, "run the prompt, from the arguments or standard input, and print the answer")
	flags.StringVar(&format, "output-format", "text", "text, json or stream-json")
	flags.Bool(partialFlag, false, "with stream-json, print the pieces of replies as they arrive")
	flags.StringVar(&screen, "screen", "", "without -p, the `way` to use the terminal: full (the default), inline or plain")
	sdk.add(flags, o)
	agentFlags(flags, o)
	permissionFlags(flags, o)
	if resumesWithNoID(commandLine) { // only then, or --resume ID would take ID for the prompt
		flags.Lookup("resume").NoOptDefVal = noID
	}
	return cmd
}

const partialFlag = "include-partial-messages"

// noID is the value of a --resume that has none.
const noID = "(choose)"

func resumesWithNoID(args []string) bool {
	i := slices.IndexFunc(args, func(arg string) bool { return arg == "--resume" || arg == "-r" })
	return i >= 0 && (i+1 == len(args) || strings.HasPrefix(args[i+1], "-"))
}

func agentFlags(flags *pflag.FlagSet, o *rein.Options) {
	flags.StringVar(&o.Model, "model", "", "the model's `id`, or opus, sonnet, haiku (default "+llm.DefaultModel+")")
	flags.StringVar(&o.FallbackModel, "fallback-model", "", "the `id` of a model to go on with when the first is overloaded")
	flags.StringVar(&o.Effort, "effort", "", "how hard the model thinks: `level` "+strings.Join(llm.Efforts, ", "))
	flags.StringVar(&o.SystemPrompt, "system-prompt", "", "`text` in place of rein's own system prompt")
	flags.StringVar(&o.AppendSystemPrompt, "append-system-prompt", "", "`text` to add to the system prompt")
	flags.BoolVarP(&o.Continue, "continue", "c", false, "resume the newest session in this folder")
	flags.StringVarP(&o.Resume, "resume", "r", "", "resume the session whose `id` starts so; with no id, choose from a list")
	flags.BoolVar(&o.Fork, "fork-session", false, "resume a copy, and leave the session as it is")
	flags.StringVar(&o.SessionID, "session-id", "", "the `UUID` of the new session, in place of a random one")
	flags.BoolVar(&o.Unsaved, "no-session-persistence", false, "delete the session when rein ends")
	flags.StringVar(&o.Agents, "agents", "", "a JSON `object` of subagent types by name")
	flags.StringVarP(&o.Worktree, "worktree", "w", "", "work in the git worktree of this `name`, which is made if need be")
	flags.StringArrayVar(&o.MCPConfig, "mcp-config", nil, "a `file` or JSON object that names MCP servers")
	flags.BoolVar(&o.StrictMCPConfig, "strict-mcp-config", false, "use no MCP servers but those of --mcp-config")
	flags.IntVar(&o.MaxTurns, "max-turns", 0, "stop after `n` steps (default 250)")
	flags.Float64Var(&o.MaxBudgetUSD, "max-budget-usd", 0, "stop after spending so many `dollars` (default 10)")
	flags.StringVar(&o.Verify, "verify", "", "a `command` that must pass before the model may stop")
	flags.StringVar(&o.Goal, "goal", "", "`text` that a second model must find true before the first may stop")
	flags.StringVar(&o.JSONSchema, "json-schema", "", "a JSON `schema`, or a file with one, that the final answer must match")
}

// permissionFlags are the flags that bear on what may run.
func permissionFlags(flags *pflag.FlagSet, o *rein.Options) {
	flags.StringVar(&o.PermissionMode, "permission-mode", "", "`mode`: sandbox (the default), default, acceptEdits, plan, dontAsk or bypassPermissions")
	flags.StringArrayVar(&o.AllowedTools, "allowedTools", nil, "`rules` for what runs without asking, such as \"Bash(git push *)\"")
	flags.StringArrayVar(&o.DisallowedTools, "disallowedTools", nil, "`rules` for what never runs")
	flags.Var(nameList{&o.Tools}, "tools", "the `names` of the only built-in tools that the model gets; \"\" for none")
	flags.StringArrayVar(&o.AddDirs, "add-dir", nil, "a `folder` that may be written to beside the project")
	flags.StringSliceVar(&o.AllowNet, "allow-net", nil, "let commands reach the package registries or, as --allow-net=a.com,localhost:5432, these `hosts`")
	flags.Lookup("allow-net").NoOptDefVal = "registries"
	flags.BoolFunc("dangerously-skip-permissions", "no sandbox and no questions; deny rules still hold", func(value string) error {
		if value == "true" {
			o.PermissionMode = "bypassPermissions"
		}
		return nil
	})
	flags.StringVar(&o.Settings, "settings", "", "a settings `file` or JSON object, over the others")
	flags.Var(nameList{&o.SettingSources}, "setting-sources", "whose files count: a `list` of user, project and local; \"\" for none")
	flags.BoolVar(&o.Trust, "trust", false, "trust this folder's hooks, allow rules and .env, for this run")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "allowed-tools", "allowedTools", 1))
	})
}

func runHeadless(cmd *cobra.Command, o rein.Options, argument string, format print.Format) error {
	prompt, err := print.ReadPrompt(cmd.Context(), strings.TrimSpace(argument), os.Stdin, cmd.ErrOrStderr())
	switch {
	case err != nil:
		return err
	case prompt == "" && !o.Continue && o.Resume == "":
		return usageError{errors.New(`there is no prompt: give one, as in rein -p "fix the bug in app.py", or pipe it in`)}
	case prompt == "":
		prompt = "Carry on with the task."
	}
	return runPrompt(cmd, o, prompt, format)
}

func runPrompt(cmd *cobra.Command, o rein.Options, prompt string, format print.Format) error {
	a, err := orSetUp(cmd, func() (*rein.Agent, error) { return rein.New(o) })
	if err != nil {
		return err
	}
	partial, _ := cmd.Flags().GetBool(partialFlag) // only the root command has it
	status := print.Run(cmd.Context(), a, prompt, print.Options{
		Format: format, Partial: partial, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), Version: version(),
	})
	if err := a.Close(); err != nil {
		return err
	}
	if status != 0 {
		return exitStatus(status)
	}
	return nil
}
