//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/jsonx"
	"rein/llm/llmtest"
	"rein/session"
)

// wideCases time every subcommand and front with next to nothing to do, and
// then, on each thing that can be large, at a usual size and at ten times that.
var wideCases = slices.Concat([]benchCase{{"wide/small", smallInputs}},
	tenfold("files", 10_000, manyFiles), tenfold("sessions", 500, manySessions), tenfold("steps", 1000, manySteps),
	tenfold("skills", 20, manySkills), tenfold("tools", 50, manyTools), tenfold("tasks", 200, manyTasks))

func tenfold(name string, usual int, run func(*rig, int)) (cases []benchCase) {
	for _, n := range []int{usual, 10 * usual} {
		cases = append(cases, benchCase{fmt.Sprintf("wide/%s-%d", name, n), func(r *rig) { run(r, n) }})
	}
	return cases
}

const (
	answer       = "finished"
	sdkPrompt    = `{"type":"user","message":{"role":"user","content":"go"}}`
	acpHandshake = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}`
)

func acp(method string, params args) probe {
	return onPipe("acp", acpHandshake+"\n"+string(jsonx.Encode(args{"jsonrpc": "2.0", "id": 2, "method": method, "params": params})), `"id":2,"jsonrpc":"2.0","result"`)
}

func (r *rig) answerAtOnce() {
	r.model.Play(func(*llmtest.Request) llmtest.Reply { return llmtest.Say(answer) })
}

// fronts times a new session in each front.
func (r *rig) fronts() {
	r.answerAtOnce()
	r.time("-p, one question", command("-p go", answer))
	r.time("the terminal, one question", onTerminal("go", "", answer))
	r.time("the SDK's protocol, one question", onPipe("--input-format stream-json --output-format stream-json", sdkPrompt, `"type":"result"`))
	r.time("acp, a new session", acp("session/new", args{"cwd": r.dir, "mcpServers": []args{}}))
	r.time("serve, until it listens", onPipe("serve --listen 127.0.0.1:0", "", "http://"))
}

// commands times each of lines, which may end in " | " and something that it prints.
func (r *rig) commands(lines ...string) {
	for _, line := range lines {
		line, want, _ := strings.Cut(line, " | ")
		r.time("rein "+line, command(line, want))
	}
}

// call times a new session that makes one call, whose result must hold want.
func (r *rig) call(name string, reply llmtest.Reply, want string, time func(string, probe), flags ...string) {
	r.model.Play(func(req *llmtest.Request) llmtest.Reply {
		if req.N > 0 && len(req.Results) > 0 {
			return llmtest.Say(fmt.Sprint("found: ", strings.Contains(req.Result(), want), " ", req.Result()[:min(300, len(req.Result()))]))
		}
		return reply
	})
	time(name, probe{args: append([]string{"-p", "go"}, flags...), want: "found: true"})
}

func smallInputs(r *rig) {
	r.fronts()
	r.call("-p, one writing command", bash("date >> README.md"), "exit 0", r.time)
	r.commands("--version", "--help", "completion bash", "sessions", "context", "diff | README.md", "undo --list | README.md", "trace", "usage",
		"memory", "skills", "permissions", "permissions explain ls", "tasks", "cron list", "worktrees", "mcp list", "demo")
	r.timeOnce("rein undo", command("undo --yes", "README.md"))
	r.timeOnce("rein redo", command("redo --yes", "README.md"))
	r.timeOnce("rein tasks add", command("tasks add first", ""))
	r.timeOnce("rein cron add", command("cron add @daily report", ""))
	r.timeOnce("rein mcp add", command("mcp add local -- true", ""))
}

func manyFiles(r *rig, n int) {
	for i := range n {
		r.put(fmt.Sprintf("pkg%d/sub%d/f%d.go", i%100, i%(n/20), i), source(i, 40))
	}
	r.commit()
	r.git("repack", "-adq") // as a clone is
	last := fmt.Sprintf("pkg99/sub%d/f%d.go", n/20-1, n-1)
	r.call("the first writing command ever", bash("date >> %s", last), "exit 0", r.timeOnce)
	r.call("the first of a later run", bash("date >> %s", last), "exit 0", r.time)
	r.fronts()
	r.time("the terminal, completing a file's name", onTerminal("", "@"+filepath.Base(last), filepath.Dir(last)))
	r.call("Glob", use("Glob", args{"pattern": "**/" + filepath.Base(last)}), last, r.time)
	r.call("Grep", use("Grep", args{"pattern": fmt.Sprintf(`value%d_\d+ :=`, n-1)}), last, r.time)
	r.commands("diff | "+last, "undo --list | "+last)
	r.timeOnce("rein undo", command("undo --yes", last))
	r.answerAtOnce()
	r.timeOnce("-p in a new worktree", command("-p go --worktree one", answer))
	r.commands("worktrees")
}

// reading returns a script of so many steps, each of which reads some 2 KB.
func reading(r *rig, steps int) llmtest.Script {
	r.put("code.go", source(0, 50))
	taken := 0
	return func(req *llmtest.Request) llmtest.Reply {
		if strings.Contains(req.Said, "Write the summary") {
			return llmtest.Say("What was done so far.")
		}
		if taken++; taken >= steps {
			return llmtest.Say("the last words")
		}
		return bash("cat code.go; echo %d", taken)
	}
}

// onlyLog returns the path of the one session's log.
func (r *rig) onlyLog() string {
	logs, _ := filepath.Glob(filepath.Join(r.home, ".local/state/rein/sessions/*/*/log.jsonl")) // none is reported next
	if r.expect(len(logs) == 1, "one session"); r.err != nil {
		return ""
	}
	return logs[0]
}

// manySessions copies one real session of 20 steps.
func manySessions(r *rig, n int) {
	r.run(reading(r, 20))
	folder := filepath.Dir(r.onlyLog())
	log, err := os.ReadFile(filepath.Join(folder, "log.jsonl"))
	r.err = cmp.Or(r.err, err)
	store, _ := filepath.Rel(r.dir, filepath.Dir(folder)) // both are absolute, unless the run has failed
	for range n - 1 {
		id := session.NewID()
		r.put(filepath.Join(store, id, "log.jsonl"), strings.Replace(string(log), filepath.Base(folder), id, 1))
	}
	r.report("their logs", float64(n*len(log))/(1<<20))
	r.commands(fmt.Sprintf("usage |  %d ", 20*n), "sessions", "sessions -n 0", "context", "trace | step 20")
	r.timeOnce("rein memory search, with no index yet", command("memory search API", "public"))
	r.commands("memory search API | public")
	r.time("the terminal's list of sessions", onTerminal("--resume", "", "public"))
	r.time("acp, the list of sessions", acp("session/list", args{"cwd": r.dir}))
	r.answerAtOnce()
	r.time("-p --continue", command("-p --continue go", answer))
	r.fronts()
}

// manySteps leaves the opening of the trace's page to scripts/interop, which has a browser.
func manySteps(r *rig, n int) {
	r.run(reading(r, n), "--max-turns", fmt.Sprint(2*n), "--max-budget-usd", "10000", "--settings", `{"compactAtTokens": 30000}`)
	log := r.onlyLog()
	if info, err := os.Stat(log); err == nil {
		r.report("the log", float64(info.Size())/(1<<20))
	}
	r.commands(fmt.Sprintf("trace | step %d", n), "trace --html - | </script>", "usage", "context", "sessions")
	r.timeOnce("rein memory search, with no index yet", command("memory search API", "public"))
	r.time("the terminal, resuming", onTerminal("--continue", "", "last"))
	r.time("acp, loading", acp("session/load", args{"sessionId": filepath.Base(filepath.Dir(log)), "cwd": r.dir, "mcpServers": []args{}}))
	r.answerAtOnce()
	r.time("-p --continue", command("-p --continue go", answer))
	r.time("-p --continue --fork-session", command("-p --continue --fork-session go", answer))
}

func manySkills(r *rig, n int) {
	for i := range n {
		r.put(fmt.Sprintf(".claude/skills/topic%d/SKILL.md", i),
			fmt.Sprintf("---\ndescription: Handles topic %d. %s\n---\n%s", i, strings.Repeat("It says when to use it. ", 6), source(i, 100)))
	}
	r.commit()
	r.fronts()
	r.call("loading one", use("Skill", args{"skill": fmt.Sprint("topic", n-1)}), fmt.Sprintf("value%d_99", n-1), r.time)
	r.commands(fmt.Sprint("skills | topic", n-1), "context")
}

func manyTools(r *rig, n int) {
	r.put("../.config/rein/settings.json", string(jsonx.Encode(args{"mcpServers": r.mcpServers(n / toolsEach)})))
	r.fronts()
	r.call("finding one", use("ToolSearch", args{"query": "topic1x7."}), "operation_7", r.time)
	r.commands("mcp list | service-1", "mcp get service-1 | operation_7", "context")
}

// manyTasks makes one chain of them, which is the deepest graph.
func manyTasks(r *rig, n int) {
	calls := use("TaskCreate", args{"subject": "task 1"}).Calls
	for id := 2; id <= n; id++ {
		calls = append(calls, use("TaskCreate", args{"subject": fmt.Sprint("task ", id), "blockedBy": []string{fmt.Sprint(id - 1)}}).Calls...)
	}
	r.call("making them", llmtest.Use(calls...), "#", r.timeOnce, "--settings", `{"compactAtTokens": 900000}`)
	r.call("TaskList", use("TaskList", args{}), "task 1", r.time)
	r.commands(fmt.Sprint("tasks | task ", n), "tasks --json", fmt.Sprint("tasks show ", n), fmt.Sprint("tasks add more --after ", n))
}
