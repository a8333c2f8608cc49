package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"rein"
	"rein/agent"
	"rein/llm/llmtest"
)

// permissionRun makes each call in a step of its own, in this process, and
// gives the answers in turn. It returns the questions and the results.
func (t *trial) permissionRun(o rein.Options, answers []agent.Answer, calls ...llmtest.Call) (asked []agent.Question, results []llmtest.Result) {
	t.Helper()
	var replies []llmtest.Reply
	for _, c := range calls {
		replies = append(replies, llmtest.Use(c))
	}
	t.model.Play(llmtest.Steps(replies...))
	o.Dir, o.Env = t.dir, t.env
	a, err := rein.New(o)
	t.must(err)
	a.Listen(func(e agent.Event) {
		if q, ok := e.What.(agent.Question); ok {
			answer := agent.Answer{Unattended: true}
			if asked = append(asked, q); len(asked) <= len(answers) {
				answer = answers[len(asked)-1]
			}
			_ = a.Answer(q.ID, answer)
		}
	})
	a.Send(agent.Prompt("Do the task."))
	equal(t, a.Run(t.Context()).Reason, agent.Completed)
	t.must(a.Close())
	for _, r := range t.model.Requests()[1:] {
		results = append(results, r.Results...)
	}
	return asked, results
}

func permissionAnswer(key string) agent.Answer { return agent.Answer{Keys: []string{key}} }

// permissionNeedsSandbox skips the test where commands cannot be confined.
func (t *trial) permissionNeedsSandbox() {
	if !strings.HasPrefix(t.rein("permissions", "explain", "make").stdout, "allow") {
		t.Skip("needs a sandbox")
	}
}

func TestPermissionAllowRulesCoverEachPart(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q; mkdir sub")
	results := t.tryWith([]string{"--permission-mode", "default", "--allowedTools", "Bash(cd *) Bash(git *)"},
		bash("cd sub && git status"), bash("ls && rm -r ../sub"), bash("echo x > f"))
	t.has(results[0].Text, "On branch main")
	t.has(results[1].Text, "needs the user's approval", "--allowedTools 'Bash(rm -r ../sub)'")
	t.has(results[2].Text, "needs the user's approval")
	equal(t, t.exists("sub") && !t.exists("sub/f"), true)
}

func TestPermissionDenialIsHeardAndListed(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q; echo draft > draft")
	t.put(".claude/settings.json", "\ufeff{\"permissions\": {\r\n\"deny\": [\"Bash(git clean:*)\", \"Glob\"]}}\r\n")
	e := t.playWith([]string{"--output-format", "json", "--dangerously-skip-permissions"}, llmtest.Use(bash("git status && git clean -fd")))
	t.has(e.last().Result(), "deny rule Bash(git clean:*)", t.path(".claude/settings.json"))
	t.has(fmt.Sprint(e.result()["permission_denials"]), "tool_name:Bash", "git clean -fd")
	t.lacks(strings.Join(e.last().Tools, " "), "Glob")
	equal(t, t.exists("draft"), true)
}

func TestPermissionDestructiveCommandAsks(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q; echo a > f; git add f; git commit -qm a; echo unsaved >> f")
	asked, results := t.permissionRun(rein.Options{}, []agent.Answer{{Keys: []string{"no"}, Text: "stash it instead"}}, bash("git reset --hard"))
	t.has(asked[0].Detail, "git reset --hard", "discards uncommitted work")
	t.has(results[0].Text, "stash it instead")
	equal(t, t.get("f"), "a\nunsaved\n")

	t.permissionRun(rein.Options{}, []agent.Answer{permissionAnswer("once")}, bash("git reset --hard"))
	equal(t, t.get("f"), "a\n")
	t.rein("undo", "--yes").exits(0)
	equal(t, t.get("f"), "a\nunsaved\n")
}

