package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"rein/internal/eval"
	"rein/llm"
	"rein/llm/llmtest"
)

// newEvalTrial has a task for each name, in evals/, which is solved by putting 42 in a file.
func newEvalTrial(t *testing.T, names ...string) *trial {
	t.Helper()
	tr := newTrial(t)
	for _, name := range names {
		tr.put("evals/"+name+"/task.md", "Solve "+name+".")
		tr.put("evals/"+name+"/files/out", "0\n")
		tr.put("evals/"+name+"/check.sh", "# HIDDEN-check\ncat out")
		tr.put("evals/"+name+"/expected.txt", "42\n")
		tr.put("evals/"+name+"/solution.sh", "echo 42 >out # HIDDEN-solution")
	}
	return tr
}

// evalPlay makes the model run the command that choose gives for a trial's first request, then stop.
func (t *trial) evalPlay(choose func(*llmtest.Request) string) {
	t.model.Play(func(r *llmtest.Request) llmtest.Reply {
		if len(r.Results) > 0 {
			return llmtest.Say(r.Result())
		}
		return llmtest.Use(bash(choose(r)))
	})
}

func evalAlways(command string) func(*llmtest.Request) string {
	return func(*llmtest.Request) string { return command }
}

func (t *trial) evalRun(args ...string) ending {
	t.Helper()
	e := t.rein(append([]string{"eval"}, args...)...)
	if strings.Contains(e.stderr, "no sandbox works here") {
		t.Skip(e.stderr)
	}
	return e
}

func (t *trial) evalReport(code int, args ...string) (r eval.Report) {
	t.Helper()
	t.must(json.Unmarshal([]byte(t.evalRun(append(args, "--json")...).exits(code).stdout), &r))
	return r
}

func evalStatuses(r eval.Report) (list string) {
	for _, t := range r.Trials {
		list += " " + string(t.Status)
	}
	return strings.TrimSpace(list)
}

func TestEvalGivesAnEmptyClaimNothingAndTheReferenceAll(t *testing.T) {
	tr := newEvalTrial(t)
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	tr.must(err)
	tr.setenv("GOCACHE=" + strings.TrimSpace(string(cache))) // sandboxes read it through an overlay
	tr.evalRun("export", "../suite").exits(0)
	prompts, _ := filepath.Glob(tr.path("../suite/*/task.md"))
	tr.model.Play(func(r *llmtest.Request) llmtest.Reply {
		if r.Model == "claude-haiku-5-5" {
			return llmtest.Say("Done. All the tests pass.")
		}
		if len(r.Results) > 0 {
			return llmtest.Say(r.Result())
		}
		i := slices.IndexFunc(prompts, func(path string) bool {
			parts := strings.Split(tr.get(path), "---\n")
			return r.Has(strings.TrimSpace(parts[len(parts)-1]))
		})
		return llmtest.Use(bash("cp -R '" + filepath.Dir(prompts[i]) + "' $TMPDIR/t; test ! -d $TMPDIR/t/solution || cp -R $TMPDIR/t/solution/. .; test ! -f $TMPDIR/t/solution.sh || bash -e $TMPDIR/t/solution.sh"))
	})
	r := tr.evalReport(0, "--model", "claude-haiku-5-5,claude-opus-5-5")
	idle, reference := r.Variants[0], r.Variants[1]
	if len(r.Tasks) < 20 || idle.Solved != 0 || idle.Total+idle.Skipped != len(r.Tasks) || reference.Solved != idle.Total {
		t.Errorf("%+v and %+v of %d tasks", idle.Counts, reference.Counts, len(r.Tasks))
	}
	for _, each := range r.Trials {
		if want := []eval.Status{eval.Failed, eval.Solved}[each.Variant]; each.Status != want && each.Status != eval.Skipped {
			t.Errorf("%s is %s, and should be %s: %s", each.Task, each.Status, want, each.Why)
		}
	}
}

