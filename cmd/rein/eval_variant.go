package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"

	"rein"
	"rein/internal/eval"
)

// variantFlags are the flags that say what is scored. Variants keep the order of the command line.
func (f *evalFlags) variantFlags(flags *pflag.FlagSet) {
	add := func(v eval.Variant) { f.plan.Variants = append(f.plan.Variants, v) }
	flags.Func("model", "score rein with this `model`; more than one, or --variant and --agent, are compared", func(list string) error {
		for model := range strings.SplitSeq(list, ",") {
			if model = strings.TrimSpace(model); model == "" {
				return errors.New("a model's name is missing")
			}
			add(eval.Variant{Name: model, Flags: []string{"--model=" + model}})
		}
		return nil
	})
	flags.Func("variant", "score rein with these `flags`, as in '--model haiku --effort low'", func(line string) error {
		words, err := evalWords(line)
		add(eval.Variant{Name: strings.TrimSpace("rein " + line), Flags: words})
		return err
	})
	flags.Func("agent", "score this `command`, which gets the prompt as $PROMPT or on standard input", func(line string) error {
		if add(eval.Variant{Name: line, Command: line}); strings.TrimSpace(line) == "" {
			return errors.New("the command is missing")
		}
		return nil
	})
	flags.StringSliceVar(&f.passEnv, "agent-env", nil, "pass the key in this `variable` to --agent")
	flags.Func("settings", "a settings `file` or JSON object for each variant that is rein", func(settings string) error {
		f.shared = append(f.shared, "--settings="+settings)
		return nil
	})
}

// evalWords splits a line as the shell would, and expands nothing.
func evalWords(line string) (words []string, err error) {
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil {
			return nil, err
		}
		var text strings.Builder
		if !evalUnquote(&text, word.Parts, false) {
			return nil, errors.New("nothing is expanded here: put the text in single quotes, or let your shell expand it first")
		}
		words = append(words, text.String())
	}
	return words, nil
}

// evalUnquote writes what the parts of a word stand for, and reports whether they are all plain text.
func evalUnquote(text *strings.Builder, parts []syntax.WordPart, inQuotes bool) (plain bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.SglQuoted:
			if text.WriteString(part.Value); part.Dollar {
				return false
			}
		case *syntax.DblQuoted:
			if !evalUnquote(text, part.Parts, true) {
				return false
			}
		case *syntax.Lit:
			for rest := part.Value; rest != ""; rest = rest[1:] {
				if len(rest) > 1 && rest[0] == '\\' && (!inQuotes || strings.ContainsAny(rest[1:2], "\"\\$`")) {
					rest = rest[1:]
				}
				text.WriteByte(rest[0])
			}
		default:
			return false
		}
	}
	return true
}

// settleVariants completes the variants, and refuses those that cannot be scored.
func (f *evalFlags) settleVariants() (err error) {
	if len(f.plan.Variants) == 0 {
		f.plan.Variants = []eval.Variant{{Name: "rein"}}
	}
	if len(f.plan.Variants) > eval.MaxVariants {
		return fmt.Errorf("there are %d variants: the most is %d", len(f.plan.Variants), eval.MaxVariants)
	}
	cfg, err := loadConfig()
	if err != nil {
		return err
	}
	for _, name := range f.passEnv {
		if cfg.Getenv(name) == "" {
			return fmt.Errorf("--agent-env takes the name of a variable that is set, and %.40q is none", strings.Split(name, "=")[0])
		}
	}
	for i := range f.plan.Variants {
		if v := &f.plan.Variants[i]; v.Command != "" {
			v.PassEnv = f.passEnv
		} else if v.Flags, err = evalTrialFlags(slices.Concat(f.shared, v.Flags)); err != nil {
			return fmt.Errorf("%s: %w", v.Name, err)
		}
	}
	return nil
}

// evalTrialFlags checks flags of rein, and returns them as --name=value, fit for a trial's folder.
func evalTrialFlags(words []string) (settled []string, err error) {
	flags, o := pflag.NewFlagSet("", pflag.ContinueOnError), new(rein.Options)
	flags.SetOutput(io.Discard)
	agentFlags(flags, o)
	permissionFlags(flags, o)
	err = flags.ParseAll(spreadLists(flags, words), func(flag *pflag.Flag, value string) error {
		switch flag.Name {
		case "continue", "resume", "fork-session", "worktree", "add-dir":
			return fmt.Errorf("--%s would let trials share files or a session: leave it out", flag.Name)
		case "max-budget-usd":
			return errors.New("give --max-budget-usd to rein eval itself, which shares out the run's budget")
		case "settings", "mcp-config", "json-schema":
			if !strings.HasPrefix(strings.TrimSpace(value), "{") {
				_, missing := os.Stat(value)
				if value, err = filepath.Abs(value); cmp.Or(missing, err) != nil {
					return cmp.Or(missing, err)
				}
			}
		}
		settled = append(settled, "--"+flag.Name+"="+value)
		return flags.Set(flag.Name, value)
	})
	switch {
	case err != nil:
		return nil, err
	case flags.NArg() > 0:
		return nil, fmt.Errorf("%q is no flag: the prompt is the task's", flags.Arg(0))
	case strings.EqualFold(strings.TrimSpace(o.PermissionMode), "bypassPermissions"):
		return nil, errors.New("without a sandbox the agent could read the checks. If you mean that, give --no-sandbox to rein eval itself")
	}
	return settled, nil
}
