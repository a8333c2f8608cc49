package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"rein/internal/jsonx"
	"rein/llm"
	"rein/llm/llmtest"
)

func wantsSummary(r *llmtest.Request) bool { return strings.Contains(r.Said, "Write the summary") }

// longTask takes so many steps of about 1,500 tokens, after the opening ones,
// and answers each request for a summary with the next of summaries, or the last.
type longTask struct {
	steps     int
	opening   []llmtest.Reply
	summaries []llmtest.Reply
	usage     *llm.Usage
	asked     []*llmtest.Request // for summaries
}

func (l *longTask) script(r *llmtest.Request) llmtest.Reply {
	if wantsSummary(r) {
		l.asked = append(l.asked, r)
		return l.summaries[min(len(l.asked), len(l.summaries))-1]
	}
	n := r.N - len(l.asked)
	switch {
	case n < len(l.opening):
		return l.opening[n]
	case n >= l.steps:
		return llmtest.Say("done")
	}
	reply := thinks("hm", fmt.Sprintf("echo STEP-$((%d)).; printf '%%06000d'", n))
	reply.Usage = l.usage
	return reply
}

func window(tokens int) string {
	return fmt.Sprintf(`{"models": {"claude-opus-5-5": {"window": %d}}}`, tokens)
}

var digest = []llmtest.Reply{llmtest.Say("DIGEST")}

func TestCompactionKeepsWhatMustNotBeParaphrased(tt *testing.T) {
	t := newTrial(tt)
	t.put("AGENTS.md", "RULE-ROOT")
	t.put("lib/AGENTS.md", "RULE-LIB")
	t.put("lib/a.txt", "TEXT-OF-A")
	t.put(".claude/skills/release/SKILL.md", "---\ndescription: Cuts a release\n---\nSKILL-BODY")
	t.rein("-p", "FIRST: 保持 API 不变\n  exactly <so>").exits(0)
	t.model.SetWindow(24_000)
	read := call("Read", args{"file_path": "lib/a.txt"})
	task := &longTask{steps: 40, summaries: digest, opening: []llmtest.Reply{llmtest.Use(read, call("Skill", args{"skill": "release"}),
		call("TodoWrite", args{"todos": []args{{"content": "TODO-ITEM", "status": "pending", "activeForm": "Doing it"}}}))}}
	e := t.run(task.script, "--continue", "--settings", window(24_000), "--effort", "high").exits(0)

	_, log := t.newestSession()
	body := string(e.last().Body)
	for _, kept := range []string{"FIRST: 保持 API 不变\n  exactly <so>", "Do the task.", "RULE-ROOT", "RULE-LIB", "SKILL-BODY", "TODO-ITEM", "DIGEST", "STEP-39.", log} {
		equal(t, e.last().Has(kept), true)
	}
	t.lacks(body, "STEP-1.", "TEXT-OF-A")
	t.has(t.get(log), "STEP-1.")
	equal(t, len(task.asked) > 2, true)
	for _, r := range task.asked { // the summary reads what the step before it cached
		equal(t, r.Usage.CacheRead, e.requests[r.N-1].Usage.Prompt())
		t.has(string(r.Body), `"effort":"high"`)
	}
	t.has(e.stderr, "Compacted the conversation from")

	resumed := t.playWith([]string{"--continue", "--settings", window(100_000)}, llmtest.Use(read))
	equal(t, resumed.requests[0].Usage.CacheRead, e.last().Usage.Prompt())
	t.has(resumed.last().Result(), "TEXT-OF-A")
}

func TestCompactionStartsWellBeforeALargeWindowIsFull(tt *testing.T) {
	t := newTrial(tt)
	task := &longTask{steps: 115, summaries: digest}
	t.run(task.script).exits(0)
	equal(t, len(task.asked), 1)
	equal(t, task.asked[0].Usage.Prompt()/5000, 150_000/5000)
}

