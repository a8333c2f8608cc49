//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"rein/llm"
	"rein/llm/llmtest"
)

func TestServeWorksOnABranch(tt *testing.T) {
	t := serveTrial(tt, serveWrite("new.txt", "two\n"), llmtest.Say("Written."))
	s := serveStart(t)
	path := s.create(args{"prompt": "Add a file, please."})
	c := s.follow(path)
	done := c.idle()
	equal(t, done.Get("stop.reason").Str, "completed")
	t.has(c.seen, "Add a file, please.", "Written.")
	equal(t, t.exists("new.txt"), false)
	equal(t, t.sh("git show "+done.Get("branch").Str+":new.txt"), "two\n")
	t.put("~/patch", s.call(200, "GET", path+"/diff", ""))
	t.sh("git apply --check ~/patch")
	t.has(t.get("~/patch"), "+two\n")
	t.has(s.call(200, "GET", "/v1/sessions", ""), `"title":"Add a file, please."`)
	t.has(s.call(200, "GET", "/v1/openapi.yaml", ""), "openapi: 3.1")

	t.has(s.call(200, "DELETE", path, ""), "commits on rein/add-a-file-please-")
	s.call(404, "GET", path, "")
	_, err := io.ReadAll(c.lines) // the stream ends with the session
	t.must(err)
	t.sh(done.Get("take").Str)
	equal(t, t.get("new.txt"), "two\n")

	// One that leaves no work leaves no branch.
	path = s.create(args{"prompt": "Look."})
	s.follow(path).idle()
	t.has(s.call(200, "DELETE", path, ""), `"kept":""`)
	equal(t, t.sh("git branch --list 'rein/look-*'"), "")
	s.stop(syscall.SIGTERM)
}

func TestServeSaysThatWorkIsNotOnTheBranch(tt *testing.T) {
	t := serveTrial(tt, llmtest.Use(bash(`echo two >new.txt; touch "$(git rev-parse --git-common-dir)/$(git symbolic-ref HEAD).lock"`)))
	s := serveStart(t, "--dangerously-skip-permissions")
	notices := s.follow(s.create(args{"prompt": "Go."})).idle().Get("notices").Raw
	t.has(notices, "could not be committed")
	t.lacks(notices, "The work goes to")
}

func TestServeWorksInPlaceWithoutGit(tt *testing.T) {
	t := newTrial(tt)
	t.model.Play(llmtest.Steps(serveWrite("new.txt", "two\n")))
	s := serveStart(t)
	t.has(s.call(400, "POST", "/v1/sessions", `{"prompt": "Go.", "worktree": true}`), "needs git")
	path := s.create(args{"prompt": "Go."})
	s.follow(path).idle()
	equal(t, t.get("new.txt"), "two\n")
	t.put("mine.txt", "not the session's\n")
	patch := s.call(200, "GET", path+"/diff", "")
	t.has(patch, "+two")
	t.lacks(patch, "mine.txt")
}

func TestServeAsks(tt *testing.T) {
	t := serveTrial(tt, serveWrite("a.txt", "A\n"), serveWrite("b.txt", "B\n"))
	s := serveStart(t)
	path := s.create(args{"prompt": "Go.", "permission_mode": "default"})
	q := s.follow(path).asked()
	t.has(q.Get("diff").Str, "+A")
	t.lacks(q.Get("choices").Raw, `"project"`)
	for _, body := range []string{`{}`, `{"keys": ["project"]}`, `{"keys": ["once", "no"]}`} {
		s.answer(400, path, q, body)
	}
	s.answer(200, path, q, `{"keys": ["once"]}`)
	s.answer(404, path, q, `{"keys": ["once"]}`)
	c := s.follow(path) // one who comes late is asked too
	s.answer(200, path, c.asked(), `{"text": "Call it c.txt."}`)
	equal(t, t.sh("git ls-tree --name-only "+c.idle().Get("branch").Str), "a.txt\nfile\n")
	t.has(t.model.Requests()[2].Result(), "said no", "Call it c.txt.")
}

func TestServeShowsASubagentAndItsQuestion(tt *testing.T) {
	t := serveTrial(tt, llmtest.Use(call("Agent", args{"description": "scribe", "prompt": "Write.", "run_in_background": false})), serveWrite("a.txt", "A\n"))
	s := serveStart(t, "--permission-mode", "default")
	path := s.create(args{"prompt": "Go."})
	c := s.follow(path)
	waiting := c.until("session", `"state":"waiting"`)
	t.has(waiting.Get("agents").Raw, "scribe", "Write a.txt")
	t.has(waiting.Get("questions.0.agent").Str, "scribe")
	s.call(200, "POST", path+"/interrupt", "")
	t.has(c.idle().Raw, `"questions":[]`, `"agents":[]`, `"reason":"interrupted"`)
}