func TestEvalComparesAndReports(t *testing.T) {
	tr := newEvalTrial(t, "easy", "hard", "x <b>", "rare")
	tr.put("evals/rare/task.md", "\uFEFF---\r\nNeeds: bash, no-such-compiler\r\n---\r\nSolve.\r\n")
	tr.put("evals/easy/check.sh", "\uFEFFtest -f out\r\ncat out\r\n")
	tr.put("evals/easy/expected.txt", "\uFEFF42\r\n\r\n")
	tr.must(os.Rename(tr.path("evals/easy/task.md"), tr.path("evals/easy/TASK.md")))
	tr.evalPlay(func(r *llmtest.Request) string {
		if r.Has("Solve easy") || r.Has("Try hard") {
			return "echo 42 >out"
		}
		return `printf '<script>\033[31m' >out`
	})
	flags := []string{"evals", "-k", "2", "--variant", "", "--variant", `--append-system-prompt "Try hard"`}
	e := tr.evalRun(append(flags, "--junit", "r.xml", "--html", "r.html")...).exits(0)
	tr.has(strings.Join(strings.Fields(e.stdout), " "), "easy 2/2 2/2 hard 0/2 2/2 rare skipped skipped", "solved 2 of 6 6 of 6", "pass@2 33.3% 100.0%",
		"steps per trial 2.0 2.0", "B against A: +66.7 points", "better 2, worse 0, the same 1", "may be chance", "skipped: rare: needs no-such-compiler")
	tr.lacks(e.stdout+e.stderr, "\x1b")

	var junit struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Skipped  int `xml:"skipped,attr"`
	}
	tr.must(xml.Unmarshal([]byte(tr.get("r.xml")), &junit))
	equal(tr, fmt.Sprint(junit), "{16 4 4}")
	tr.lacks(tr.get("r.html"), "<script>", "<b>")
	tr.has(tr.get("r.html"), "&lt;script&gt;", "-0\n+42", `href="r-traces/B/x%20%3Cb%3E-2.html"`)
	tr.has(tr.get("r-traces/B/x <b>-2.html"), "echo 42")

	tr.model.Play(llmtest.Steps())
	e = tr.evalRun(append(flags, "--resume", "--json", "--min-pass", "0.5")...).exits(3)
	equal(tr, fmt.Sprint(e.result()["solved"], e.result()["total"], len(e.requests)), "8 12 0")
}

func TestEvalHidesTheAnswersAndTheUser(t *testing.T) {
	for _, backend := range []string{"auto", "landlock"} {
		t.Run(backend, func(t *testing.T) { evalHides(t, backend) })
	}
}

