//go:build unix

package fleet

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"rein/llm/llmtest"
)

var script = regexp.MustCompile(`RUN<(.*?)>END`)

// obey runs the command that the prompt holds, and then says that it is done.
func obey(q *llmtest.Request) llmtest.Reply {
	body := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(q.Body))
	if stepOf(q) > 0 || q.Has("The answer is no") || q.Has("has moved") && q.Has("sleep") {
		return llmtest.Say("Answer-of-the-model")
	}
	return bash(script.FindStringSubmatch(body)[1])
}

func TestEachCommandOnADevServer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.model.Play(obey)
	dev := r.start([]string{"ANTHROPIC_API_KEY=" + keyPrefix + "dev"}, "rein-fleet", "dev", "--slots", "1", "--heartbeat", "2s")
	r.until("grep -q 'waiting for jobs' " + dev.log)
	on := func(t *testing.T) *rig { sub := *r; sub.T = t; return &sub }

	t.Run("a local checkout", func(t *testing.T) {
		r := on(t)
		r.has(r.sh(`cd project; touch dirty; echo 'RUN<echo local >>log.txt>END' | rein-fleet submit --repo . --id local --wait - 2>&1; rm dirty`),
			"not committed", "local: succeeded · 2 steps", "Answer-of-the-model")
		r.has(r.sh("rein-fleet logs local"), "→ Bash echo local >>log.txt", "-- completed")
		r.has(r.sh("rein-fleet logs --json local | head -1"), `"type":"session"`)
		r.has(r.sh(`cd project; rein-fleet fetch -o ../out local >/dev/null; eval "$(rein-fleet fetch -o ../out local | sed 's/.*branch: //')"
			git show rein/local:log.txt; grep -c Answer-of-the-model ../out/local/trace.html; grep -c '"type":"session"' ../out/local/session/log.jsonl`), "start\nlocal\n1\n1\n")
		_, err := r.try("rein-fleet submit --repo project --id local --cron @daily again")
		r.has(fmt.Sprint(err), "the id local is taken")
	})
	t.Run("temporary files are a job's own", func(t *testing.T) {
		r := on(t)
		r.has(r.sh(`echo theirs >home/.local/state/rein/fleet/work/tmp/other
			rein-fleet submit --id temp --repo project --wait 'RUN<cd $TMPDIR; echo ours >f; cat f; cat ../other 2>/dev/null || cat ../../tmp/other 2>/dev/null || pwd>END'; rein-fleet logs temp`),
			"ours /", "/fleet/work/")
	})
	t.Run("an approval holds no slot, and history holds no words", func(t *testing.T) {
		r := on(t)
		r.sh("rein-fleet submit --id asks --repo " + r.repo + " --push 'rein/{id}' 'RUN<echo asked >>log.txt; git commit -qa --amend -m Words-of-the-user>END'")
		r.until("rein-fleet status asks | grep 'approve asks'")
		r.sh("rein-fleet submit --wait --repo " + r.repo + " 'RUN<true>END'")
		r.has(r.sh("rein-fleet status"), "asks", "waiting", "local")
		_, err := r.try("rein-fleet approve asks --question other")
		r.has(fmt.Sprint(err), "another question")
		r.has(r.sh("rein-fleet approve asks -m Words-of-the-approver; rein-fleet logs -f asks; rein-fleet status asks"), "Answered: once", "-- resumed", "Pushed to rein/asks")
		r.has(r.sh("git -C origin.git show rein/asks:log.txt"), "start\nasked\n")
		history := r.sh("temporal workflow show -o json -w asks")
		for _, m := range regexp.MustCompile(`"data": "(.*?)"`).FindAllStringSubmatch(history, -1) {
			payload, _ := base64.StdEncoding.DecodeString(m[1]) // what is not base64 is searched as it is
			history += string(payload)
		}
		if r.has(history, "specs/", "/answers/"); regexp.MustCompile(`Words-of|Answer-of|origin\.git|` + keyPrefix).MatchString(history) {
			t.Errorf("the history is %s", history)
		}
	})
	t.Run("a push never forces", func(t *testing.T) {
		r := on(t)
		r.sh("rein-fleet submit --id rival --repo " + r.repo + " --push rein/asks 'RUN<echo rival >>log.txt>END'; rein-fleet submit --id lost --repo " + r.repo + " --commit nowhere p")
		if s := r.end("rival"); s.Reason != "push_failed" || s.Commit == "" || r.end("lost").State != "failed" {
			t.Errorf("got %+v", s)
		}
		r.has(r.sh("git -C origin.git show rein/asks:log.txt; rein-fleet status lost"), "start\nasked\n", "has no commit nowhere")
	})
	t.Run("a graph", func(t *testing.T) {
		r := on(t)
		r.sh(`cat >graph.yaml <<-EOF
			max_budget_usd: 5
			defaults: {repo: project}
			jobs:
			- {name: a, prompt: "RUN<echo a >a>END"}
			- {name: b, prompt: "RUN<echo b >b>END"}
			- {name: both, prompt: "RUN<cat a b >c>END", after: [a, b]}
			- {name: short, prompt: "RUN<true>END", max_turns: 1}
			- {name: never, prompt: "RUN<true>END", after: [short]}
			EOF
			rein-fleet submit --id graph --batch graph.yaml`)
		r.end("graph")
		r.has(r.sh("rein-fleet status graph; rein-fleet fetch graph; cat rein-results/graph.both/changes.diff"),
			"3 succeeded, 1 failed, 1 skipped", "max_turns", "dependency", "graph.never: nothing to fetch", "+a\n+b\n")
	})
	t.Run("cancel", func(t *testing.T) {
		r := on(t)
		r.sh(`printf '%s\n' project origin.git ` + r.repo + ` >repos.txt
			rein-fleet submit --id slow --repos repos.txt --concurrency 2 --max-budget-usd 3 'RUN<touch begun; sleep 600>END'`)
		r.until("ls home/.local/state/rein/fleet/work/*/repo/begun")
		r.has(r.sh("rein-fleet status slow; rein-fleet cancel slow"), "1 running, 1 queued, 1 pending")
		r.end("slow")
		r.has(r.sh("rein-fleet status slow; rein-fleet fetch slow; cat rein-results/slow.*/changes.diff"), "slow: cancelled, of 3 jobs 3 cancelled", "b/begun")
	})
	t.Run("a schedule", func(t *testing.T) {
		r := on(t)
		r.sh("rein-fleet submit --id often --cron '@every 2s' --repo " + r.repo + " --push 'rein/{id}' 'RUN<date >now>END'")
		r.until("rein-fleet status often | grep 'pushed to rein/often-20'")
		r.until("rein-fleet status | grep 'often .*schedule'")
		r.has(r.sh("rein-fleet cancel often; ! rein-fleet status often 2>&1"), "is deleted", "there is no job, batch or schedule")
	})
	t.Run("an eval", func(t *testing.T) {
		r := on(t)
		r.sh(`for task in right wrong exotic; do mkdir -p tasks/$task/{files,check}; cd tasks/$task; echo 0 >files/n; echo 42 >check/want
				echo 'cmp n "$CHECK/want"; grep -q Answer-of "$ANSWER"' >check.sh; cd ../..; done
			echo 'RUN<echo 42 >n>END' >tasks/right/task.md; echo 'RUN<echo 41 >n>END' >tasks/wrong/task.md
			printf -- '---\nneeds: no-such-program\n---\nRUN<true>END' >tasks/exotic/task.md
			rein-fleet submit --id suite --eval tasks --max-budget-usd 5`)
		r.end("suite")
		r.has(r.sh("rein-fleet status suite; rein-fleet status suite.wrong"), "1 succeeded, 1 failed, 1 skipped", "has no no-such-program", "Not solved: the check exited with 1")
	})
	t.Run("a worker that is stopped leaves its job for the next", func(t *testing.T) {
		r := on(t)
		r.sh("rein-fleet submit --id handed --repo project 'RUN<pwd >begun; sleep 600>END'")
		r.until("ls home/.local/state/rein/fleet/work/*/repo/begun")
		r.must(dev.Signal(syscall.SIGINT))
		if <-dev.ended; dev.err != nil {
			t.Fatal(dev.err)
		}
		again := r.start([]string{"ANTHROPIC_API_KEY=" + keyPrefix + "dev"}, "rein-fleet", "dev")
		r.until("grep -q 'waiting for jobs' " + again.log)
		if s := r.end("handed"); s.State != "succeeded" || s.Steps != 2 || !strings.Contains(s.Checkpoint, "/000002.001-") || s.Commit == "" {
			t.Errorf("got %+v", s)
		}
	})
}
