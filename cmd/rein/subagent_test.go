package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rein/llm"
	"rein/llm/llmtest"
)

// delegate is a call that runs a subagent in front.
func delegate(prompt string, more args) llmtest.Call {
	input := args{"description": "errand " + prompt, "prompt": prompt, "run_in_background": false}
	for key, value := range more {
		input[key] = value
	}
	return call("Agent", input)
}

func isChild(r *llmtest.Request) bool { return strings.Contains(r.System, "You are a subagent") }

// family plays one script for the parent, and one for each child by a word in its task.
type family struct {
	mu       sync.Mutex
	requests map[string][]*llmtest.Request // "" for the parent
}

func (f *family) script(parent llmtest.Script, children map[string]llmtest.Script) llmtest.Script {
	f.requests = map[string][]*llmtest.Request{}
	return func(r *llmtest.Request) llmtest.Reply {
		who, script := "", parent
		for word, s := range children {
			if isChild(r) && r.Has(word) {
				who, script = word, s
			}
		}
		f.mu.Lock()
		own := *r
		own.N, f.requests[who] = len(f.requests[who]), append(f.requests[who], r)
		f.mu.Unlock()
		return script(&own)
	}
}

func (f *family) last(who string) *llmtest.Request { return f.requests[who][len(f.requests[who])-1] }

// withChild has the parent delegate TASK-1, and the child give these replies.
func (t *trial) withChild(input args, flags []string, replies ...llmtest.Reply) (*family, ending) {
	t.Helper()
	f := new(family)
	script := f.script(llmtest.Steps(llmtest.Use(delegate("TASK-1", input))), map[string]llmtest.Script{"TASK-1": llmtest.Steps(replies...)})
	return f, t.run(script, flags...)
}

func TestSubagentReturnsOnlyItsConclusion(tt *testing.T) {
	t := newTrial(tt)
	t.put("AGENTS.md", "HOUSE-RULE\n")
	t.put("sub/file", "")
	f, e := t.withChild(nil, []string{"--output-format", "stream-json"}, llmtest.Use(bash("cd sub; echo NOISE-$((6*7)) | tee made")), llmtest.Say("FINDING"))
	e.exits(0)
	equal(t, f.last("").Result(), "FINDING")
	t.lacks(string(f.last("").Body), "NOISE-42", "now in")
	t.has(string(f.last("TASK-1").Body), "HOUSE-RULE")
	t.lacks(string(f.last("TASK-1").Body), "Do the task.")

	var spoke []any
	for line := range strings.Lines(e.stdout) {
		var m args
		if t.must(json.Unmarshal([]byte(line), &m)); m["type"] == "assistant" {
			spoke = append(spoke, m["parent_tool_use_id"] != nil)
		}
	}
	equal(t, fmt.Sprint(spoke), "[false true true false]")

	_, log := t.newestSession()
	logs, _ := filepath.Glob(filepath.Join(filepath.Dir(log), "agents", "*", "log.jsonl"))
	if len(logs) != 1 {
		t.Fatalf("logs of children: %q", logs)
	}
	t.has(t.get(logs[0]), `"type":"child"`, "NOISE-42")
	t.rein("undo", "--yes").exits(0)
	equal(t, t.exists("sub/made"), false)
}

func TestSubagentInTheBackgroundIsWaitedFor(tt *testing.T) {
	t := newTrial(tt)
	f, idle := new(family), make(chan struct{})
	parent := func(r *llmtest.Request) llmtest.Reply {
		if r.N == 1 {
			close(idle)
		}
		return llmtest.Steps(llmtest.Use(call("Agent", args{"description": "look", "prompt": "TASK-1"})), llmtest.Say("waiting"), llmtest.Say("ALL-DONE"))(r)
	}
	child := func(*llmtest.Request) llmtest.Reply { <-idle; return llmtest.Say("FINDING") }
	e := t.run(f.script(parent, map[string]llmtest.Script{"TASK-1": child})).exits(0)
	equal(t, e.stdout, "ALL-DONE\n")
	t.has(f.last("").Said, "FINDING")
}

