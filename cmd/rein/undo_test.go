package main

import (
	"os"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

// undoScript has the model run a script, whose content no permission rule sees.
func (t *trial) undoScript(script string) llmtest.Reply {
	file, err := os.CreateTemp(t.dir, ".script-")
	t.must(err)
	_, err = file.WriteString(script)
	t.must(err)
	t.must(file.Close())
	return llmtest.Use(bash("bash -e " + file.Name()))
}

// undoRun runs one prompt, with a step for each script.
func (t *trial) undoRun(scripts ...string) ending {
	t.Helper()
	return t.undoRunWith(nil, scripts...)
}

func (t *trial) undoRunWith(flags []string, scripts ...string) ending {
	t.Helper()
	var replies []llmtest.Reply
	for _, script := range scripts {
		replies = append(replies, t.undoScript(script))
	}
	e := t.playWith(flags, replies...)
	for _, r := range e.requests[1:] {
		if r.Results[0].IsError {
			t.Fatalf("a script failed: %s", r.Result())
		}
	}
	return e
}

// undoUnconfined lets a script reach git's config and hooks too.
var undoUnconfined = []string{"--dangerously-skip-permissions"}

func (t *trial) undo(flags ...string) string {
	t.Helper()
	return t.rein(append([]string{"undo", "--yes"}, flags...)...).exits(0).stdout
}

// undoFiles describes the project's files: names, kinds, modes, targets and bytes.
func (t *trial) undoFiles() string {
	t.Helper()
	return t.sh(`find . -name .git -prune -o -name '.script-*' -o -print | sort | while IFS= read -r f; do
		echo "$f $(ls -ld "$f" | cut -c1-10) $(readlink "$f") $([ -f "$f" ] && cksum <"$f")"; done`)
}

func TestUndoRestoresWhatTheShellDid(tt *testing.T) {
	t := newTrial(tt)
	t.sh(`printf 'a\r\nb\r\n' >crlf; echo KEY=1 >.env; chmod 600 .env; echo .env >.gitignore; mkdir -p empty src/deep
		echo old >src/deep/f; echo run >tool; chmod 755 tool; ln -s src/deep/f link; echo text >becomes-folder`)
	before := t.undoFiles()
	t.undoRun(`sed -i.bak s/a/x/ crlf; rm .env; rmdir empty`, `rm -r src becomes-folder; mkdir becomes-folder; chmod 644 tool; ln -sfn tool link; mkdir -p n/e; echo w >n/e/w`)
	after := t.undoFiles()

	t.setenv("ANTHROPIC_API_KEY=")
	t.has(t.undo(), "Do the task.", "restore  crlf", "restore  .env", "delete   n/e/w", "restore  empty/")
	equal(t, t.undoFiles(), before)
	t.has(t.undo(), "nothing to undo")
	t.rein("redo", "--yes").exits(0)
	equal(t, t.undoFiles(), after)
	t.has(t.rein("redo", "--yes").exits(0).stdout, "nothing to redo")
}

func TestUndoAsksFirst(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "old\n")
	t.undoRun("echo new >f")
	t.has(t.rein("undo").exits(1).stdout, "restore  f")
	equal(t, t.get("f"), "new\n")
	t.stdin = strings.NewReader("y\n")
	t.rein("undo").exits(0)
	equal(t, t.get("f"), "old\n")
}

func TestUndoGoesBackPromptByPrompt(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "0\n")
	t.undoRun("echo 1 >f")
	t.undoRunWith([]string{"--continue"}, "echo 2 >f; touch g")
	t.undoRun("true")
	list := t.rein("undo", "--list").exits(0).stdout
	t.has(list, "    f, g\n", "    f\n")
	equal(t, strings.Count(list, "Do the task."), 2)
	for _, step := range []struct{ command, want string }{{"undo", "1\n"}, {"undo", "0\n"}, {"redo", "1\n"}, {"redo", "2\n"}} {
		t.rein(step.command, "--yes").exits(0)
		equal(t, t.get("f"), step.want)
	}
	t.has(t.rein("undo", "nosuchid").exits(1).stderr, "--list")
}

