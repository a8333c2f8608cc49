package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rein"
	"rein/internal/front/stdio"
	"rein/internal/textfile"
)

// sdkFlags are those that only programs pass, the Agent SDKs above all.
type sdkFlags struct {
	input, promptTool, prompts string
	replay                     bool
	idle                       []string // those given that have no effect
}

func (f *sdkFlags) add(flags *pflag.FlagSet, o *rein.Options) {
	flags.StringVar(&f.input, "input-format", "text", "text, or stream-json to be driven by a program, turn after turn")
	hidden := new(pflag.FlagSet)
	hidden.StringVar(&f.promptTool, "permission-prompt-tool", "", "")
	hidden.StringVar(&f.prompts, "permission-prompts", "host", "")
	hidden.BoolVar(&f.replay, "replay-user-messages", false, "")
	hidden.Func("system-prompt-file", "", func(path string) (err error) { o.SystemPrompt, err = textfile.Read(path); return err })
	// These ask for what rein does anyway.
	for _, name := range []string{"verbose", "await-initialize", "allow-dangerously-skip-permissions"} {
		hidden.Bool(name, false, "")
	}
	hidden.String("initialize-fields", "", "")
	// These bear on no right, so a program can run without them.
	passOver := func(name string) func(string) error {
		return func(value string) error {
			if value != "adaptive" && value != "summarized" { // how rein thinks anyway
				f.idle = append(f.idle, "--"+name)
			}
			return nil
		}
	}
	for _, name := range []string{"thinking", "max-thinking-tokens", "thinking-display", "betas", "task-budget", "debug-file"} {
		hidden.Func(name, "", passOver(name))
	}
	for _, name := range []string{"debug", "include-hook-events"} {
		hidden.BoolFunc(name, "", passOver(name))
	}
	// These may hold a restriction, or decide what a session holds.
	refuse := func(cure string) func(string) error {
		return func(string) error { return errors.New("rein cannot do that: " + cure) }
	}
	hidden.Func("managed-settings", "", refuse("give them as --settings"))
	for _, name := range []string{"plugin-dir", "plugin-dir-no-mcp", "agent", "channels", "project-config-root", "resume-session-at", "resume-drops-turn"} {
		hidden.Func(name, "", refuse("leave the option out"))
	}
	for _, name := range []string{"session-mirror", "managed-settings-in-initialize"} {
		hidden.BoolFunc(name, "", refuse("leave the option out"))
	}
	hidden.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	flags.AddFlagSet(hidden)
}

func (f *sdkFlags) streams() bool { return f.input == "stream-json" }

func (f *sdkFlags) check(format string, args []string) error {
	switch {
	case f.input != "text" && !f.streams():
		return fmt.Errorf("--input-format is %q: it must be text or stream-json", f.input)
	case f.promptTool != "" && f.promptTool != "stdio":
		return fmt.Errorf("--permission-prompt-tool is %q: it must be stdio, which the SDKs pass for a permission callback", f.promptTool)
	case f.prompts != "host" && f.prompts != "none":
		return fmt.Errorf("--permission-prompts is %q: it must be host or none", f.prompts)
	case !f.streams() && (f.promptTool != "" || f.replay):
		return errors.New("--permission-prompt-tool and --replay-user-messages need --input-format stream-json")
	case !f.streams() && f.idle != nil:
		return fmt.Errorf("%s has no effect in rein: leave it out", f.idle[0])
	case f.streams() && format != "stream-json":
		return errors.New("--input-format stream-json needs --output-format stream-json")
	case f.streams() && strings.TrimSpace(strings.Join(args, "")) != "":
		return fmt.Errorf("with --input-format stream-json, prompts come on standard input, so %q is not understood", args[0])
	}
	return nil
}

func (f *sdkFlags) run(cmd *cobra.Command, o rein.Options) error {
	partial, _ := cmd.Flags().GetBool(partialFlag)
	status, err := stdio.Run(cmd.Context(), stdio.Options{
		Agent: o, Stdin: os.Stdin, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
		Asks: f.promptTool != "" && f.prompts == "host", Partial: partial, Replay: f.replay, Idle: f.idle, Version: version(),
	})
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}
