package job

import (
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rein/internal/proptest"
)

func TestRepoStaysAnAddress(t *testing.T) {
	for repo, want := range map[string]string{
		"https://git.test/a/b.git":           "",
		"ssh://git@git.test:2222/a":          "",
		"git@git.test:a/b.git":               "",
		"git://git.test/a":                   "",
		"../a:b":                             "", // a path, which is uploaded
		`C:\work`:                            "",
		"https://me:hunter2@git.test/a":      "holds a login",
		"https://hunter2@git.test/a":         "holds a login",
		"ssh://me:hunter2@git.test/a":        "holds a login",
		"https://git.test/a?token=hunter2":   "holds a login",
		"me:hunter2@git.test:a":              "not a URL",
		"https://me:hunter2/x@git.test/a":    "not a URL",
		"ext::sh -c id":                      "not a URL",
		"fd::3":                              "not a URL",
		"file:///etc":                        "not a URL",
		"helper://git.test/a":                "not a URL",
		"-oProxyCommand=id:a":                "not a URL",
		"ssh://-oProxyCommand=id/a":          "not a URL",
		"git.test:--upload-pack=id":          "not a URL",
		"https://git.test/a\nhost=elsewhere": "not a URL",
	} {
		err := Spec{Repo: repo, Prompt: "p"}.Check()
		if got := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %v, want %q", repo, err, want)
		}
	}
}

func FuzzRepo(f *testing.F) {
	f.Add("https://me:pw@git.test/a")
	f.Add("git@git.test:a")
	f.Fuzz(func(t *testing.T, repo string) {
		if !IsURL(repo) || checkURL(repo) != nil {
			return
		}
		if u, err := url.Parse(repo); repo[0] == '-' || err == nil && strings.Contains(u.User.String(), ":") {
			t.Errorf("%q was let through", repo)
		}
	})
}

func TestRefsAreThoseThatGitTakes(t *testing.T) {
	for _, name := range strings.Split("main|a/b|v1.2|中文|a@b|-f|+a|a:b|a..b|a b|a.lock|a/.b|a//b|/a|a/|a.|@|a@{1}|a^|a~1|a*|a\\b|a\x7f|", "|") {
		valid := exec.CommandContext(t.Context(), "git", "check-ref-format", "refs/heads/"+name).Run() == nil
		if want := valid && name != "@" && !strings.HasPrefix(name, "-") && !strings.HasPrefix(name, "+"); isRef(name) != want {
			t.Errorf("isRef(%q) is %v", name, !want)
		}
	}
}

const plan = `
max_budget_usd: 8
concurrency: 4
defaults: {repo: "https://git.test/a", timeout: 90s, allow_net: [registries], unattended: true}
jobs:
  - {name: a, prompt: A, commit: 0012345, allow_net: [git.test]}
  - {prompt: B, after: [A, a], max_budget_usd: 1, unattended: false}
`

