package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rein/internal/fleet"
	"rein/internal/fleet/job"
	"rein/internal/textfile"
)

// submission is the flags of submit.
type submission struct {
	when                fleet.When
	spec                job.Spec
	batch, repos, suite string
	trials, concurrency int
	unattended, wait    bool
}

// builtin stands for the suite that rein comes with.
const builtin = "builtin"

func submitCommand(f *site) *cobra.Command {
	var s submission
	cmd := &cobra.Command{
		Use:   "submit [flags] [PROMPT]",
		Short: "Hand over a job or a batch, and print its id",
		Long:  "Hand over a job or a batch, and print its id. A PROMPT of - is read from standard input.",
		Example: `  rein-fleet submit --repo git@example.com:acme/api.git --push 'rein/{id}' "fix the flaky test"
  rein-fleet submit --repos repos.txt --max-budget-usd 200 "move to Go 1.26"
  rein-fleet submit --batch plan.yaml
  rein-fleet submit --eval tasks --trials 3 --max-budget-usd 20 --wait
  rein-fleet submit --repo https://example.com/acme/api.git --id nightly --cron "0 3 * * *" "update the dependencies"`,
		PreRunE: s.read,
		RunE: f.withClient(func(cmd *cobra.Command, c *fleet.Client, _ []string) error {
			if err := s.submit(cmd, c); err != nil {
				return err
			}
			if fmt.Fprintln(cmd.OutOrStdout(), s.when.ID); !s.wait {
				return nil
			}
			return show(cmd, c, s.when.ID, view{wait: true})
		}),
	}
	s.addFlags(cmd.Flags())
	return cmd
}

func (s *submission) addFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&s.spec.Repo, "repo", "", "a git `URL`, or the path of a checkout to upload")
	flags.StringVar(&s.spec.Commit, "commit", "", "the branch, tag or hash to start from (default: the repository's HEAD)")
	flags.StringVar(&s.spec.Push, "push", "", "push the work to this `branch`, in which {id} stands for the job's id")
	flags.StringVar(&s.when.ID, "id", "", "a name for it (default: a random one)")
	flags.BoolVar(&s.wait, "wait", false, "wait for the end, and exit with 1 unless it succeeds")
	flags.StringVar(&s.when.Cron, "cron", "", "run it again and again, on this `schedule` in UTC")
	flags.StringVar(&s.repos, "repos", "", "a batch: the same job for each repository in this `file`")
	flags.StringVar(&s.batch, "batch", "", "a batch: the jobs in this YAML or JSON `file`")
	flags.StringVar(&s.suite, "eval", "", "a batch: the eval tasks in this `folder`, or "+builtin)
	flags.IntVar(&s.trials, "trials", 1, "how often to try each eval task")
	flags.IntVar(&s.concurrency, "concurrency", 0, fmt.Sprintf("how many of a batch's jobs run at once (default %d)", job.DefaultConcurrency))
	flags.Float64Var(&s.spec.MaxBudgetUSD, "max-budget-usd", 0, "the most to spend on the job (default 10), or on the whole batch")
	flags.IntVar(&s.spec.MaxTurns, "max-turns", 0, "the most steps for a job (default: the worker's)")
	flags.DurationVar(&s.spec.Timeout, "timeout", 0, "the most time for a job to run, waits aside (default 2h)")
	flags.DurationVar(&s.spec.Wait, "answer-within", 0, "how long a question waits before it counts as refused (default 72h)")
	flags.DurationVar(&s.spec.LostAfter, "lost-after", 0, "how long a worker may be silent before another takes over (default 30s)")
	flags.BoolVar(&s.unattended, "unattended", false, "refuse whatever would need approval, and never wait")
	flags.StringVar(&s.spec.Model, "model", "", "the model, as the workers' rein names it")
	flags.StringVar(&s.spec.Effort, "effort", "", "how hard the model thinks")
	flags.StringVar(&s.spec.Verify, "verify", "", "a `command` that must pass before a job may end")
	flags.StringVar(&s.spec.Goal, "goal", "", "what a second model must find true before a job may end")
	flags.StringSliceVar(&s.spec.AllowNet, "allow-net", nil, "`hosts` that commands may reach, or registries")
	flags.StringArrayVar(&s.spec.AllowedTools, "allowed-tools", nil, "permission `rules` for what runs unasked")
	flags.StringArrayVar(&s.spec.DisallowedTools, "disallowed-tools", nil, "permission `rules` for what never runs")
}

