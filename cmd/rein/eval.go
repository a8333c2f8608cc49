package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rein/internal/clip"
	"rein/internal/eval"
	"rein/internal/jsonx"
)

// evalFlags are those of rein eval. Its subcommands share lab and only.
type evalFlags struct {
	lab  eval.Options
	plan eval.Plan
	only []string

	shared, passEnv []string // for each variant that is rein, and that is not
	asJSON          bool
	junit, html     string
	minPass         float64
}

func evalCommand() *cobra.Command {
	f := new(evalFlags)
	cmd := &cobra.Command{
		Use:   "eval [DIR]",
		Short: "Score models, settings or other agents on tasks",
		Long:  "Runs the tasks in DIR, or else the built-in ones, each in a fresh sandboxed copy, and reports how many were solved.",
		Example: `  rein eval
  rein eval evals --model sonnet --model haiku --trials 3 --html report.html
  rein eval --variant '' --variant '--append-system-prompt "Run the tests first."'
  rein eval --agent 'other-agent "$PROMPT"' --agent-env OTHER_API_KEY --allow-net=api.example.com`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, strings.Join(args, "")) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.variantFlags(flags)
	flags.IntVarP(&f.plan.Trials, "trials", "k", 1, "try each task `n` times")
	flags.IntVarP(&f.plan.Parallel, "parallel", "j", 4, "run `n` trials at once")
	flags.Float64Var(&f.plan.Budget, "budget", 20, "spend at most so many `dollars` on the whole run")
	flags.DurationVar(&f.plan.Limits.Timeout, "timeout", 0, "end a trial after this `time` (default the task's, or 10m)")
	flags.IntVar(&f.plan.Limits.Steps, "max-turns", 0, "end a trial after `n` steps (default the task's, or 50)")
	flags.Float64Var(&f.plan.Limits.USD, "max-budget-usd", 0, "end a trial after so many `dollars` (default the task's, or 2)")
	flags.BoolVar(&f.plan.Resume, "resume", false, "go on with the newest run of the same command")
	flags.BoolVar(&f.asJSON, "json", false, "print the report as JSON")
	flags.StringVar(&f.junit, "junit", "", "also write the report to this `file`, as JUnit XML")
	flags.StringVar(&f.html, "html", "", "also write the report to this `file` as a page, with each trial's trace beside it")
	flags.Float64Var(&f.minPass, "min-pass", 0, "exit with 3 if a pass rate is below this `share`, such as 0.8")

	flags = cmd.PersistentFlags()
	flags.StringSliceVar(&f.only, "task", nil, "only the tasks whose names match this `pattern`, such as 'go-*'")
	flags.StringSliceVar(&f.lab.AllowNet, "allow-net", nil, "let trials reach the package registries or, as --allow-net=a.com,localhost:8080, these `hosts`")
	flags.Lookup("allow-net").NoOptDefVal = "registries"
	flags.StringArrayVar(&f.lab.AllowRead, "allow-read", nil, "let trials read this `path`, though it is in one that is hidden")
	flags.BoolVar(&f.lab.NoSandbox, "no-sandbox", false, "confine and hide nothing: only for a machine that you throw away")
	cmd.AddCommand(f.newCommand(), f.verifyCommand(), evalExportCommand())
	return cmd
}

func (f *evalFlags) validate(cmd *cobra.Command) error {
	p := f.plan
	const most = 1e9 // which also rules out infinity
	for name, value := range map[string]float64{
		"trials": float64(p.Trials), "parallel": float64(p.Parallel), "budget": p.Budget,
		"timeout": p.Limits.Timeout.Seconds(), "max-turns": float64(p.Limits.Steps), "max-budget-usd": p.Limits.USD,
	} {
		if valid := value > 0 && value < most; cmd.Flags().Changed(name) && !valid {
			return fmt.Errorf("--%s is %s: give an amount above zero", name, cmd.Flags().Lookup(name).Value)
		}
	}
	for _, file := range []string{f.junit, f.html} { // before any money is spent
		if info, err := os.Stat(filepath.Dir(file)); err != nil || !info.IsDir() {
			return fmt.Errorf("%s cannot be written: its folder does not exist", file)
		}
	}
	switch isShare := f.minPass >= 0 && f.minPass <= 1; {
	case !isShare:
		return fmt.Errorf("--min-pass is %g: give a share from 0 to 1", f.minPass)
	case p.Trials > 1000:
		return fmt.Errorf("--trials is %d: the most is 1000", p.Trials)
	}
	return f.settleVariants()
}

