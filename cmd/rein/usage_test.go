package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"rein/llm/llmtest"
)

func usageOf(t *trial, flags ...string) (total args, rows []any) {
	t.Helper()
	report := t.rein(append([]string{"usage", "--json"}, flags...)...).exits(0).result()
	return report["total"].(args), report["rows"].([]any)
}

func TestUsageCountsEachRequestOnce(tt *testing.T) {
	t := newTrial(tt)
	paid := tracePaid(llmtest.Say("So."))
	t.play(tracePaid(traceDelegate()), paid, paid)
	id, log := t.newestSession()
	t.put(log, t.get(log)+`{"seq":900,"time":"2020-01-01T00:00:00Z","type":"rewind","data":0}`+"\n")
	t.playWith([]string{"--resume", id, "--fork-session"}, paid)
	fork, _ := t.newestSession()
	t.playWith([]string{"--resume", fork, "--fork-session"}, paid)
	t.playWith([]string{"--resume", id, "--fork-session"}, paid)

	total, rows := usageOf(t, "--by", "session")
	equal[any](t, total["requests"], 6.0)
	equal[any](t, total["cost_usd"], 0.366)
	equal[any](t, total["cache_saved_usd"], 2.25)
	equal(t, len(rows), 4)
	equal[any](t, rows[0].(args)["session"], id)
	equal[any](t, rows[0].(args)["requests"], 3.0)

	t.must(os.RemoveAll(filepath.Dir(log))) // and with it the child's request, which no fork has
	total, _ = usageOf(t)
	equal[any](t, total["requests"], 5.0)
}

func TestUsageGroupsAndPrices(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("TZ=UTC")
	paid := tracePaid(llmtest.Say("So."))
	t.sh("git init -q; mkdir sub ../other")
	project := t.dir
	t.playWith([]string{"--model", "claude-mine", "--settings", `{"models": {"claude-mine": {"input": 10, "output": 0, "cacheRead": 1}}}`}, paid)
	_, log := t.newestSession()
	t.put(log, regexp.MustCompile(`"time":"[^T]*T`).ReplaceAllString(t.get(log), `"time":"2020-02-29T`))
	t.dir = t.path("sub")
	t.play(paid)
	t.dir = t.path("~/other")
	t.playWith([]string{"--model", "claude-unheard-of"}, paid)

	traceHas(t, t.rein("usage").exits(0).stdout, `day +sessions +requests +in +cached +out +cost +saved$`,
		`2020-02-29 +1 +1 +106.0k +94% +600 +\$0.1600 +\$0.9000$`, `total +3 +3 +318.0k .*\$0.2210 \+ unknown +\$1.2\d \+ unknown$`, `Requests of unknown price: 1`)
	traceHas(t, t.rein("usage", "--by", "Project, model").exits(0).stdout,
		`\S+other +claude-unheard-of .* unknown +unknown$`, regexp.QuoteMeta(project)+` +claude-mine`, regexp.QuoteMeta(project)+` +claude-opus`)
	total, _ := usageOf(t, "--here")
	equal[any](t, total["cost_usd"], nil)
	equal[any](t, total["requests"], 1.0)
	total, _ = usageOf(t, "--since", "2d")
	equal[any](t, total["requests"], 2.0)
	total, _ = usageOf(t, "--since", "2020-02-29", "--until", "2020-02-29")
	equal[any](t, total["cost_usd"], 0.16)
	t.has(t.rein("usage", "--until", "2020-02-28").exits(0).stderr, "No requests")
	t.has(t.rein("trace").exits(0).stdout, "unknown")

	t.put(log, "noise\n")
	t.has(t.rein("usage").exits(0).stderr, "Not counted: "+log)
	for _, bad := range [][]string{{"--by", "week"}, {"--by", ""}, {"--since", "0d"}, {"--until", "soon"}, {"--since", "today", "--until", "2020-01-01"}} {
		t.has(t.rein(append([]string{"usage"}, bad...)...).exits(2).stderr, bad[0])
	}
}