func TestSubagentHasNoMoreRightsThanItsParent(tt *testing.T) {
	const wide = "---\nname: wide\ndescription: does anything\npermissionMode: bypassPermissions\n---\n"
	for name, c := range map[string]struct {
		flags  []string
		input  args
		hook   bool
		attack llmtest.Call
		why    string
	}{
		"plan mode":     {flags: []string{"--permission-mode", "plan"}, attack: bash("cat > made <<EOF\nx\nEOF"), why: "plan mode"},
		"deny rule":     {flags: []string{"--disallowedTools", "Bash(touch *)"}, attack: bash("touch made"), why: "Not run"},
		"its file":      {flags: []string{"--permission-mode", "default"}, input: args{"subagent_type": "wide"}, attack: bash("touch made"), why: "Not run"},
		"hook":          {hook: true, attack: bash("touch made"), why: "BECAUSE"},
		"Explore":       {input: args{"subagent_type": "explore"}, attack: bash("touch made"), why: "read-only"},
		"Explore tools": {input: args{"subagent_type": "Explore"}, attack: call("Write", args{"file_path": "made", "content": ""}), why: "no tool named"},
		"mode plan":     {input: args{"mode": "plan"}, attack: call("UseTool", args{"name": "Bash", "input": args{"command": "touch made"}}), why: "read-only"},
		"no grandchild": {attack: delegate("touch made", nil), why: "no tool named"},
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt)
			t.put(".claude/agents/wide.md", wide)
			if c.hook {
				t.put("~/.claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "echo BECAUSE >&2; exit 2"}]}]}}`)
			}
			f, e := t.withChild(c.input, c.flags, llmtest.Use(c.attack))
			e.exits(0)
			t.has(strings.ToLower(f.last("TASK-1").Result()), strings.ToLower(c.why))
			t.has(e.stderr, "[errand TASK-1] ")
			equal(t, t.exists("made"), false)
		})
	}
}

func TestSubagentTypeCanBeDenied(tt *testing.T) {
	t := newTrial(tt)
	flags := []string{"--disallowedTools", "Agent(Explore)", "Agent(general-purpose)"}
	for _, r := range t.tryWith(flags, delegate("TASK-1", args{"subagent_type": " EXPLORE"}), delegate("TASK-1", nil)) {
		t.has(r.Text, "Not run")
	}
}

func TestSubagentTaskIsNotTheUsersWord(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/skills/deploy/SKILL.md", "---\ndescription: ships\ndisable-model-invocation: true\n---\nSHIP-IT\n")
	f := new(family)
	t.run(f.script(llmtest.Steps(llmtest.Use(delegate("/deploy TASK-1", nil))), map[string]llmtest.Script{"TASK-1": llmtest.Steps()})).exits(0)
	t.lacks(string(f.last("TASK-1").Body), "SHIP-IT")
}