func TestUndoCoversTheFileTools(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "one\n")
	t.put("node_modules/p/index.js", "two\n")
	before := t.undoFiles()
	t.try(
		call("Read", args{"file_path": "f"}), call("Edit", args{"file_path": "f", "old_string": "one", "new_string": "1"}),
		call("Read", args{"file_path": "node_modules/p/index.js"}), call("Write", args{"file_path": "node_modules/p/index.js", "content": "2\n"}),
		call("Write", args{"file_path": "new/deep/file", "content": "3\n"}),
	)
	equal(t, t.get("f")+t.get("node_modules/p/index.js")+t.get("new/deep/file"), "1\n2\n3\n")
	t.undo()
	equal(t, t.undoFiles(), before)
}

func TestUndoKeepsWhatTheUserDidDuringTheRun(tt *testing.T) {
	t := newTrial(tt)
	t.put("saved", "first draft\n")
	t.put("shared", "1\n2\n3\n4\n5\n")
	steps := llmtest.Steps(t.undoScript("sed -i.bak s/1/one/ shared"), t.undoScript("rm saved; sed -i.bak s/3/three/ shared"))
	t.run(func(r *llmtest.Request) llmtest.Reply {
		switch r.N {
		case 1: // as late as can be: the next command follows at once
			t.put("saved", "second draft\n")
			t.put("mine", "mine\n")
			t.put("shared", "one\n2\n3\n4\nfive\n")
		case 2:
			t.put("last", "last\n")
		}
		return steps(r)
	}).exits(0)
	equal(t, t.exists("saved"), false)
	t.has(t.undo(), "merge    shared")
	equal(t, t.get("saved")+t.get("mine")+t.get("last"), "second draft\nmine\nlast\n")
	equal(t, t.get("shared"), "1\n2\n3\n4\nfive\n")
}

func TestUndoNeverSilentlyOverwrites(tt *testing.T) {
	t := newTrial(tt)
	t.put("both", "old\n")
	t.put("remade", "old\n")
	t.undoRun("echo agent >both; echo agent >made; rm remade; mkdir d; touch d/agent")
	t.sh("echo user >both; echo user >>made; echo user >remade; touch d/user")
	out := t.undo()
	t.has(out, "leave    both: changed since", "leave    made: changed since", "leave    remade: changed since", "leave    d/: is not empty", "--force")
	equal(t, t.get("both")+t.get("made")+t.get("remade")+t.sh("ls d"), "user\nagent\nuser\nuser\nuser\n")

	t.undo(strings.Fields(out)[1], "--force")
	equal(t, t.get("both")+t.get("made")+t.get("remade")+t.sh("ls d"), "old\nold\nuser\n")
	t.rein("redo", "--yes").exits(0)
	equal(t, t.get("both")+t.get("made")+t.get("remade")+t.sh("ls d"), "user\nagent\nuser\nuser\nagent\nuser\n")
}

func TestUndoAfterAKillInMidCommand(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "old\n")
	t.put("gone", "old\n")
	t.fifo("reached")
	t.fifo("never")
	before := t.undoFiles()
	t.model.Play(llmtest.Steps(t.undoScript("echo 1 >first"), t.undoScript("echo new >f; rm gone; touch made; echo >reached; read -t 20 <>never")))
	p := t.start("-p", "Do the task.")
	t.await("reached")
	t.must(p.Process.Kill())
	p.wait()
	t.sh("echo 1<>never") // in case no sandbox ended the script
	t.undo()
	equal(t, t.undoFiles(), before)
}

