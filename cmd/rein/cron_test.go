//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"rein"
	"rein/agent"
	"rein/internal/crew/cron"
	"rein/llm"
	"rein/llm/llmtest"
)

func cronAdd(t *trial, arguments ...string) (id string) {
	t.Helper()
	return strings.TrimSpace(t.rein(append([]string{"cron", "add"}, arguments...)...).exits(0).stdout)
}

// cronLines decodes what a cron command prints with --json.
func cronLines[T any](t *trial, command string) (values []T) {
	t.Helper()
	for line := range strings.Lines(t.rein("cron", command, "--json").exits(0).stdout) {
		var v T
		t.must(json.Unmarshal([]byte(line), &v))
		values = append(values, v)
	}
	return values
}

func cronEndings(t *trial) string {
	t.Helper()
	var reasons []string
	for _, run := range cronLines[cron.Run](t, "log") {
		reasons = append(reasons, string(run.Reason))
	}
	return strings.Join(reasons, " ")
}

func cronFire(t *trial, replies ...llmtest.Reply) ending {
	t.Helper()
	t.model.Play(llmtest.Steps(replies...))
	return t.rein("cron", "run", "--once").exits(0)
}

func cronCreate(schedule string, durable bool) llmtest.Call {
	return call("CronCreate", args{"cron": schedule, "prompt": "Look at the build.", "durable": durable})
}

// cronStalled starts a runner, and returns it once the model holds its nth request.
func cronStalled(t *trial, n int, replies ...llmtest.Reply) *process {
	reached := make(chan struct{})
	t.model.Play(func(r *llmtest.Request) llmtest.Reply {
		if r.N < n {
			return replies[r.N]
		}
		close(reached)
		return llmtest.Reply{Text: "…", Fault: llmtest.Stall}
	})
	p := t.start("cron", "run")
	<-reached
	return p
}

func TestCronCommands(test *testing.T) {
	t := newTrial(test)
	t.has(t.rein("cron", "list").exits(0).stderr, "No jobs")
	added := t.rein("cron", "add", "30 9 * * mon-fri", "Run the \x1b[31mtests").exits(0)
	t.has(added.stderr, "next at", "No runner is running")
	id := strings.TrimSpace(added.stdout)
	t.has(t.rein("cron", "list").exits(0).stdout, id, "30 9 * * mon-fri", "Run the ␛[31mtests")
	equal(t, len(cronFire(t).requests), 0)

	t.has(t.rein("cron", "add", "61 * * * *", "x").exits(2).stderr, "above maximum")
	t.has(t.rein("cron", "add", "0", "9", "*", "*", "*", "x").exits(2).stderr, "in quotes")
	t.has(t.rein("cron", "add", "@daily", "x", "--permission-mode", "bypassPermissions").exits(2).stderr, "--allowedTools")
	t.has(t.rein("cron", "add", "@daily", "x", "--allowedTools", "Bash(git").exits(2).stderr, "--allowedTools")
	t.has(t.rein("cron", "add", "@daily", "x", "--max-budget-usd", "50").exits(1).stderr, "cron.dailyBudgetUsd")

	project := t.dir
	t.dir = t.home
	t.lacks(t.rein("cron", "list").exits(0).stdout, id)
	t.has(t.rein("cron", "list", "--all").exits(0).stdout, id, project)
	t.has(t.rein("cron", "remove", id).exits(0).stderr, "Run the")
	t.has(t.rein("cron", "remove", id).exits(1).stderr, "no durable job")

	t.setenv("TZ=Asia/Tokyo")
	cronAdd(t, "@daily", "x")
	equal(t, cronLines[cron.Job](t, "list")[0].Cron, "TZ=Asia/Tokyo @daily")
}