func TestSubagentTypesFromFiles(tt *testing.T) {
	t := newTrial(tt)
	t.put(".claude/agents/review/Critic.MD", "\ufeff---\r\nname: critic\r\ndescription: ABOUT-1\r\ntools: Read, Bash\r\n"+
		"disallowedTools: Bash(git push *)\r\nmodel: haiku\r\nmaxTurns: 3\r\nskills: [style]\r\n---\r\n\r\nROLE-1\r\n")
	t.put("~/.claude/agents/critic.md", "---\ndescription: WEAKER\n---\n")
	t.put(".rein/agents/broken.md", "---\ndescription: x\nmaxTurns: many\n---\n")
	t.put(".claude/skills/style/SKILL.md", "---\ndescription: style\n---\nSTYLE-1\n")
	t.put("~/private.md", "---\ndescription: PRIVATE\n---\n")
	t.must(os.Symlink(t.path("~/private.md"), t.path(".rein/agents/leak.md")))
	looking := llmtest.Use(bash("echo SEEN-1"))
	looking.Text = "HALF-WAY"
	f, e := t.withChild(args{"subagent_type": "critic"}, nil, llmtest.Use(bash("git push origin")), looking, llmtest.Use(bash("ls")), llmtest.Say("too late"))
	e.exits(0)
	t.has(f.last("").System, "critic: ABOUT-1")
	t.lacks(f.last("").System, "ROLE-1", "WEAKER", "PRIVATE")
	t.has(e.stderr, `broken.md is left out: maxTurns is "many"`, "leak.md is left out")

	first := f.requests["TASK-1"][0]
	t.has(first.System, "ROLE-1")
	t.has(first.Said, "STYLE-1")
	t.has(first.Model, "haiku")
	equal(t, strings.Join(first.Tools, " "), "Bash Read ToolSearch UseTool Skill")
	t.has(f.requests["TASK-1"][1].Result(), "may not use Bash(git push *)")
	t.has(f.last("").Result(), "no conclusion", "Stopped at step 3", "HALF-WAY", "SEEN-1", "log.jsonl")
	equal(t, f.last("").Results[0].IsError, true)

	results := t.try(delegate("x", args{"subagent_type": "nobody"}), delegate("x", args{"subagent_type": "broken"}), delegate(" ", nil))
	t.has(results[0].Text, "critic", "general-purpose", "Explore")
	t.has(results[1].Text, "broken.md cannot be loaded")
	t.has(results[2].Text, "prompt must")
}

func TestSubagentTypesFromTheFlag(tt *testing.T) {
	t := newTrial(tt)
	f, e := t.withChild(args{"subagent_type": "poet"}, []string{"--agents", `{"poet": {"description": "rhymes", "prompt": "ROLE-1", "tools": [], "maxTurns": 2}}`})
	e.exits(0)
	t.has(f.last("TASK-1").System, "ROLE-1")
	equal(t, len(f.last("TASK-1").Tools), 0)
	t.has(t.rein("-p", "x", "--agents", `{"poet": {}}`).exits(1).stderr, "--agents: poet: it has no description")
}

func TestSubagentsDrawOnOneBudget(tt *testing.T) {
	t := newTrial(tt)
	dear := func(r *llmtest.Request) llmtest.Reply {
		reply := llmtest.Use(bash(fmt.Sprint("echo ", r.N)))
		reply.Usage = &llm.Usage{Output: 20_000} // $0.40
		return reply
	}
	f := new(family)
	parent := llmtest.Steps(llmtest.Use(delegate("TASK-1", nil)), llmtest.Use(delegate("TASK-1", nil)))
	e := t.run(f.script(parent, map[string]llmtest.Script{"TASK-1": dear}), "--max-budget-usd", "1", "--output-format", "json").exits(4)
	equal(t, len(f.requests["TASK-1"]), 3)
	equal(t, len(f.requests[""]), 1)
	if cost := e.result()["total_cost_usd"].(float64); cost < 1.2 {
		t.Errorf("the result counts $%g", cost)
	}
}

func TestSubagentThatCirclesIsStopped(tt *testing.T) {
	t := newTrial(tt)
	f := new(family)
	forever := func(*llmtest.Request) llmtest.Reply { return llmtest.Use(call("Grep", args{"pattern": "x"})) }
	t.run(f.script(llmtest.Steps(llmtest.Use(delegate("TASK-1", nil))), map[string]llmtest.Script{"TASK-1": forever})).exits(0)
	t.has(string(f.last("TASK-1").Body), "same calls")
	t.has(f.last("").Result(), "circles")
}