func TestCompactionWithoutUsage(tt *testing.T) {
	t := newTrial(tt)
	task := &longTask{steps: 20, summaries: digest, usage: new(llm.Usage)}
	for _, r := range t.run(task.script, "--settings", window(20_000)).exits(0).requests {
		equal(t, r.Usage.Prompt() < 20_000, true)
	}
}

func TestCompactionOnOverflowLearnsTheWindow(tt *testing.T) {
	t := newTrial(tt)
	t.model.SetWindow(20_000)
	task := &longTask{steps: 40, summaries: digest}
	last := t.run(task.script).exits(0).last()
	equal(t, last.Has("Do the task.") && last.Has("DIGEST") && last.Has("STEP-39."), true)
	t.has(t.rein("context").exits(0).stdout, "window of 20000", "compaction at 15000")
}

func TestSummaryRequestThatIsTooLongShrinks(tt *testing.T) {
	t := newTrial(tt)
	t.run((&longTask{steps: 30}).script).exits(0)
	t.model.SetWindow(15_000) // as if the session had moved to a smaller model
	task := &longTask{summaries: digest}
	last := t.run(task.script, "--continue").exits(0).last()
	equal(t, len(task.asked), 1)
	equal(t, task.asked[0].Has("STEP-27.") && !task.asked[0].Has("STEP-1."), true)
	equal(t, last.Has("DIGEST") && last.Has("Do the task.") && last.Has("only the log has the results"), true)
}

func TestPoorSummaryLosesNothingAndWedgesNothing(tt *testing.T) {
	for name, summary := range map[string]llmtest.Reply{
		"reasoning only": {Thinking: "hm"},
		"a call":         {Text: "Let me look.", Calls: []llmtest.Call{bash("touch never")}},
		"cut off":        {Text: "DIG", Stop: llm.MaxTokens},
		"endless":        llmtest.Say(strings.Repeat("word ", 8_000)),
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt)
			task := &longTask{steps: 10, summaries: []llmtest.Reply{summary}}
			e := t.run(task.script, "--settings", `{"compactAtTokens": 12000}`).exits(0)
			equal(t, e.last().Has("STEP-0."), true)
			t.has(e.stderr, "was not compacted, and goes on whole")

			t.model.SetWindow(20_000)
			task = &longTask{steps: 30, summaries: []llmtest.Reply{summary}}
			e = t.run(task.script, "--continue").exits(0)
			equal(t, e.last().Has("Do the task.") && e.last().Has("STEP-29."), true)
			t.has(e.stderr, "an outline and the log")
			equal(t, t.exists("never"), false)
		})
	}
}

func TestOutageDuringCompactionCanBeResumed(tt *testing.T) {
	t := newTrial(tt)
	t.model.SetWindow(15_000)
	t.run((&longTask{steps: 30, summaries: []llmtest.Reply{fails(503)}}).script).exits(1)
	task := &longTask{summaries: digest}
	equal(t, t.run(task.script, "--continue").exits(0).last().Has("DIGEST"), true)
	equal(t, task.asked[0].Has("STEP-0."), true)
}

func TestCompactOnDemand(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/settings.json", string(jsonx.Encode(args{"hooks": args{
		"PreCompact":   []args{{"matcher": "manual", "hooks": []args{{"command": "cat > ~/before"}}}},
		"SessionStart": []args{{"matcher": "compact", "hooks": []args{{"command": "echo AFTERWARDS"}}}},
	}})))
	t.run((&longTask{steps: 3}).script, "--max-turns", "3").exits(3)
	t.model.Play((&longTask{summaries: digest}).script)
	e := t.rein("-p", "--continue", "/compact the parser").exits(0)
	equal(t, len(e.requests), 1)
	t.has(e.last().Said, "focus on: the parser")
	t.has(t.get("~/before"), `"trigger":"manual"`, `"custom_instructions":"the parser"`)
	t.has(t.rein("-p", "--continue", "/compact").exits(1).stderr, "too little to compact")

	body := string(t.playWith([]string{"--continue"}).last().Body)
	t.has(body, "DIGEST", "AFTERWARDS")
	t.lacks(body, "STEP-", "/compact")
}