func TestCronRunIsUnattended(test *testing.T) {
	t := newTrial(test)
	t.put("~/.config/rein/settings.json", `{"permissions": {"defaultMode": "bypassPermissions", "allow": ["CronCreate"], "ask": ["Edit(asked.txt)"]}}`)
	t.put(".rein/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}`)
	id := cronAdd(t, "@in 0s", "Write the report.")
	project := t.dir
	t.dir = t.home // a runner serves every project
	write := func(path string) llmtest.Reply {
		return llmtest.Use(call("Write", args{"file_path": path, "content": "x"}))
	}
	e := cronFire(t, write("report.txt"), write("asked.txt"), write(t.path("~/outside.txt")), llmtest.Use(cronCreate("@daily", true)))
	t.dir = project
	t.has(e.requests[0].Said, "Write the report.", "Nobody is watching", id)
	t.has(e.requests[2].Result(), "nobody is there")
	t.has(e.requests[4].Result(), "no tool named")
	equal(t, [4]bool{t.exists("report.txt"), t.exists("asked.txt"), t.exists("~/outside.txt"), t.exists("hooked")}, [4]bool{true})
	equal(t, len(cronLines[cron.Job](t, "list")), 0)

	session, _ := t.newestSession()
	t.has(t.rein("cron", "log", id).exits(0).stdout, "completed", "2 refused", "done", "rein --resume "+session)
	t.setenv("REIN_CRON_JOB=" + id)
	t.has(t.rein("cron", "add", "@daily", "x").exits(1).stderr, "cannot make durable jobs")
}

func TestCronRunHasItsOwnBudget(test *testing.T) {
	t := newTrial(test)
	t.put("~/.config/rein/settings.json", `{"cron": {"maxBudgetUsd": 0.5, "dailyBudgetUsd": 1}}`)
	cronAdd(t, "@in 0s", "First.")
	cronAdd(t, "@in 0s", "Second.")
	dear := llmtest.Use(call("CronList", args{}))
	dear.Usage = &llm.Usage{Output: 1_000_000}
	equal(t, len(cronFire(t, dear).requests), 1)
	equal(t, cronEndings(t), "held max_budget_usd")
	equal(t, cronLines[cron.Job](t, "list")[0].Prompt, "Second.")
}

func TestCronFiresOnceAmongManyProcesses(test *testing.T) {
	t := newTrial(test)
	cronAdd(t, "@in 0s", "Only once.")
	var all []*process
	for range 6 {
		all = append(all, t.start("cron", "run", "--once"))
	}
	for _, p := range all {
		p.wait().exits(0)
	}
	equal(t, len(t.model.Requests()), 1)
	equal(t, cronEndings(t), "completed")
}

func TestCronJobOutlivesADeathAtItsStart(test *testing.T) {
	t := newTrial(test)
	cronAdd(t, "@in 0s", "Do not lose me.")
	p := cronStalled(t, 0)
	t.lacks(t.rein("cron", "list").exits(0).stderr, "No runner")
	t.has(t.rein("cron", "log").exits(0).stdout, "running")
	t.must(p.Process.Kill())
	p.wait()
	t.has(cronFire(t).last().Said, "Do not lose me.")
	equal(t, cronEndings(t), "completed crashed")
}

func TestCronJobThatHasActedIsNotRepeated(test *testing.T) {
	for signal, reason := range map[syscall.Signal]string{syscall.SIGKILL: "crashed", syscall.SIGTERM: "interrupted"} {
		test.Run(reason, func(test *testing.T) {
			t := newTrial(test)
			cronAdd(t, "@in 0s", "Act.")
			p := cronStalled(t, 1, llmtest.Use(call("Write", args{"file_path": "acted", "content": "x"})))
			t.must(p.Process.Signal(signal))
			p.wait()
			equal(t, cronEndings(t), reason)
			equal(t, cronLines[cron.Run](t, "log")[0].USD > 0, true)
			equal(t, len(cronFire(t).requests), 0)
		})
	}
}

func TestCronJobWithNoKeyIsKept(test *testing.T) {
	t := newTrial(test)
	cronAdd(t, "@in 0s", "Later.")
	t.setenv("ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=")
	t.has(cronFire(t).stderr, "rein login", "due again")
	equal(t, len(cronLines[cron.Job](t, "list")), 1)
}

func TestCronDurableJobNeedsApproval(test *testing.T) {
	t := newTrial(test)
	id := cronAdd(t, "@daily", "The user's.")
	for _, mode := range []string{"sandbox", "default", "acceptEdits", "dontAsk", "plan"} {
		for _, result := range t.tryWith([]string{"--permission-mode", mode}, cronCreate("@daily", true), call("CronDelete", args{"id": id})) {
			t.has(result.Text, "Not run")
		}
	}
	results := t.tryWith([]string{"--dangerously-skip-permissions", "--model", "haiku", "--disallowedTools", "Bash(git push *)", "--allowedTools", "WebFetch"},
		call("CronDelete", args{"id": id}), cronCreate("@daily", true), call("CronList", args{}))
	t.has(results[0].Text, "The user's.")
	t.has(results[1].Text, "Saved durable job", "No runner is running")
	jobs := cronLines[cron.Job](t, "list")
	equal(t, len(jobs), 1)
	t.has(results[2].Text, jobs[0].ID, "do not fire until")
	terms := jobs[0].Terms
	t.has(terms.Model, "haiku")
	equal(t, [3]string{terms.Mode, strings.Join(terms.Deny, ","), strings.Join(terms.Allow, ",")}, [3]string{"sandbox", "Bash(git push *)", ""})
}

func TestCronApprovalShowsTheWholeJob(test *testing.T) {
	t := newTrial(test)
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(cronCreate("@daily", true))))
	s.press("Every day, please.", tuiEnter)
	t.has(s.answer("1"), "CronCreate", "@daily", "Look at the build.", "durable")
	s.idle("done")
	equal(t, len(cronLines[cron.Job](t, "list")), 1)
}