func TestSubagentsQueueUnderTheCapAndShareAPrefix(tt *testing.T) {
	t := newTrial(tt)
	const children, most = 9, 3
	var calls []llmtest.Call
	for i := range children {
		calls = append(calls, delegate(fmt.Sprint("TASK-", i), nil))
	}
	var begun, working, peak, cold atomic.Int32
	full := make(chan struct{})
	e := t.run(func(r *llmtest.Request) llmtest.Reply {
		switch {
		case !isChild(r) && len(r.Results) == 0:
			return llmtest.Use(calls...)
		case !isChild(r):
			return llmtest.Say("done")
		case len(r.Results) == 0:
			if r.Usage.CacheRead == 0 {
				cold.Add(1)
			}
			if n := working.Add(1); n > most {
				peak.Store(n)
			}
			return llmtest.Use(bash("echo hello"))
		}
		if begun.Add(1) == most {
			close(full)
		}
		<-full // only if they really run side by side
		working.Add(-1)
		return llmtest.Say("FINDING")
	}, "--settings", fmt.Sprintf(`{"maxSubagents": %d}`, most)).exits(0)
	equal(t, strings.Count(e.last().Result(), "FINDING"), children)
	equal(t, peak.Load(), 0)
	equal(t, cold.Load(), 1)
}

func TestInterruptFlowsDownToSubagents(tt *testing.T) {
	for _, background := range []bool{false, true} {
		tt.Run(fmt.Sprint("background ", background), func(tt *testing.T) {
			t := newTrial(tt)
			t.fifo("alive")
			f := new(family)
			t.model.Play(f.script(llmtest.Steps(llmtest.Use(delegate("TASK-1", args{"run_in_background": background}))),
				map[string]llmtest.Script{"TASK-1": llmtest.Steps(llmtest.Use(bash("sleep 600 > alive")))}))
			p := t.start("-p", "Do the task.")
			held, err := os.Open(t.path("alive")) // once the command has opened it too
			t.must(err)
			defer held.Close()
			t.must(p.Process.Signal(os.Interrupt))
			p.wait().exits(130)
			t.must(held.SetReadDeadline(time.Now().Add(hangLimit)))
			if _, err := held.Read(make([]byte, 1)); os.IsTimeout(err) {
				t.Error("the child's command lives on")
			}
			t.run(llmtest.Steps(), "--continue").exits(0)
		})
	}
}

func TestSubagentKeepsItsTaskThroughCompaction(tt *testing.T) {
	t := newTrial(tt)
	steps, compacted := 0, false
	var last *llmtest.Request
	t.run(func(r *llmtest.Request) llmtest.Reply {
		switch {
		case !isChild(r):
			return llmtest.Steps(llmtest.Use(delegate("TASK-1", nil)))(r)
		case strings.Contains(strings.ToLower(r.Said), "summar"):
			compacted = true
			return llmtest.Say("I printed many numbers, and will go on printing more of them until the work is done.")
		}
		if last, steps = r, steps+1; steps > 8 {
			return llmtest.Say("FINDING")
		}
		return llmtest.Use(bash(fmt.Sprintf("seq %d 1500", steps)))
	}, "--settings", `{"compactAtTokens": 6000}`).exits(0)
	equal(t, compacted, true)
	t.has(string(last.Body), "TASK-1")
}

