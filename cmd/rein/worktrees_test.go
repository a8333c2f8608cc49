package main

import (
	"encoding/json"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

const worktreeFirstCommit = `git init -q; echo one >file; mkdir src; echo s >src/s; printf '.env\n*.log\n' >.gitignore; git add .; git commit -qm first`

func worktreeTrial(tt *testing.T) *trial {
	t := newTrial(tt)
	t.sh(worktreeFirstCommit)
	return t
}

type worktreeEntry struct {
	Name, Dir, Branch string
	InUse, Landed     bool
}

func (t *trial) worktreeList() (all []worktreeEntry) {
	t.Helper()
	for line := range strings.Lines(t.rein("worktrees", "--json").exits(0).stdout) {
		var e worktreeEntry
		t.must(json.Unmarshal([]byte(line), &e))
		all = append(all, e)
	}
	return all
}

func (t *trial) worktreeOnly() worktreeEntry {
	t.Helper()
	all := t.worktreeList()
	if len(all) != 1 {
		t.Fatalf("worktrees: %v", all)
	}
	return all[0]
}

// worktreeChild has an isolated subagent make each call in a step of its own.
// It returns their results, and how rein ended.
func (t *trial) worktreeChild(flags []string, calls ...llmtest.Call) (results []string, report string, e ending) {
	t.Helper()
	var replies []llmtest.Reply
	for _, c := range calls {
		replies = append(replies, llmtest.Use(c))
	}
	f, e := t.withChild(args{"isolation": "worktree"}, flags, replies...)
	e.exits(0)
	for i, r := range f.requests["TASK-1"] {
		if i > 0 {
			results = append(results, r.Result())
		}
	}
	if len(results) != len(calls) {
		t.Fatalf("%d results for %d calls: %s", len(results), len(calls), f.last("").Result())
	}
	return results, f.last("").Result(), e
}

func worktreeWrite(path, content string) llmtest.Call {
	return call("Write", args{"file_path": path, "content": content})
}

func worktreeRead(path string) llmtest.Call { return call("Read", args{"file_path": path}) }

// worktreeTake runs the command that a report ends with.
func (t *trial) worktreeTake(report string) {
	t.Helper()
	_, command, _ := strings.Cut(report, "To take it: ")
	t.sh(command)
}

func TestWorktreeKeepsASubagentsWorkAndSaysWhere(tt *testing.T) {
	t := worktreeTrial(tt)
	before := t.sh("echo staged >file; git add file; echo draft >untracked; git status --porcelain")
	results, report, e := t.worktreeChild(nil, worktreeRead("file"), worktreeRead("untracked"), worktreeWrite("new", "made\n"))
	t.has(results[0]+results[1], "staged", "draft")
	equal(t, t.sh("git status --porcelain"), before)
	tree := t.worktreeOnly()
	t.has(report, tree.Dir, tree.Branch, "new | 1 +")
	t.has(e.stderr, tree.Dir)
	equal(t, t.sh("git show "+tree.Branch+":new"), "made\n")

	t.has(t.rein("worktrees", "clean").exits(0).stdout, "Kept "+tree.Dir, "commits on "+tree.Branch)
	t.worktreeTake(report)
	equal(t, t.get("new"), "made\n")
	t.has(t.rein("worktrees", "clean").exits(0).stdout, "Removed")
	equal(t, t.sh("git worktree list | wc -l | tr -d ' '; git branch"), "1\n* main\n")
}

func TestWorktreeWithNoWorkIsRemoved(tt *testing.T) {
	t := worktreeTrial(tt)
	_, report, _ := t.worktreeChild(nil, worktreeRead("file"))
	t.lacks(report, "worktree")
	equal(t, len(t.worktreeList()), 0)
	equal(t, t.sh("git branch"), "* main\n")
}

func TestWorktreeOutsideGit(tt *testing.T) {
	t := newTrial(tt)
	f, _ := t.withChild(args{"isolation": "worktree"}, nil)
	t.has(f.last("").Result(), "not in a repository", "git init")
	t.has(t.rein("-p", "x", "--worktree", "w").exits(1).stderr, "not in a repository")
	t.has(t.rein("worktrees").exits(1).stderr, "not in a repository")
}

func TestWorktreeChildCannotWriteToTheCheckoutInAnyMode(tt *testing.T) {
	t := worktreeTrial(tt)
	for _, flags := range [][]string{{"--allowedTools", "Edit(/" + t.dir + "/**)", "--add-dir", t.dir}, {"--dangerously-skip-permissions"}} {
		results, _, _ := t.worktreeChild(flags, worktreeWrite(t.path("new"), "x"))
		t.has(results[0], "is not in your worktree")
		equal(t, t.exists("new"), false)
	}
}

func TestWorktreeHasTheProjectsRules(tt *testing.T) {
	t := worktreeTrial(tt)
	t.put(".rein/settings.json", `{"permissions": {"deny": ["Edit(/gen/**)", "Read(/`+t.dir+`/src/s)", "Read(~/proj*/private)"], "allow": ["Edit(docs/**)"]}}`)
	t.put("private", "HIDDEN-1")
	calls := []llmtest.Call{worktreeWrite("gen/x", "x"), worktreeRead("src/s"), worktreeWrite("private", "x"), worktreeWrite("other", "x"), worktreeWrite("docs/x", "x"), worktreeWrite(t.path("docs/y"), "y")}
	flags := []string{"--trust", "--permission-mode", "default"}
	inChild, _, _ := t.worktreeChild(flags, calls...)
	var inMain []string
	for _, r := range t.tryWith(append(flags, "-w", "mine"), calls...) {
		inMain = append(inMain, r.Text)
	}
	for _, results := range [][]string{inChild, inMain} {
		for _, denied := range results[:3] {
			t.has(denied, "the deny rule")
		}
		t.has(results[3], "needs the user's approval")
		t.lacks(results[4], "Not run")
		t.has(results[5], "Not run")
	}
	t.lacks(t.sh("git log --all -p"), "HIDDEN-1")
	t.has(t.try(worktreeRead(t.worktreeList()[0].Dir + "/src/s"))[0].Text, "the deny rule")
}

func TestWorktreeGetsNoKey(tt *testing.T) {
	t := worktreeTrial(tt)
	t.put(".env", "ANTHROPIC_API_KEY="+testKey)
	t.put(".envrc", "export ANTHROPIC_API_KEY="+testKey) // which git does not ignore
	t.put("wanted.log", "log")
	t.playWith([]string{"-w", "w", "--settings", `{"worktree": {"copy": [".env", "*.log"]}}`})
	dir := t.worktreeOnly().Dir
	equal(t, t.get(dir+"/wanted.log"), "log")
	t.lacks(t.get(dir+"/.env")+t.get(dir+"/.envrc")+t.sh("git cat-file --batch --batch-all-objects"), testKey)
}

func TestWorktreeChildRunsTheProjectsHooks(tt *testing.T) {
	t := worktreeTrial(tt)
	t.sh("echo .rein >>.git/info/exclude")
	t.put(".rein/guard", `echo "refused in $PWD" >&2; exit 2`)
	t.put(".rein/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [{"command": "sh $CLAUDE_PROJECT_DIR/.rein/guard"}]}]}}`)
	results, _, _ := t.worktreeChild([]string{"--trust"}, worktreeWrite("new", "x"))
	t.has(results[0], "refused in "+t.path("~/.local/share/rein/worktrees"))
}

func TestWorktreeFlag(tt *testing.T) {
	t := worktreeTrial(tt)
	project := t.dir
	t.dir = t.path("src")
	t.has(t.rein("-p", "x", "-c", "-w", "fix").exits(1).stderr, "does not exist")
	t.has(t.rein("-p", "x", "-w", "../up").exits(1).stderr, "cannot name a worktree")
	t.playWith(nil, llmtest.Use(worktreeWrite("home", "HOME-1")))
	e := t.playWith([]string{"-w", "Fix"}, llmtest.Use(worktreeWrite("away", "AWAY-1")))
	tree := t.worktreeOnly()
	t.has(e.stderr, tree.Dir, "rein/fix/work")
	equal(t, t.get(tree.Dir+"/src/away")+t.get(tree.Dir+"/src/home"), "AWAY-1HOME-1")
	equal(t, t.exists("away"), false)

	there, here := t.playWith([]string{"-c", "-w", "fix"}).last(), t.playWith([]string{"-c"}).last()
	equal(t, [4]bool{there.Has("AWAY-1"), there.Has("HOME-1"), here.Has("AWAY-1"), here.Has("HOME-1")}, [4]bool{true, false, false, true})

	t.rein("undo", "--yes").exits(0) // each checkout has its own
	equal(t, t.exists("home"), false)
	equal(t, t.exists(tree.Dir+"/src/away"), true)
	t.dir = tree.Dir + "/src"
	equal(t, t.playWith([]string{"-c"}).last().Has("AWAY-1"), true)
	t.rein("undo", "--yes").exits(0)
	equal(t, t.exists("away"), false)
	t.dir = project
	equal(t, t.worktreeOnly().Landed, true)
}

func TestWorktreeHasTheProjectsTrustAndNotItsOwnSettings(tt *testing.T) {
	t := worktreeTrial(tt)
	t.sh("echo .rein >>.git/info/exclude")
	t.put(".rein/settings.local.json", `{"permissions": {"defaultMode": "default", "allow": ["Edit(ok)"]}}`)
	t.rein("trust", "--yes").exits(0)
	t.lacks(t.playWith([]string{"-w", "w"}).stderr, "not trusted")
	t.dir = t.worktreeOnly().Dir
	t.put(".rein/settings.local.json", `{"permissions": {"allow": ["Edit"]}}`)
	results := t.tryWith([]string{"--trust"}, worktreeWrite("ok", "x"), worktreeWrite("other", "x"))
	equal(t, [2]bool{results[0].IsError, results[1].IsError}, [2]bool{false, true})
}

func TestWorktreeSetupNeedsASandboxOrARule(tt *testing.T) {
	t := worktreeTrial(tt)
	t.put("~/.config/rein/settings.json", `{"sandbox": {"enabled": false}, "worktree": {"setup": "touch built.log"}}`)
	f, _ := t.withChild(args{"isolation": "worktree"}, nil)
	t.has(f.last("").Result(), "was not run", "--allowedTools 'Bash(touch built.log)'")
	equal(t, len(t.worktreeList()), 0)

	t.has(t.playWith([]string{"-w", "w"}).stderr, "is not set up")
	built := t.worktreeOnly().Dir + "/built.log"
	equal(t, t.exists(built), false)
	allowed := []string{"-w", "w", "--allowedTools", "Bash(touch built.log)"}
	t.playWith(allowed)
	t.sh("rm " + built)
	t.playWith(allowed) // it runs once
	equal(t, t.exists(built), false)
}

func TestWorktreeSetupFailure(tt *testing.T) {
	t := worktreeTrial(tt)
	for setup, want := range map[string]string{`"echo no; echo BROKEN-$((1+1)); exit 3"`: "exit status 3\nno\nBROKEN-2", `"sleep 100", "setupTimeoutSeconds": 0.05`: "setupTimeoutSeconds"} {
		f, _ := t.withChild(args{"isolation": "worktree"}, []string{"--dangerously-skip-permissions", "--settings", `{"worktree": {"setup": ` + setup + `}}`})
		t.has(f.last("").Result(), want)
		equal(t, len(t.worktreeList()), 0)
	}
	t.has(t.rein("-p", "x", "--settings", `{"worktree": {"copy": ["../x"]}}`).exits(1).stderr, "worktree.copy")
}

func TestWorktreesCommand(tt *testing.T) {
	t := worktreeTrial(tt)
	t.has(t.rein("worktrees").exits(0).stderr, "no worktrees")
	t.playWith([]string{"-w", "idle"})
	t.playWith([]string{"-w", "busy"}, llmtest.Use(worktreeWrite("new", "text\x1b[2J\n")))
	t.has(t.rein("worktrees", "list").exits(0).stdout, "rein/idle/work", "nothing that has not landed", "uncommitted changes to new")
	shown := t.rein("worktrees", "show", "busy").exits(0).stdout
	t.has(shown, "+text␛[2J")
	t.has(t.rein("worktrees", "show", "other").exits(1).stderr, "does not exist")

	t.has(t.rein("worktrees", "clean").exits(0).stdout, "Removed idle.", "Kept ")
	t.has(t.rein("worktrees", "clean", "busy").exits(1).stderr, "--force")
	t.rein("worktrees", "clean", "--force").exits(2)
	t.worktreeTake(shown)
	t.sh("test -s new; rm new")
	dir := t.worktreeOnly().Dir
	t.has(t.rein("worktrees", "clean", "--force", "busy").exits(0).stdout, "Removed busy.")
	equal(t, t.exists(dir), false)
}

func TestWorktreeSurvivesAKill(tt *testing.T) {
	t := worktreeTrial(tt)
	written, over := make(chan struct{}), make(chan struct{})
	defer close(over)
	t.model.Play(new(family).script(llmtest.Steps(llmtest.Use(delegate("TASK-1", args{"isolation": "worktree"}))), map[string]llmtest.Script{
		"TASK-1": func(r *llmtest.Request) llmtest.Reply {
			if r.N > 0 {
				close(written)
				<-over
			}
			return llmtest.Use(worktreeWrite("new", "made"))
		},
	}))
	p := t.start("-p", "Do the task.")
	<-written
	tree := t.worktreeOnly()
	equal(t, tree.InUse, true)
	t.has(t.rein("worktrees", "clean", "--force", tree.Name).exits(1).stderr, "another rein")
	t.must(p.Process.Kill())
	p.wait()
	t.has(t.rein("worktrees", "clean").exits(0).stdout, "Kept "+tree.Dir, "uncommitted changes to new")
	equal(t, t.get(tree.Dir+"/new"), "made")
}

func TestWorktreeAgentRulesGoByTheType(tt *testing.T) {
	t := newTrial(tt)
	results := t.tryWith([]string{"--disallowedTools", "Agent(general-purpose),Task(explore)"}, delegate("a", nil), delegate("b", args{"subagent_type": "Explore"}))
	t.has(results[0].Text, "the deny rule Agent(general-purpose)")
	t.has(results[1].Text, "the deny rule Task(explore)")
}

func TestWorktreeSharesTheProjectsMemory(tt *testing.T) {
	t := worktreeTrial(tt)
	t.playWith([]string{"-w", "w"}, llmtest.Use(memoryCall("save", "setup", "Tests need make db.")))
	t.has(t.play().last().System, "Tests need make db.")
}