func TestPermissionDeletingWhatUndoLacksAsks(tt *testing.T) {
	t := newTrial(tt)
	t.permissionNeedsSandbox()
	t.put("data/big", "")
	t.put("data/small", "a")
	t.must(os.Truncate(t.path("data/big"), 1<<30))
	results := t.try(bash("rm -r data"), call("Write", args{"file_path": "data/big", "content": ""}), bash("rm data/small"))
	t.has(results[0].Text, "undo could not bring back data/big")
	t.has(results[1].Text, "undo could not bring back data/big")
	equal(t, t.exists("data/big") && !t.exists("data/small"), true)
}

func TestPermissionLetsACommandDeleteItsOwnOutput(tt *testing.T) {
	t := newTrial(tt)
	t.permissionNeedsSandbox()
	t.put(".gitignore", "*.log\n*.gz\n")
	const fill = "head -c 2000000 /dev/urandom > "
	t.sh(fill + "moved.log; " + fill + "packed.log; " + fill + "grown.log")
	results := t.try(bash(fill+"own.log"), bash(fill+"own.log"), bash("rm own.log"),
		bash("cp packed.log copy.log"), bash("mv moved.log new.log"), bash("gzip -1 packed.log"), bash("echo more >> grown.log"),
		bash("rm new.log"), bash("rm packed.log.gz"), bash("rm grown.log"), bash("rm copy.log"))
	for i, r := range results {
		if r.IsError != (i >= 7) {
			t.Errorf("call %d: %s", i, r.Text)
		}
	}
}

func TestPermissionGrantsLastAsLongAsTheySay(tt *testing.T) {
	t := newTrial(tt)
	o := rein.Options{PermissionMode: "default"}
	calls := []llmtest.Call{bash("touch once"), bash("touch session"), bash("touch project")}
	asked, _ := t.permissionRun(o, []agent.Answer{permissionAnswer("once"), permissionAnswer("session"), permissionAnswer("project")},
		append(calls, bash("ls && touch session"), bash("rm session"))...)
	equal(t, len(asked), 4)
	t.has(asked[1].Choices[1].Label, "Bash(touch session)", "this session")
	equal(t, t.exists("once") && t.exists("session") && t.exists("project"), true)

	asked, _ = t.permissionRun(rein.Options{Continue: true}, nil, calls...) // the mode is restored too
	equal(t, len(asked), 1)
	asked, _ = t.permissionRun(o, nil, calls...)
	equal(t, len(asked), 2)
	t.has(t.rein("permissions").exits(0).stdout, "allow  Bash(touch project)")
	equal(t, t.exists(".rein") || t.exists(".claude"), false)
}

func TestPermissionPlanModeRefusesEveryWayToWrite(tt *testing.T) {
	t := newTrial(tt)
	results := t.tryWith([]string{"--permission-mode", "plan", "--allowedTools", "Bash,Edit"},
		bash("cat > f <<EOF\nx\nEOF"), call("Write", args{"file_path": "f", "content": "x"}), bash("echo $((6*7))"))
	t.has(results[0].Text, "plan mode")
	t.has(results[1].Text, "plan mode")
	equal(t, results[2].Text, "42")
	equal(t, t.exists("f"), false)
}

func TestPermissionBypassIsNotResumed(tt *testing.T) {
	t := newTrial(tt)
	write := func(name string) llmtest.Reply {
		return llmtest.Use(call("Write", args{"file_path": name, "content": "x"}))
	}
	first := t.playWith([]string{"--dangerously-skip-permissions"}, write("~/a"))
	e := t.playWith([]string{"--continue"}, write("~/b"))
	equal(t, t.exists("~/a") && !t.exists("~/b"), true)
	t.has(e.stderr, "last ran in bypassPermissions")
	t.has(e.requests[0].Said, "permission mode is now sandbox")
	equal(t, e.requests[0].System, first.requests[0].System)
}