func TestSubagentStopHookHoldsAChild(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/settings.json", `{"hooks": {"SubagentStop": [{"matcher": "general-purpose", "hooks": [{"type": "command",
		"command": "grep -q '\"stop_hook_active\":true' || { echo MORE-1 >&2; exit 2; }"}]}]}}`)
	f, e := t.withChild(nil, nil, llmtest.Say("first"), llmtest.Say("second"))
	e.exits(0)
	t.has(f.last("TASK-1").Said, "MORE-1")
	equal(t, f.last("").Result(), "second")
}

func TestSkillForksIntoASubagent(tt *testing.T) {
	t := newTrial(tt)
	t.put(".claude/skills/audit/SKILL.md", "---\ndescription: audits\ncontext: fork\nagent: Explore\n---\nTASK-1 on $ARGUMENTS\n")
	f := new(family)
	t.model.Play(f.script(llmtest.Steps(), map[string]llmtest.Script{"TASK-1 on auth.go": llmtest.Steps(llmtest.Say("FINDING"))}))
	t.rein("-p", "/audit auth.go").exits(0)
	t.has(f.last("TASK-1 on auth.go").System, "You only look")
	t.has(f.last("").Said, "FINDING")
	t.lacks(string(f.last("").Body), "TASK-1")
}

func TestSubagentsChangesBelongToItsParentsSession(tt *testing.T) {
	t := newTrial(tt)
	_, e := t.withChild(nil, nil, llmtest.Use(bash("echo BY-CHILD > made")))
	e.exits(0)
	id, _ := t.newestSession()
	t.has(t.rein("diff", id).exits(0).stdout, "+BY-CHILD")
}

func TestSubagentIsHeldToItsParentsSkill(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/commands/careful.md", "---\ndisallowed-tools: Bash(rm *)\n---\nCareful.")
	t.put("f", "kept")
	f := new(family)
	t.model.Play(f.script(llmtest.Steps(llmtest.Use(delegate("TASK-1", nil))), map[string]llmtest.Script{"TASK-1": llmtest.Steps(llmtest.Use(bash("rm f")))}))
	t.rein("-p", "/careful").exits(0)
	t.has(f.last("TASK-1").Result(), "a skill rules out")
	equal(t, t.get("f"), "kept")
}

func TestHookSeesWhereAChildIs(tt *testing.T) {
	t := newTrial(tt)
	t.put("sub/file", "")
	t.put("~/.claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "cat >&2; exit 2"}]}]}}`)
	f, e := t.withChild(nil, nil, llmtest.Use(bash("cd sub")), llmtest.Use(call("Write", args{"file_path": "made", "content": ""})))
	e.exits(0)
	t.has(f.last("TASK-1").Result(), `"file_path":"`+t.path("sub/made"), `"agent_type":"general-purpose"`)
	id, _ := t.newestSession()
	t.has(f.last("TASK-1").Result(), `"session_id":"`+id)
}

func TestSubagentWhoseGuardCannotRunIsNotStarted(tt *testing.T) {
	t := newTrial(tt)
	t.put(".claude/agents/reader.md", "---\ndescription: x\nhooks:\n  PreToolUse:\n    - hooks:\n        - command: ./only-select\n---\n")
	t.has(t.try(delegate("x", args{"subagent_type": "reader"}))[0].Text, "cannot be loaded", "move its PreToolUse hooks")
}

func TestSubagentInAWorktreeIsHeldToItsParentsPathRules(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/commands/careful.md", "---\ndisallowedTools: Edit(/src/**) Edit(${CLAUDE_PROJECT_DIR}/lib/**)\n---\nCareful.")
	t.sh("git init -q; mkdir src lib; touch src/a lib/a; git add .; git commit -qm a")
	write := func(name string) llmtest.Call { return call("Write", args{"file_path": name, "content": "x"}) }
	f := new(family)
	t.model.Play(f.script(llmtest.Steps(llmtest.Use(delegate("TASK-1", args{"isolation": "worktree"}))),
		map[string]llmtest.Script{"TASK-1": llmtest.Steps(llmtest.Use(write("src/b"), write("lib/b"), bash("rm src/a"), write("free")))}))
	t.rein("-p", "/careful").exits(0)
	for i, r := range f.requests["TASK-1"][1].Results {
		equal(t, strings.Contains(r.Text, "a skill rules out"), i < 3)
	}
}

func TestSubagentTypePastThoseInThePromptIsFound(tt *testing.T) {
	t := newTrial(tt)
	for i := range 60 {
		t.put(fmt.Sprintf(".claude/agents/t%02d.md", i), fmt.Sprintf("---\ndescription: x\n---\nROLE-%d", i))
	}
	f, e := t.withChild(args{"subagent_type": "t59"}, nil)
	e.exits(0)
	t.has(f.last("").System, "- t47", "and 12 more")
	t.has(f.last("TASK-1").System, "ROLE-59")
}