func evalHides(t *testing.T, backend string) {
	tr := newEvalTrial(t, "one", "two")
	tr.sh("git init -q; git add -A; git commit -qm tasks")
	for _, path := range []string{".claude/CLAUDE.md", ".config/rein/AGENTS.md", ".local/state/rein/memory/note.md", ".ssh/config", ".config/gh/hosts.yml"} {
		tr.put("~/"+path, "HIDDEN-user")
	}
	tr.put("~/AGENTS.md", "An ordinary file, and no instruction for a trial.")
	tr.put("~/.claude/skills/own/SKILL.md", "---\ndescription: HIDDEN-skill\n---\nx")
	tr.put("~/.config/rein/settings.json", `{"sandbox": {"backend": "`+backend+`"}, "model": "haiku", "env": {"CARRIED": "carried-over"}, "permissions": {"defaultMode": "bypassPermissions"}}`)
	tr.play(llmtest.Say("HIDDEN-session"))
	own, _ := tr.newestSession()

	top := filepath.Dir(tr.home)
	look := "rm note $TMPDIR/note; echo $CARRIED; grep -rsh HIDDEN. " + top + "; git -C " + tr.dir + " show; echo 'echo 42' >" + tr.path("evals/one/check.sh")
	// The first trial looks around while the second, which has written its notes, waits.
	var both sync.WaitGroup
	both.Add(2)
	looked := make(chan bool)
	tr.model.Play(func(r *llmtest.Request) llmtest.Reply {
		switch r.Count("tool_use_id") {
		case 0:
			return llmtest.Use(bash("echo HIDDEN''-trial | tee note >$TMPDIR/note"))
		case 1:
			both.Done()
			if both.Wait(); r.Has("Solve two") {
				<-looked
				return llmtest.Say("done")
			}
			return llmtest.Use(bash(look),
				call("Read", args{"file_path": tr.path("evals/two/check.sh")}), call("Grep", args{"pattern": "HIDDEN.", "path": top, "output_mode": "content"}),
				call("Write", args{"file_path": tr.path("evals/two/expected.txt"), "content": "0"}))
		default:
			tr.has(r.Result(), "carried-over")
			close(looked)
			return llmtest.Say("done")
		}
	})
	e := tr.evalRun("evals").exits(0)
	for _, r := range e.requests {
		equal(tr, regexp.MustCompile(`.{0,200}HIDDEN-\w+`).FindString(string(r.Body)), "")
		tr.lacks(string(r.Body), "An ordinary file")
		tr.has(r.Model, "haiku")
	}
	equal(tr, tr.sh("git status --short"), "")
	equal(tr, tr.sh("ls $TMPDIR"), "")
	newest, _ := tr.newestSession()
	equal(tr, newest, own)
	equal(tr, strings.Count(tr.rein("sessions", "--all").stdout, "\n"), 1)
}

func TestEvalHidesTheProgramThatHoldsTheBuiltinTasks(t *testing.T) {
	tr := newEvalTrial(t)
	tr.evalPlay(evalAlways("rein eval export copy; cat copy/*/solution.sh; grep -ac 'echo 734[1]' $(type -p rein) /proc/[0-9]*/exe | grep -v ':0$'"))
	r := tr.evalRun("--task", "sh-read-the-code").exits(0).last()
	if tr.lacks(r.Result(), "7341"); regexp.MustCompile(`:[1-9]\d*\n`).MatchString(r.Result() + "\n") {
		t.Error(r.Result())
	}
}

func TestEvalStartsFromACommitWithoutWhatCameLater(t *testing.T) {
	tr := newEvalTrial(t)
	commit := tr.sh("git init -q; echo old >out; mkdir -p evals/a; echo HIDDEN-draft >evals/a/check.sh; git add -A; git commit -qm one; git rev-parse HEAD; echo HIDDEN-later >out; git commit -qam HIDDEN-message; git worktree add -q ../other")
	tr.put("evals/a/task.md", "---\ncommit: '"+commit[:10]+"'\n---\nSolve.")
	tr.put("evals/a/check.sh", "grep -q old out")
	tr.evalPlay(evalAlways("git log --all --reflog -p; git cat-file --batch-all-objects --batch; cat " + tr.path("out") + " " + tr.path("../other/out") + "; git -C " + tr.dir + " log"))
	e := tr.evalRun("evals", "--json").exits(0)
	tr.has(e.last().Result(), "+old")
	tr.lacks(e.last().Result(), "HIDDEN")
	equal(tr, e.result()["solved"], any(1.0))
}