func TestSmallWindow(tt *testing.T) {
	t := newTrial(tt)
	t.model.SetWindow(4096)
	small := []string{"--settings", window(4096)}
	t.put("big.txt", strings.Repeat("some words on a line\n", 1000))
	e := t.playWith(small, llmtest.Use(bash("cat big.txt")))
	t.has(e.last().Result(), "window is small")
	t.lacks(strings.Join(e.last().Tools, " "), "TodoWrite")
	var sent struct {
		MaxTokens int `json:"max_tokens"`
	}
	t.must(json.Unmarshal(e.last().Body, &sent))
	equal(t, sent.MaxTokens+e.last().Usage.Prompt() <= 4096, true)

	t.stdin = strings.NewReader(t.get("big.txt"))
	t.has(t.run(llmtest.Steps(), small...).exits(1).stderr, "window is 4096", "name the file")
}

func TestContextShowsTheParts(tt *testing.T) {
	t := newTrial(tt)
	t.has(t.rein("context").exits(1).stderr, "there is no session")
	t.put("AGENTS.md", strings.Repeat("rule ", 600))
	t.play(thinks("hm", "printf '%06000d'"), llmtest.Reply{Text: "done", Usage: &llm.Usage{Input: 4990, Output: 10}})
	t.has(t.rein("context").exits(0).stdout, "claude-opus-5-5: 5000 tokens in a window of 1000000", "instructions", "Bash", "your messages", "thinking")
	var report struct {
		Parts []struct {
			Group, Name string
			Tokens      int
		}
	}
	t.must(json.Unmarshal([]byte(t.rein("context", "--json").exits(0).stdout), &report))
	sum, by := 0, map[string]int{}
	for _, p := range report.Parts {
		sum, by[p.Group+"/"+p.Name] = sum+p.Tokens, p.Tokens
	}
	equal(t, sum > 4950 && sum <= 5000, true)
	equal(t, by["results/Bash"] > by["system prompt/instructions"] && by["system prompt/instructions"] > by["tools/Bash"], true)
}

func TestLargePromptStaysWhole(tt *testing.T) {
	t := newTrial(tt)
	filler := strings.Repeat("a line of the user's log\n", 14_000)
	t.stdin = strings.NewReader(filler + "MIDDLE\n" + filler)
	task := &longTask{steps: 3, summaries: digest}
	for _, r := range t.run(task.script).exits(0).requests {
		equal(t, r.Has("MIDDLE"), true)
	}
	equal(t, len(task.asked), 0)
}

func TestLatestResultsAreSeenInASmallWindow(tt *testing.T) {
	t := newTrial(tt)
	t.model.SetWindow(32_000)
	var reads []llmtest.Call
	for i := range 5 {
		t.sh(fmt.Sprintf("seq -f 'file %d, line %%g of several' 700 > f%[1]d", i))
		reads = append(reads, call("Read", args{"file_path": fmt.Sprint("f", i)}))
	}
	rest := llmtest.Use(call("Read", args{"file_path": "f0", "offset": 400, "limit": 20}))
	e := t.run((&longTask{opening: []llmtest.Reply{llmtest.Use(reads...), rest}, summaries: digest}).script, "--settings", window(32_000)).exits(0)
	t.has(e.requests[1].Result(), "file 0, line 1 ", "file 4, line 1 ")
	t.has(e.last().Result(), "file 0, line 410 ")
}

func TestFirstPromptThatDoesNotFitIsRefusedNotCut(tt *testing.T) {
	t := newTrial(tt)
	t.model.SetWindow(5000)
	t.stdin = strings.NewReader(strings.Repeat("words ", 5000))
	e := t.run(llmtest.Steps()).exits(1)
	equal(t, len(e.requests), 0)
	t.has(e.stderr, "too long")
}