// load returns the tasks in dir that --task chooses. The others stay hidden too.
func (f *evalFlags) load(cmd *cobra.Command, lab *eval.Lab, dir string) ([]*eval.Task, error) {
	tasks, err := lab.Load(cmd.Context(), dir)
	if err != nil || len(f.only) == 0 {
		return tasks, err
	}
	chosen := map[*eval.Task]bool{}
	for _, pattern := range f.only {
		found := false
		for _, t := range tasks {
			if matches, _ := path.Match(pattern, t.Name); matches || pattern == t.Name { // a malformed pattern matches nothing
				chosen[t], found = true, true
			}
		}
		if !found {
			return nil, usageError{fmt.Errorf("--task %s matches no task. The first is named %s", pattern, tasks[0].Name)}
		}
	}
	return slices.DeleteFunc(tasks, func(t *eval.Task) bool { return !chosen[t] }), nil
}

func (f *evalFlags) run(cmd *cobra.Command, dir string) (err error) {
	if err := f.validate(cmd); err != nil {
		return usageError{err}
	}
	if f.lab.Hide = []string{f.junit, f.html}; f.html != "" { // an earlier run's have the answers
		f.lab.Hide = append(f.lab.Hide, eval.TraceFolder(f.html))
	}
	lab, err := eval.Open(cmd.Context(), f.lab)
	if err != nil {
		return err
	}
	defer lab.Close()
	if f.plan.Tasks, err = f.load(cmd, lab, dir); err != nil {
		return err
	}
	if f.plan.Suite = "built-in"; dir != "" {
		f.plan.Suite, _ = filepath.Abs(dir) // Load has done the same
	}
	bar := evalBar{w: cmd.ErrOrStderr(), plan: f.plan, live: term.IsTerminal(int(os.Stderr.Fd()))}
	f.plan.Progress = bar.show
	report, err := lab.Run(cmd.Context(), f.plan)
	if bar.erase(); report == nil {
		return err
	}
	if err = errors.Join(err, f.write(cmd, lab, report)); err != nil {
		return err
	}
	return f.conclude(cmd, report)
}

func (f *evalFlags) write(cmd *cobra.Command, lab *eval.Lab, report *eval.Report) error {
	text := []byte(report.Table())
	if f.asJSON {
		text = jsonx.Line(report)
	}
	_, err := cmd.OutOrStdout().Write(text)
	if f.junit != "" {
		err = errors.Join(err, os.WriteFile(f.junit, report.JUnit(), 0o600))
	}
	if f.html != "" {
		err = errors.Join(err, lab.WriteHTML(report, f.html))
	}
	return err
}

// conclude says what is left to do, and chooses the exit status.
func (f *evalFlags) conclude(cmd *cobra.Command, report *eval.Report) error {
	cmd.PrintErrln(clip.Inert("Each trial's session, changes and check output are in " + report.Folder))
	if report.Broken+report.Unfinished > 0 {
		cmd.PrintErrln("To make the trials that were not scored, repeat the command with --resume.")
		if report.Charged >= f.plan.Budget {
			cmd.PrintErrf("Raise --budget too: $%.2f of $%g are spent.\n", report.Charged, f.plan.Budget)
		}
		return cmp.Or(cmd.Context().Err(), error(exitStatus(1)))
	}
	if report.Total == 0 {
		return errors.New("every task was skipped: install what they need")
	}
	for _, s := range report.Variants {
		const rounding = 1e-9
		if s.PassRate != nil && s.PassRate.Value < f.minPass-rounding {
			cmd.PrintErrln(clip.Inert(fmt.Sprintf("The pass rate of %s is below --min-pass %g.", s.Name, f.minPass)))
			return exitStatus(3)
		}
	}
	return nil
}

// evalBar shows a line for each trial that ends and, on a terminal, a bar below them.
type evalBar struct {
	w    io.Writer
	plan eval.Plan
	live bool
}

func (b evalBar) show(t *eval.Trial, p eval.Progress) {
	if b.erase(); t == nil {
		fmt.Fprintf(b.w, "Trials to make: %d of %d, up to %d at once, within $%g.\n", p.Total-p.Done, p.Total, b.plan.Parallel, b.plan.Budget)
	} else {
		line := fmt.Sprintf("[%d/%d] %s %s (%.1f s): %s", p.Done, p.Total, t.Status, b.plan.Name(t), t.Seconds, clip.Line(t.Why, 160))
		fmt.Fprintln(b.w, clip.Inert(strings.TrimSuffix(line, ": ")))
	}
	if width := 20; b.live && p.Total > 0 {
		full := width * p.Done / p.Total
		fmt.Fprintf(b.w, "%s%s %d/%d, %d solved, $%.2f", strings.Repeat("█", full), strings.Repeat("░", width-full), p.Done, p.Total, p.Solved, p.Spent)
	}
}

func (b evalBar) erase() {
	if b.live {
		fmt.Fprint(b.w, "\r\x1b[K")
	}
}