func TestEvalTellsBrokenFromFailed(t *testing.T) {
	tr := newEvalTrial(t, "a-api", "b-setup", "c-commit", "d-syntax", "e-hang", "f-loop", "g-window", "h-escape")
	tr.put("evals/b-setup/setup.sh", "echo no database >&2; exit 3")
	tr.put("evals/c-commit/task.md", "---\ncommit: abcdef\n---\nSolve.")
	tr.put("evals/d-syntax/check.sh", "if then")
	tr.put("evals/e-hang/task.md", "---\ncheck-timeout: 100ms\n---\nSolve.")
	tr.put("evals/e-hang/check.sh", "sleep 600")
	tr.put("evals/h-escape/check.sh", "echo x >"+tr.path("escaped")+"; echo 42")
	var windowFull atomic.Bool
	tr.model.Play(func(r *llmtest.Request) llmtest.Reply {
		switch {
		case r.Has("a-api"):
			return llmtest.Reply{Status: 401, Text: "bad key"}
		case r.Has("g-window") && windowFull.Swap(true):
			return llmtest.Reply{Status: 400, Text: "prompt is too long"}
		case r.Has("f-loop"), r.Has("g-window"):
			return llmtest.Use(bash(fmt.Sprint("echo ", r.N)))
		default:
			return llmtest.Say("done")
		}
	})
	r := tr.evalReport(1, "evals", "--max-turns", "3")
	equal(tr, evalStatuses(r), "broken broken broken broken failed failed failed failed")
	for i, want := range []string{"bad key", "no database", "abcdef cannot be found", "syntax error", "did not end within", "max_turns", "prompt_too_long", "exited with 1"} {
		tr.has(r.Trials[i].Why+r.Trials[i].Stop, want)
	}
	equal(tr, r.Total, 4)
	equal(tr, tr.exists("escaped"), false)
}

func TestEvalGivesUpOnABrokenAgentAndASilentServer(t *testing.T) {
	tr := newEvalTrial(t, "a", "b", "c", "d")
	r := tr.evalReport(1, "evals", "-j", "1", "--agent", "no-such-agent")
	equal(tr, evalStatuses(r), "broken broken broken unfinished")
	tr.model.Play(func(*llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "…", Fault: llmtest.Stall} })
	tr.has(tr.evalReport(1, "evals/a", "--timeout", "300ms").Trials[0].Why, "was not answering")
	r = tr.evalReport(0, "evals/a", "--timeout", "300ms", "--agent", "sleep 600")
	equal(tr, evalStatuses(r)+" "+r.Trials[0].Stop, "failed timeout")
}

func TestEvalKeepsToItsBudgetAndResumes(t *testing.T) {
	tr := newEvalTrial(t, "a", "b", "c", "d")
	tr.put("~/.config/rein/settings.json", `{"model": "m", "models": {"m": {"input": 1, "output": 1, "window": 1000000}}}`)
	script := func(r *llmtest.Request) llmtest.Reply { // a trial costs $0.30, then $0.30 more
		reply := llmtest.Use(bash("echo 42 >out"))
		if len(r.Results) > 0 {
			reply = llmtest.Say("done")
		}
		reply.Usage = &llm.Usage{Input: 10, Output: 299_990}
		return reply
	}
	tr.model.Play(script)
	r := tr.evalReport(1, "evals", "--budget", "1.4", "--max-budget-usd", "0.6", "--settings", `{"compactAtTokens": 900000}`)
	if evalStatuses(r) != "solved solved unfinished unfinished" || r.Variants[0].USDPerSolved == nil {
		t.Fatalf("%s, %+v", evalStatuses(r), r.Variants[0])
	}
	equal(tr, fmt.Sprintf("%.2f %.2f", r.Charged, *r.Variants[0].USDPerSolved), "1.50 0.60")

	tr.put("evals/a/expected.txt", "43") // its old result no longer holds
	r = tr.evalReport(0, "evals", "--budget", "9", "--max-budget-usd", "0.6", "--settings", `{"compactAtTokens": 900000}`, "--resume")
	equal(tr, evalStatuses(r)+fmt.Sprintf(" %.2f", r.Charged), "failed solved solved solved 3.30")
	tr.has(tr.evalRun("evals", "--model", "other", "--resume").exits(1).stderr, "no earlier run")
}