func TestPermissionDeniedReadReachesNoTool(tt *testing.T) {
	t := newTrial(tt)
	t.put("conf/private.txt", "HIDDEN-1")
	t.put("~/.ssh/id_test", "HIDDEN-2")
	t.sh("ln -s conf/private.txt link; ln -s ~/.ssh keys; echo 'cat conf/*' > show.sh")
	for _, result := range t.tryWith([]string{"--disallowedTools", "Read(private.txt)"},
		call("Read", args{"file_path": "link"}), call("Read", args{"file_path": "keys/id_test"}),
		call("Grep", args{"pattern": "HIDDEN", "path": "~", "output_mode": "content"}),
		bash("cat link"), bash("grep -r HIDDEN ."), bash("bash show.sh"), bash("cat keys/*")) {
		t.lacks(result.Text, "HIDDEN-1", "HIDDEN-2")
	}
	t.has(t.tryWith([]string{"--allowedTools", "Read(~/.ssh/id_test)"}, call("Read", args{"file_path": "keys/id_test"}))[0].Text, "HIDDEN-2")
}

func TestPermissionWithoutASandbox(tt *testing.T) {
	t := newTrial(tt)
	results := t.tryWith([]string{"--settings", `{"sandbox": {"enabled": false}}`}, bash("touch f"), bash("echo $((6*7))"))
	t.has(results[0].Text, "no sandbox")
	equal(t, results[1].Text, "42")
	equal(t, t.exists("f"), false)
}

func TestPermissionForAPortOfThisMachine(tt *testing.T) {
	t := newTrial(tt)
	t.permissionNeedsSandbox()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "SERVED") }))
	defer server.Close()
	fetch, flag := llmtest.Use(bash("curl -s "+server.URL)), "--allow-net=localhost:"+server.URL[strings.LastIndex(server.URL, ":")+1:]
	e := t.playWith([]string{"--output-format", "json"}, fetch)
	t.lacks(e.last().Result(), "SERVED")
	t.has(e.last().Result(), flag)
	t.has(fmt.Sprint(e.result()["permission_denials"]), "tool_name:Net", "host:localhost")
	t.has(t.playWith([]string{flag}, fetch).last().Result(), "SERVED")
}

func TestPermissionExplain(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("ANTHROPIC_API_KEY=")
	t.put("~/.claude/settings.json", `{"permissions": {"deny": ["Bash(curl *)"], "allow": ["Bash(make"]}}`)
	t.put(".claude/settings.json", `{"permissions": {"allow": ["Bash(git push)"]}}`)
	explain := func(args ...string) string {
		return t.rein(append([]string{"permissions", "explain"}, args...)...).exits(0).stdout
	}
	t.has(explain("ls && /usr/bin/curl x"), "deny (in sandbox mode)", "Bash(curl *) from "+t.path("~/.claude/settings.json"))
	t.has(explain("git push"), "ask", "pushes to another repository", "--allowedTools 'Bash(git push)'")
	t.has(explain("--trust", "git push"), "allow", "Bash(git push) from "+t.path(".claude/settings.json"))
	t.has(explain("--allowed-tools", "Bash(git *)", "git push"), "allow", "from --allowedTools")
	t.has(explain("--permission-mode", "dontAsk", "make"), "deny", "dontAsk")

	e := t.rein("permissions", "--allow-net").exits(0)
	t.has(e.stdout, "mode: sandbox", "deny   Bash(curl *)", "Net(registries)  --allow-net")
	t.has(e.stderr, `"Bash(make" is malformed`, "rein trust")
	t.has(t.rein("permissions", "--disallowedTools", "Bash(ls").exits(1).stderr, "--disallowedTools", "Tool(specifier)")
	t.rein("permissions", "explain").exits(2)
}

func TestPermissionSettingsCanForbidQuestions(tt *testing.T) {
	t := newTrial(tt)
	asked, results := t.permissionRun(rein.Options{Settings: `{"permissions": {"denyInsteadOfPrompting": true}}`}, nil, bash("git push"))
	equal(t, len(asked), 0)
	t.has(results[0].Text, "needs the user's approval")
}

func TestPermissionListKeepsToTheSettingSources(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/settings.json", `{"permissions": {"allow": ["Bash(make)"]}}`)
	t.has(t.rein("permissions").exits(0).stdout, "Bash(make)")
	t.lacks(t.rein("permissions", "--setting-sources", "project").exits(0).stdout, "Bash(make)")
}