func TestCronSessionJobUnderPrint(test *testing.T) {
	t := newTrial(test)
	e := t.play(llmtest.Use(cronCreate("@in 0s", false), call("CronList", args{})))
	equal(t, len(e.requests), 2)
	t.has(e.last().Result(), "will NOT fire in this run", "s1 (once")
	t.has(e.stderr, "rein --resume")
	t.lacks(strings.Join(e.last().Tools, " "), "Cron")
	databases, _ := filepath.Glob(t.path("~/.local/state/rein/projects/*/state.db"))
	equal(t, len(databases), 0)

	// A front that stays gets it, with no word from the user.
	t.model.Play(llmtest.Steps())
	a, err := rein.New(rein.Options{Dir: t.dir, Env: t.env, Continue: true, Standby: true, PermissionMode: "bypassPermissions"})
	t.must(err)
	defer a.Close()
	t.must(a.Wait(t.Context()))
	equal(t, a.Run(t.Context()).Reason, agent.Completed)
	t.has(t.model.Requests()[0].Said, "job s1 was due", "Look at the build.")
}

func TestCronInstall(test *testing.T) {
	t := newTrial(test)
	path, enable := "~/.config/systemd/user/rein-cron.service", "systemctl --user enable"
	if runtime.GOOS == "darwin" {
		path, enable = "~/Library/LaunchAgents/rein.cron.plist", "launchctl bootstrap"
	}
	shown := t.rein("cron", "install", "--dry-run").exits(0).stdout
	equal(t, t.exists(path), false)
	t.has(t.rein("cron", "install").exits(0).stdout, enable)
	equal(t, t.get(path), shown)
	t.has(shown, t.home, os.Getenv("PATH"))
	t.lacks(shown, testKey, "ANTHROPIC")

	t.put(path, "edited")
	t.rein("cron", "install").exits(1)
	equal(t, t.get(path), "edited")
	t.rein("cron", "install", "--yes").exits(0)
	equal(t, t.get(path), shown)
}