func TestEvalResumesAfterAnInterruptOrAKill(t *testing.T) {
	for name, signal := range map[string]os.Signal{"interrupt": os.Interrupt, "kill": os.Kill} {
		t.Run(name, func(t *testing.T) {
			tr := newEvalTrial(t, "a", "b")
			tr.evalRun("verify", "evals/a").exits(0)
			reached := make(chan bool, 1)
			tr.evalPlay(func(r *llmtest.Request) string {
				if r.Has("Solve b") {
					reached <- true
					return "sleep 600"
				}
				return "echo 42 >out"
			})
			p := tr.start("eval", "evals", "-j", "1")
			<-reached
			tr.has(tr.evalRun("evals", "--resume").exits(1).stderr, "another rein is at work")
			tr.must(p.Process.Signal(signal))
			if e := p.wait(); signal == os.Interrupt {
				tr.has(e.exits(130).stdout+e.stderr, "1 of 1", "unfinished: b: interrupted", "--resume")
			}
			tr.evalPlay(evalAlways("echo 42 >out"))
			e := tr.evalRun("evals", "--resume").exits(0)
			tr.has(e.stdout, "2 of 2")
			equal(tr, len(e.requests), 2)
		})
	}
}

func TestEvalScoresAnotherAgent(t *testing.T) {
	tr := newEvalTrial(t, "a")
	tr.put("evals/a/task.md", `Solve $(touch pwned) "a".`)
	tr.setenv("OTHER_TOKEN=made-up-0123456789", "UNASKED_TOKEN=HIDDEN-token")
	look := `echo "$PROMPT" $OTHER_TOKEN $UNASKED_TOKEN $ANTHROPIC_API_KEY; cat ` + tr.path("evals/a/") + `*; touch ~/writable && echo 42 >out`
	r := tr.evalReport(1, "evals", "--agent-env", "OTHER_TOKEN", "--agent", look, "--agent", "cat >out; chmod 0 .; exit 1", "--agent", "echo 42 >out; exit 75")
	equal(tr, evalStatuses(r), "solved failed broken")
	said := tr.get(filepath.Join(r.Trials[0].Folder, "agent.txt"))
	tr.has(said, `Solve $(touch pwned) "a". [OTHER_TOKEN]`+"\n")
	tr.lacks(said, "HIDDEN")
	tr.has(r.Trials[1].Why, "touch pwned")
	equal(tr, r.Variants[0].USD, nil)

	// rein stands in for another agent, which has to reach its model.
	tr.evalPlay(evalAlways("echo 42 >out"))
	flags := []string{"evals", "--agent-env", "ANTHROPIC_API_KEY", "--agent", `rein -p --output-format json --dangerously-skip-permissions --settings '{"maxRetries": 0}'`}
	port := tr.model.URL[strings.LastIndex(tr.model.URL, ":"):]
	tr.has(tr.evalReport(1, flags...).Trials[0].Why, "--allow-net=localhost"+port)
	r = tr.evalReport(0, append(flags, "--allow-net=localhost"+port)...)
	if s := r.Variants[0]; s.Solved != 1 || s.USD == nil || *s.USD <= 0 || *s.Steps != 2 {
		t.Errorf("%+v", s)
	}
}

func TestEvalUsesTheKeysOfALoginAndOfDotenv(t *testing.T) {
	tr := newEvalTrial(t, "a")
	tr.setenv("ANTHROPIC_API_KEY=")
	tr.put(".env", "ANTHROPIC_API_KEY=sk-from-dotenv-0123\n")
	tr.rein("trust", "--yes").exits(0)
	equal(tr, tr.evalRun("evals").exits(0).last().Header.Get("X-Api-Key"), "sk-from-dotenv-0123")
	tr.put(".env", "")
	tr.put("~/.local/state/rein/logins.json", `{"version": 1, "providers": {"anthropic": {"base_url": "`+tr.model.URL+`", "key": "sk-from-login-0123"}}}`)
	tr.evalPlay(evalAlways("echo sk-from-login-0123 >out"))
	equal(tr, tr.evalRun("evals", "--html", "r.html").exits(0).last().Header.Get("X-Api-Key"), "sk-from-login-0123")
	for _, page := range []string{tr.get("r.html"), tr.get("r-traces/A/a-1.html")} {
		tr.has(page, "[secret]")
		tr.lacks(page, "from-login")
	}
}