func TestUndoNamesWhatItCouldNotCapture(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.config/rein/settings.json", `{"undo": {"maxFileMB": 1}}`)
	big := strings.Repeat("x", 1<<20+1)
	t.put("big", big)
	t.put("moved", big)
	t.put("grows", "small\n")
	e := t.undoRun("cp big new; cp big grows; rm big; mv moved elsewhere; mkdir -p node_modules/p")
	t.has(e.stderr, "Undo does not cover", "Undo cannot bring back", "big (too large)")
	t.has(t.undo(), "big: was not captured: too large", "new: is not captured: too large", "node_modules/: is not captured")
	equal(t, t.get("new") == big && t.get("elsewhere") == big && t.exists("node_modules/p"), true)
	equal(t, t.get("grows"), "small\n")
}

func TestUndoInTheHomeDirectory(tt *testing.T) {
	t := newTrial(tt)
	t.dir = t.home
	t.has(t.play(llmtest.Use(bash("echo hello"))).stderr, "Undo does not cover "+t.home)
	t.has(t.undo(), "nothing to undo")
}

func TestUndoCoversAddedFolders(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/lib/f", "old\n")
	t.undoRunWith([]string{"--add-dir", t.path("~/lib")}, "echo new >../lib/f")
	t.has(t.undo(), "restore  "+t.path("~/lib/f"))
	equal(t, t.get("~/lib/f"), "old\n")
}

func TestUndoFollowsNoLink(tt *testing.T) {
	t := newTrial(tt)
	for _, name := range []string{"a/f", "b/f", "c"} {
		t.put(name, "inside\n")
	}
	t.put("~/outside/f", "outside\n")
	t.undoRun("rm -r a c; ln -s ../outside a; ln -s ../outside/f c; echo agent >b/f")
	t.sh("rm -r b; echo agent >../outside/f; ln -s ../outside b")
	t.undo("--force")
	equal(t, t.get("~/outside/f"), "agent\n")
	equal(t, t.sh("[ ! -L a ] && [ ! -L c ] && cat a/f c"), "inside\ninside\n")
}

func TestUndoSaysWhenTheStoreFails(tt *testing.T) {
	t := newTrial(tt)
	t.undoRun("touch a")
	t.sh("cd ~/.local/state/rein/projects/*/undo; rm -r blobs; touch blobs")
	t.has(t.undoRun("touch b").stderr, "may not be undoable", "blobs")
}

func TestUndoSettingsAreChecked(tt *testing.T) {
	t := newTrial(tt)
	t.has(t.run(llmtest.Steps(), "--settings", `{"undo": {"maxDays": 0}}`).exits(1).stderr, "undo.maxDays")
	t.undoRunWith([]string{"--settings", `{"undo": {"enabled": false}}`}, "touch a")
	t.has(t.undo(), "nothing to undo")
}

func TestUndoDiffIsAPatchOfTheAgentsWork(tt *testing.T) {
	t := newTrial(tt)
	t.sh(`git init -q; printf 'a\r\nb' >f; echo x >gone; echo x >tool; printf '\0a' >binary`)
	t.undoRun("touch other-session")
	t.sh("echo user >mine")
	before := t.undoFiles()
	t.undoRun(`printf 'a\r\nc' >f; rm gone; chmod +x tool; ln -s f link; touch empty`)
	t.undoRunWith([]string{"--continue"}, `printf '\033[2Jx\n' >"$(printf 'odd\033name')"`)
	patch := t.rein("diff").exits(0).stdout
	t.has(patch, "-b\n", "+c\n", `odd\033name`, "new mode 100755")
	t.lacks(patch, "mine", "other-session")
	t.put("~/patch", patch)
	t.sh("git apply -R ~/patch")
	equal(t, t.undoFiles(), before)

	t.undoRun(`printf '\0b' >binary`)
	t.has(t.rein("diff").exits(0).stdout, "Binary files a/binary and b/binary differ")
	t.has(t.rein("diff", "zzz").exits(1).stderr, "rein sessions")
}

func TestUndoShowsEscapesInert(tt *testing.T) {
	t := newTrial(tt)
	t.undoRun(`touch "$(printf 'a\033[2J\nb')"`)
	t.lacks(t.rein("undo", "--list").stdout+t.undo(), "\x1b", "\nb")
}