func TestServeIsAtWorkWhileASubagentIs(tt *testing.T) {
	t := serveTrial(tt)
	t.model.Play(func(r *llmtest.Request) llmtest.Reply {
		switch child := strings.Contains(r.System, "You are a subagent"); {
		case child && len(r.Results) == 0:
			return serveWrite("a.txt", "A\n")
		case child:
			return serveStall("Still at it")
		case len(r.Results) == 0:
			return llmtest.Use(call("Agent", args{"description": "scribe", "prompt": "Write.", "run_in_background": true}))
		}
		return llmtest.Say("It is under way.")
	})
	s := serveStart(t, "--idle", "1h")
	path := s.create(args{"prompt": "Go.", "permission_mode": "default"})
	s.follow(path).until("record", `"type":"stop"`)
	c := s.follow(path)
	s.answer(200, path, c.asked(), `{"keys": ["once"]}`)
	c.until("session", `"state":"running"`, "scribe")
	s.call(200, "POST", path+"/interrupt", "")
	t.has(c.idle().Raw, `"agents":[]`, `"reason":"interrupted"`)
}

func TestServeOutlivesItsTerminalUnderNohup(tt *testing.T) {
	t := serveTrial(tt)
	p := t.command()
	p.Path, p.Args = "/bin/sh", []string{"sh", "-c", `trap "" HUP; exec rein serve --listen 127.0.0.1:0`}
	s := serveLaunch(t, p)
	t.must(p.Process.Signal(syscall.SIGHUP))
	equal(t, s.follow(s.create(args{"prompt": "Go."})).idle().Get("stop.reason").Str, "completed")
}

func TestServeInterruptsAndHandsBackWhatIsUnread(tt *testing.T) {
	t := serveTrial(tt, serveStall("Half a thought"))
	s := serveStart(t)
	path := s.create(args{"prompt": "Go."})
	s.follow(path).until("delta", "Half a thought")
	c := s.follow(path)
	c.until("delta", "Half a thought") // one who comes late gets the reply so far
	for i := range 16 {
		s.send(path, fmt.Sprint("Unread ", i))
	}
	t.has(s.call(429, "POST", path+"/messages", `{"text": "One more."}`), "too_many_messages")
	equal(t, gjson.Get(s.call(200, "POST", path+"/interrupt", ""), "unread.#").Int(), 16)
	equal(t, c.idle().Get("stop.reason").Str, "interrupted")

	s.stop(syscall.SIGKILL) // what the user has stopped stays stopped
	s = serveStart(t)
	equal(t, s.follow(path).until("session").Get("state").Str, "idle")
	s.send(path, "Instead.")
	s.follow(path).idle()
	equal(t, len(t.model.Requests()), 2)
	t.lacks(string(t.model.Requests()[1].Body), "Unread", "restarted")
}

func TestServeGoesOnAfterARestart(tt *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		tt.Run(signal.String(), func(tt *testing.T) {
			t := serveTrial(tt, serveWrite("a.txt", "A\n"), serveWrite("a.txt", "A\n"))
			s := serveStart(t)
			path := s.create(args{"prompt": "Go.", "permission_mode": "default"})
			before := s.follow(path)
			old := before.asked()
			s.send(path, "And mind the gap.")
			s.stop(signal)

			s = serveStart(t)
			after := s.follow(path, "Last-Event-ID", strconv.Itoa(before.ids[len(before.ids)-1]))
			q := after.asked()
			s.answer(404, path, old, `{"keys": ["once"]}`)
			s.answer(200, path, q, `{"keys": ["once"]}`)
			equal(t, t.sh("git show "+after.idle().Get("branch").Str+":a.txt"), "A\n")
			for i, id := range append(before.ids, after.ids...) {
				equal(t, id, i+1)
			}
			last := t.model.Requests()[2]
			equal(t, last.Count("And mind the gap."), 1)
			equal(t, last.Count("was restarted"), 1)
			t.has(s.call(409, "GET", path+"/events?after=9999", ""), "unknown_event")
		})
	}
}

func TestServeGivesUpOnWorkThatKeepsKillingIt(tt *testing.T) {
	t := serveTrial(tt)
	t.model.Play(func(*llmtest.Request) llmtest.Reply { return serveStall("Again") })
	s := serveStart(t)
	path := s.create(args{"prompt": "Go."})
	for range 4 {
		s.follow(path).until("delta", "Again")
		s.stop(syscall.SIGKILL)
		s = serveStart(t)
	}
	t.has(s.follow(path).idle().Get("stop.detail").Str, "died 4 times")
}

// serveAwaitRest returns once nobody has a session open, with the lock that says so.
func serveAwaitRest(t *trial, path string) *flock.Flock {
	t.Helper()
	locks, err := filepath.Glob(t.path("~/.local/state/rein/sessions/*/" + filepath.Base(path) + "/lock"))
	t.must(err)
	lock := flock.New(locks[0])
	t.must(lock.Lock())
	return lock
}