// read takes the prompt, and checks what can be checked without a server.
func (s *submission) read(cmd *cobra.Command, args []string) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) { // an unset variable would silently mean the default
		if f.Value.String() == f.DefValue && f.Value.Type() != "bool" && f.Name != "trials" {
			err = usageError{fmt.Errorf("--%s cannot be %q", f.Name, f.DefValue)}
		}
	})
	if s.spec.Prompt = strings.Join(args, " "); err == nil && s.spec.Prompt == "-" {
		s.spec.Prompt, err = textfile.Decode(io.LimitReader(cmd.InOrStdin(), 4<<20)) // more than a job takes
	}
	if cmd.Flags().Changed("unattended") {
		s.spec.Unattended = &s.unattended
	}
	s.when.ID = cmp.Or(s.when.ID, strings.ToLower(rand.Text()[:10]))
	switch kinds := s.batch + s.repos + s.suite; {
	case err != nil:
		return err
	case kinds != cmp.Or(s.batch, s.repos, s.suite) || s.spec.Repo != "" && s.repos+s.suite != "":
		err = errors.New("give one of --repo, --repos, --batch and --eval")
	case s.wait && s.when.Cron != "":
		err = errors.New("a schedule never ends: leave out --wait or --cron")
	case s.trials < 1 || s.trials > 1 && s.suite == "":
		err = errors.New("--trials is for --eval, and must be 1 or more")
	case s.suite != "" && s.spec.Prompt+s.spec.Commit+s.spec.Push != "":
		err = errors.New("an eval's tasks have their own prompts and files: leave out the prompt, --commit and --push")
	case kinds == "" && s.concurrency != 0:
		err = errors.New("--concurrency is for a batch: give --repos, --batch or --eval")
	case kinds == "":
		err = s.spec.Check()
	}
	if err = cmp.Or(err, job.CheckName(s.when.ID)); err != nil {
		return usageError{err}
	}
	return nil
}

func (s *submission) submit(cmd *cobra.Command, c *fleet.Client) (err error) {
	var b job.Batch
	budget, each := s.spec.MaxBudgetUSD, s.spec
	each.MaxBudgetUSD = 0
	switch {
	case s.batch != "":
		b, err = readBatch(s.batch)
	case s.repos != "":
		b, err = readRepos(s.repos)
	case s.suite != "":
		var scratch string
		if scratch, err = os.MkdirTemp("", "rein-fleet-"); err == nil {
			defer os.RemoveAll(scratch)
			b, err = s.readSuite(cmd.Context(), c.Store, scratch)
		}
	default:
		return c.SubmitJob(cmd.Context(), s.when, s.spec)
	}
	if err != nil {
		return err
	}
	b.Defaults, b.MaxBudgetUSD, b.Concurrency = each.Or(b.Defaults), cmp.Or(budget, b.MaxBudgetUSD), cmp.Or(s.concurrency, b.Concurrency)
	return c.SubmitBatch(cmd.Context(), s.when, b)
}

func readBatch(file string) (b job.Batch, err error) {
	text, err := textfile.Read(file)
	if err != nil {
		return b, err
	}
	if b, err = job.ParseBatch(text); err != nil {
		return b, fmt.Errorf("%s: %w", file, err)
	}
	b.Defaults.Repo = repoIn(file, b.Defaults.Repo)
	for i := range b.Jobs {
		b.Jobs[i].Repo = repoIn(file, b.Jobs[i].Repo)
	}
	return b, nil
}

// repoIn reads a path from the folder of the file that has it.
func repoIn(file, repo string) string {
	if repo == "" || job.IsURL(repo) || filepath.IsAbs(repo) {
		return repo
	}
	return filepath.Join(filepath.Dir(file), repo)
}

// readRepos takes a repository from each line that is neither blank nor a comment.
func readRepos(file string) (b job.Batch, err error) {
	text, err := textfile.Read(file)
	taken, seen := names{}, map[string]bool{}
	for line := range strings.Lines(text) {
		if repo := strings.TrimSpace(line); repo != "" && repo[0] != '#' && !seen[repo] {
			if len(b.Jobs) == job.MaxJobs {
				return b, fmt.Errorf("%s has more repositories than the %d that a batch can have: split it", file, job.MaxJobs)
			}
			name := path.Base(strings.ReplaceAll(filepath.ToSlash(repo), ":", "/"))
			b.Jobs, seen[repo] = append(b.Jobs, job.Member{Name: taken.add(strings.TrimSuffix(name, ".git")), Spec: job.Spec{Repo: repoIn(file, repo)}}), true
		}
	}
	return b, err
}

// names holds those of a batch's jobs, in lower case.
type names map[string]bool

// add returns a new name that is as close to text as a name can be.
func (n names) add(text string) string {
	stem := strings.Trim(strings.Map(func(r rune) rune {
		if job.CheckName("a"+string(r)) != nil {
			return '-'
		}
		return r
	}, text), "-")
	stem = cmp.Or(stem[:min(len(stem), 56)], "job")
	name := stem
	for i := 2; n[strings.ToLower(name)] || job.CheckName(name) != nil; i++ {
		name = fmt.Sprint(stem, "-", i)
	}
	n[strings.ToLower(name)] = true
	return name
}