func TestBatchTakesItsDefaults(t *testing.T) {
	b, err := ParseBatch(plan)
	if err != nil || b.Settle() != nil {
		t.Fatal(err, b.Settle())
	}
	p, _ := b.Plan()
	a, second := b.Jobs[0], b.Jobs[1]
	got := fmt.Sprintln(a.Commit, a.Timeout == 90*time.Second, a.AllowNet, a.MaxBudgetUSD, *a.Unattended, second.Name, second.MaxBudgetUSD, *second.Unattended, p.Jobs[1].After)
	if want := "0012345 true [registries git.test] 4 true 2 1 false [0]\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFaultyBatchesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                    "has 0 jobs",
		plan + "version: 2":   "format 2",
		plan + "budget: 2":    "budget",
		plan + "---\njobs: 1": "one YAML document",
		strings.Replace(plan, "max_budget_usd: 8", "", 1):                     "needs a budget",
		strings.Replace(plan, "max_budget_usd: 8", "max_budget_usd: .nan", 1): "needs a budget",
		plan + "  - {name: A, prompt: C}":                                     "two jobs are named",
		plan + "  - {name: x.y, prompt: C}":                                   "cannot be a name",
		plan + "  - {name: c}":                                                "job 3: there is no prompt",
		plan + "  - {prompt: C, after: [z]}":                                  `after "z"`,
		plan + "  - {name: c, prompt: C, after: [c]}":                         "circle: c",
		plan + "  - {prompt: C, timeout: 5ms}":                                "a time must be",
		plan + "  - {prompt: C, push: --mirror}":                              "branch",
		plan + "  - {prompt: C, commit: --upload-pack=id}":                    "not a branch",
		plan + "  - {prompt: C, seed: x}":                                     "seed",
		plan + strings.Repeat("  - {prompt: C}\n", MaxJobs):                   "from 1 to 2000",
	} {
		b, err := ParseBatch(text)
		if err == nil {
			err = b.Settle()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzBatch(f *testing.F) {
	f.Add(plan)
	f.Fuzz(func(t *testing.T, text string) {
		if b, err := ParseBatch(text); err == nil && b.Settle() == nil {
			for _, m := range b.Jobs {
				if m.Check() != nil || CheckName(m.Name) != nil {
					t.Errorf("%+v was let through", m)
				}
			}
		}
	})
}

func TestDispatcherKeepsOrderCapAndBudget(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		p := Plan{Concurrency: rapid.IntRange(1, 5).Draw(t, "cap"), BudgetUSD: rapid.Float64Range(0.1, 30).Draw(t, "budget")}
		for i := range rapid.IntRange(1, 20).Draw(t, "jobs") {
			e := Entry{Ticket: Ticket{BudgetUSD: rapid.Float64Range(0.1, 5).Draw(t, "own")}}
			if i > 0 {
				e.After = rapid.SliceOfNDistinct(rapid.IntRange(0, i-1), 0, min(i, 2), rapid.ID).Draw(t, "after")
			}
			p.Jobs = append(p.Jobs, e)
		}
		d, ended, committed := NewDispatcher(p), map[int]State{}, 0.0
		var running []int
		granted := map[int]float64{}
		for {
			for i, ticket, ok := d.Next(); ok; i, ticket, ok = d.Next() {
				running, committed = append(running, i), committed+ticket.BudgetUSD
				if granted[i] > 0 || len(running) > p.Concurrency || committed > p.BudgetUSD+1e-6 || ticket.BudgetUSD <= 0 {
					t.Fatalf("job %d got $%g, with %v running and $%g committed", i, ticket.BudgetUSD, running, committed)
				}
				granted[i] = ticket.BudgetUSD
				for n, before := range p.Jobs[i].After {
					if ended[before] != Succeeded || ticket.After[n] != fmt.Sprint(before) {
						t.Fatalf("job %d started before %d", i, before)
					}
				}
			}
			if len(running) == 0 {
				break
			}
			n := rapid.IntRange(0, len(running)-1).Draw(t, "ends")
			i := running[n]
			r := Result{State: rapid.SampledFrom([]State{Succeeded, Succeeded, Failed}).Draw(t, "state"), Checkpoint: fmt.Sprint(i)}
			if r.Unsettled = rapid.Bool().Draw(t, "unsettled"); !r.Unsettled {
				r.USD = granted[i] * rapid.Float64Range(0, 1).Draw(t, "share")
				committed -= granted[i] - r.USD
			}
			running, ended[i] = append(running[:n], running[n+1:]...), r.State
			d.End(i, r)
		}
		for i, r := range d.Outcome(false).Jobs {
			blocked := false
			for _, before := range p.Jobs[i].After {
				blocked = blocked || ended[before] != Succeeded
			}
			if (r.State == Skipped) != (ended[i] == "") || r.State == Skipped && !blocked && committed < p.BudgetUSD-1e-6 {
				t.Fatalf("job %d is %+v, with $%g spent", i, r, committed)
			}
		}
	})
}