func TestServeLetsAnIdleSessionRest(tt *testing.T) {
	t := serveTrial(tt, llmtest.Say("First answer."))
	s := serveStart(t, "--idle", "1ms")
	path := s.create(args{"prompt": "Go."})
	c := s.follow(path)
	c.idle()
	lock := serveAwaitRest(t, path)
	t.has(s.call(409, "POST", path+"/messages", `{"text": "More."}`), "in use by another rein")
	t.must(lock.Close())
	s.send(path, "More.")
	c.until("record", `"type":"stop"`)
	equal(t, t.model.Requests()[1].Count("First answer."), 1)
	equal(t, t.model.Requests()[1].Count("More."), 1)
}

func TestServeFiresSchedules(tt *testing.T) {
	t := serveTrial(tt)
	fired := make(chan bool, 1)
	t.model.Play(func(r *llmtest.Request) llmtest.Reply {
		switch {
		case r.Has("Durable work."):
			fired <- true
		case strings.Contains(r.Said, "Set a timer."):
			return llmtest.Use(cronCreate("@in 2s", false))
		case strings.Contains(r.Said, "Look at the build."):
			return llmtest.Say("Looked.")
		}
		return llmtest.Say("done")
	})
	cronAdd(t, "@in 1s", "Durable work.")
	s := serveStart(t, "--idle", "1ms")
	s.follow(s.create(args{"prompt": "Set a timer."})).until("record", "Looked.")
	<-fired
}

func TestServeIsNotHeldUpByAClientThatReadsNothing(tt *testing.T) {
	t := serveTrial(tt)
	s := serveStart(t, "--settings", `{"compactAtTokens": 100000000}`)
	path := s.create(args{"prompt": "Go.", "worktree": false})
	s.follow(path).idle()
	slow := s.follow(path)
	slow.idle()
	// More than the sockets between them can hold, in a reply that the model is not sent again.
	t.model.Play(llmtest.Steps(llmtest.Reply{Text: strings.Repeat("word ", 1<<20), Deltas: 500, Usage: &llm.Usage{Input: 1, Output: 1}}))
	s.send(path, "Talk.")
	s.follow(path).idle()
	slow.idle()
	for i, id := range slow.ids {
		equal(t, id, i+1)
	}
}

func TestServeCapsTheDaysSpend(tt *testing.T) {
	dear := llmtest.Use(call("Read", args{"file_path": "file"}))
	dear.Usage = &llm.Usage{Output: 100_000}
	for name, replies := range map[string][]llmtest.Reply{
		"main":     {dear},
		"subagent": {llmtest.Use(call("Agent", args{"description": "reader", "prompt": "Read.", "run_in_background": false})), dear},
	} {
		tt.Run(name, func(tt *testing.T) {
			t := serveTrial(tt, replies...)
			s := serveStart(t, "--daily-budget-usd", "0.1")
			path := s.create(args{"prompt": "Go."})
			t.has(s.follow(path).idle().Raw, "of its $0.1 for the day")
			equal(t, len(t.model.Requests()), len(replies))
			s.stop(syscall.SIGKILL)

			s = serveStart(t, "--daily-budget-usd", "0.1")
			t.has(s.call(429, "POST", path+"/messages", `{"text": "More."}`), "daily_budget", "00:00 UTC")
			s.call(429, "POST", "/v1/sessions", `{"prompt": "Another."}`)
			spent, session := gjson.Get(s.call(200, "GET", "/v1/server", ""), "spent_today_usd").Num, gjson.Get(s.call(200, "GET", path, ""), "usd").Num
			equal(t, fmt.Sprintf("%.6f", spent), fmt.Sprintf("%.6f", session))
		})
	}
}

func TestServeLeavesNothingOfASessionThatCannotStart(tt *testing.T) {
	t := serveTrial(tt)
	t.setenv("ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=")
	s := serveStart(t, "--max-sessions", "1")
	for range 2 {
		t.has(s.call(409, "POST", "/v1/sessions", `{"prompt": "Go."}`), "ANTHROPIC_API_KEY")
	}
	equal(t, t.sh("git branch --list 'rein/*'"), "")
}

func TestServePassesOverADamagedRecord(tt *testing.T) {
	t := serveTrial(tt)
	s := serveStart(t)
	damaged, sound := s.create(args{"prompt": "One."}), s.create(args{"prompt": "Two."})
	s.stop(syscall.SIGTERM)
	records, _ := filepath.Glob(t.path("~/.local/state/rein/projects/*/serve/sessions/" + filepath.Base(damaged) + ".json"))
	t.must(os.Truncate(records[0], 20))
	s = serveStart(t)
	t.has(s.process.stderr.String(), records[0]+" cannot be read")
	s.call(404, "GET", damaged, "")
	equal(t, s.follow(sound).idle().Get("stop.reason").Str, "completed")
}