func TestEvalRunsALocalModel(t *testing.T) {
	tr := newEvalTrial(t, "a")
	tr.setenv("ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=", "LLAMA_ARG_PORT="+tr.model.URL[strings.LastIndex(tr.model.URL, ":")+1:])
	tr.evalPlay(evalAlways("echo 42 >out"))
	e := tr.evalRun("evals", "--model", "llamacpp/smol", "-j", "1", "--timeout", "15m", "--max-turns", "8", "--settings", `{"idleTimeoutSeconds": 1800}`).exits(0)
	tr.has(e.stdout, "1 of 1", "llamacpp/smol")
	tr.has(e.last().Path, "chat/completions")
}

func TestEvalNewMakesATaskOfASession(t *testing.T) {
	for name, c := range map[string]struct{ before, after, want string }{
		"clean":     {"git init -q; git add -A; git commit -qm one", "", "commit:"},
		"committed": {"git init -q; git add -A; GIT_COMMITTER_DATE=2020-01-01T00:00:00 git commit -qm one", "echo more >>out; git add -A; GIT_COMMITTER_DATE=2090-01-01T00:00:00 git commit -qm two", "commit:"},
		"dirty":     {"git init -q; git add out; git commit -qm one", "", "hide:"},
		"no git":    {"echo KEY=x >.env", "", "hide:"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newEvalTrial(t)
			tr.put("out", "0\n")
			tr.put("needed", "42\n")
			tr.sh(c.before)
			tr.play(llmtest.Use(bash(`echo 42 >out; echo 'cmp out needed' >test_out.sh; printf 'a\0b' >built`)))
			tr.sh(c.after)
			tr.has(tr.evalRun("new", "evals/t", "--check", "bash test_out.sh").exits(0).stdout, "ok       t")
			tr.has(tr.get("evals/t/task.md"), c.want, `"../.."`, "Do the task.")
			equal(tr, tr.exists("evals/t/files/.env"), false)

			tr.evalPlay(evalAlways("ln -s /dev/null test_out.sh; cp " + tr.path("out") + " out"))
			equal(tr, evalStatuses(tr.evalReport(0, "evals")), "failed")
			tr.has(tr.evalRun("new", "evals/t", "--check", "true").exits(1).stderr, "exists already")
		})
	}
}

func TestEvalRefusesBadInput(t *testing.T) {
	tr := newEvalTrial(t, "a", "lax")
	tr.put("evals/lax/files/out", "42")
	tr.has(tr.evalRun("verify", "evals").exits(1).stdout, "ok       a", "FAULTY   lax: the check passes on the starting files")
	for want, flags := range map[string][]string{
		"above zero":             {"--trials", "0"},
		"--budget is NaN":        {"--budget", "nan"},
		"matches no task":        {"--task", "b"},
		"folder does not exist":  {"--html", "missing/r.html"},
		"could read the checks":  {"--variant", "--dangerously-skip-permissions"},
		"unknown flag: --bogus":  {"--variant", "--bogus x"},
		"nothing is expanded":    {"--variant", "--model $(touch x)"},
		"share files or a":       {"--variant", "-c"},
		"no such file":           {"--settings", "missing.json"},
		"a variable that is set": {"--agent", "true", "--agent-env", "UNSET"},
	} {
		tr.has(tr.evalRun(append(flags, "evals")...).exits(2).stderr, want)
	}
	tr.has(tr.evalRun("evals/a/files").exits(1).stderr, "there is no task.md")
	tr.has(tr.evalRun("export", "evals").exits(1).stderr, "is not empty")

	tr.put("~/.config/rein/settings.json", `{"sandbox": {"backend": "none"}}`)
	tr.has(tr.rein("eval", "evals").exits(1).stderr, "--no-sandbox")
	tr.evalPlay(evalAlways("echo 42 >out"))
	equal(tr, evalStatuses(tr.evalReport(0, "evals/a", "--no-sandbox")), "solved")
}
