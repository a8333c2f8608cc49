package shift

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
	"rein/llm"
	"rein/llm/llmtest"
)

func TestJobEndsInABundleAndADiff(t *testing.T) {
	r := newRig(t)
	r.submit("plain", job.Spec{Prompt: "Tidy up\n\nAnd more words."})
	result := r.run(job.Succeeded, llmtest.Steps(
		bash(`echo two >>a.txt; rm b.txt; printf '\0\1' >bin; chmod +x bin; ln -s a.txt link; echo x >build.log
			mkdir -p sub/deep; git init -q sub; git init -q sub/deep; echo in >sub/deep/f; echo kept >forced.log; git add -f forced.log; git commit -qm own`),
		llmtest.Say("All done."),
	))
	r.same(r.inWork("git log --format=%s; git ls-files -s | cut -c1-6,50-; cat a.txt"),
		"Tidy up\nown\nstart\n100644\t.gitignore\n100644\ta.txt\n100755\tbin\n100644\tforced.log\n120000\tlink\n100644\tsub/deep/f\none\ntwo\n")
	diff := filepath.Join(r.host.Store.Folder, r.last().Diff())
	r.same(r.inWork("tree=$(git rev-parse HEAD^{tree}); git checkout -q main; git apply --index "+diff+"; test $(git write-tree) = $tree"), "")
	if result.Steps != 2 || result.USD <= 0 || r.last().Report.Answer != "All done." {
		t.Errorf("got %+v with %+v", result, r.last().Report)
	}
	if left, _ := filepath.Glob(filepath.Join(r.host.Dir, folderPrefix+"*")); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}

	// Temporal never heard of the end, and hands the job out again.
	if again := r.run(job.Succeeded, llmtest.Steps()); again != result || len(r.model.Requests()) > 0 {
		t.Errorf("got %+v after %d requests", again, len(r.model.Requests()))
	}
}

func TestAnotherWorkerGoesOnInAnotherFolder(t *testing.T) {
	r := newRig(t)
	r.submit("moved", job.Spec{})
	r.die(
		use(call("Read", input{"file_path": "a.txt"})),
		bash(`git checkout -qb side; echo c >c.txt; git add c.txt; git commit -qm own; echo later >>b.txt; git stash -q; mkdir dir; echo d >dir/d; echo x >x.log; cd dir`),
		bash("seq 40000"),
	)
	spilt := r.result(3)
	result := r.run(job.Succeeded, func(q *llmtest.Request) llmtest.Reply {
		old := toldDir(q)
		_, output, _ := strings.Cut(spilt, filepath.Dir(old))
		output = filepath.Dir(old) + strings.Fields(output)[0]
		return llmtest.Steps(use(
			call("Write", input{"file_path": old + "/a.txt", "content": old}), // needs the Read from before
			call("Bash", input{"command": "basename $PWD; cd " + old + "; git branch --show-current; git stash pop -q; git status --short --ignored"}),
			call("Bash", input{"command": "wc -l <" + strings.TrimRight(output, ".:],")}),
		))(q)
	})
	first := r.model.Requests()[0]
	r.has(first.Said, "has moved")
	r.has(r.result(1), "dir\nside\n M a.txt\n M b.txt\n?? dir/\n", "\n40000")
	r.same(r.inWork("git log --format=%s; cat a.txt b.txt c.txt dir/d"), "Do the work\nown\nstart\n"+toldDir(first)+"gone\nlater\nc\nd\n")
	if result.Steps != 5 || len(r.model.Requests()) != 2 || first.Usage.CacheRead == 0 {
		t.Errorf("%+v after %d requests, the first with %+v", result, len(r.model.Requests()), first.Usage)
	}
}

// when calls do once a job's command has made the file started.
func (r *rig) when(do func()) {
	go func() {
		for r.Context().Err() == nil {
			if found, _ := filepath.Glob(filepath.Join(r.host.Dir, "*", "repo", "started")); len(found) > 0 {
				do()
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
	}()
}

func TestCallUnderWayIsNotRunAgain(t *testing.T) {
	r := newRig(t)
	r.submit("lost", job.Spec{})
	ctx, kill := context.WithCancel(t.Context())
	r.when(kill)
	r.model.Play(llmtest.Steps(use(call("Bash", input{"command": "echo first >>a.txt"}), call("Bash", input{"command": "echo half >>a.txt; touch started; sleep 100"}))))
	if _, err := r.try(ctx); err == nil {
		t.Fatal("the lost attempt gave a result")
	}
	r.run(job.Succeeded, llmtest.Steps())
	if results := r.model.Requests()[0].Results; len(results) != 2 || results[0].IsError || !strings.HasPrefix(results[1].Text, "Interrupted") {
		t.Errorf("the model got %+v", results)
	}
	r.same(r.inWork("cat a.txt; ls"), "one\nfirst\na.txt\nb.txt\n")
}

func TestWorkerThatWasCutOffTouchesNothing(t *testing.T) {
	r := newRig(t)
	r.submit("fenced", job.Spec{})
	cutOff, release, ended := make(chan bool), make(chan bool), make(chan error)
	r.model.Play(func(q *llmtest.Request) llmtest.Reply {
		if q.N == 1 {
			close(cutOff)
			<-release
			return bash("echo stale >>a.txt")
		}
		return llmtest.Steps(bash("echo both >>a.txt"))(q)
	})
	go func() { // it never learns that it has lost the job
		_, err := r.host.Run(t.Context(), r.order, store.NewFence(1, 1), nil, func(job.Progress) {})
		ended <- err
	}()
	<-cutOff
	r.attempt = 1
	r.die(bash("echo successor >>a.txt"))
	r.model.Play(llmtest.Steps())
	close(release)
	r.must(<-ended)

	r.run(job.Succeeded, llmtest.Steps(bash("echo third >>a.txt")))
	r.same(r.inWork("cat a.txt"), "one\nboth\nsuccessor\nthird\n")
	if r.model.Requests()[0].Has("stale") {
		t.Error("the history has the stale worker's step")
	}
	r.attempt = 0
	if _, err := r.try(t.Context()); err == nil {
		t.Error("a shift with an old fence was let start")
	}
}

func TestWorkOfALostWorkerIsSalvaged(t *testing.T) {
	r := newRig(t)
	r.submit("wreck", job.Spec{})
	salvage := func() (commit string) {
		commit, err := Salvage(t.Context(), r.host.Store, r.env, r.last(), func(key string, write func(io.Writer) error) error {
			return r.host.Store.Put(t.Context(), key, write)
		})
		r.must(err)
		return commit
	}
	r.die(bash("true"))
	r.same(salvage(), "")
	r.die(bash("echo two >>a.txt; git commit -qam own"), bash("echo new >c.txt"))
	commit := salvage()
	r.same(r.inWork("git rev-parse HEAD; git log --format=%s; cat a.txt c.txt"), commit+"\nDo the work\nown\nstart\none\ntwo\nnew\n")
	r.has(r.sh(r.host.Store.Folder, "cat "+r.last().Diff()), "+two", "+new")
}

func TestEarlyEnds(t *testing.T) {
	for cause, state := range map[error]job.State{ErrCancelled: job.Cancelled, ErrLeaving: job.Queued} {
		t.Run(cause.Error(), func(t *testing.T) {
			r := newRig(t)
			r.submit("early", job.Spec{})
			r.when(func() { r.early <- cause })
			r.run(state, llmtest.Steps(bash("echo some >>a.txt; touch started; sleep 100")))
			r.same(r.inWork("cat a.txt"), "one\nsome\n")
			if state == job.Queued {
				r.run(job.Succeeded, llmtest.Steps(bash("echo more >>a.txt")))
				r.same(r.inWork("cat a.txt"), "one\nsome\nmore\n")
			}
		})
	}
}

func TestPromptOutlastsAStopBeforeTheFirstStep(t *testing.T) {
	r := newRig(t)
	r.submit("unheard", job.Spec{Prompt: "Mend the fence"})
	r.sh(r.top, `echo '{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"test -e started || { touch started; sleep 100; }"}]}]}}' >home/.config/rein/settings.json`)
	r.when(func() { r.early <- ErrLeaving })
	r.run(job.Queued, llmtest.Steps())
	r.die(bash("true"))
	r.has(r.model.Requests()[0].Said, "Mend the fence")
	r.run(job.Succeeded, llmtest.Steps())
	if said := r.model.Requests()[0].Said; strings.Contains(said, "Mend the fence") {
		t.Errorf("the prompt came twice: %q", said)
	}
}

func TestLimitsHoldOverMoves(t *testing.T) {
	costly := func(reply llmtest.Reply) llmtest.Reply { reply.Usage = &llm.Usage{Output: 100_000}; return reply }
	t.Run("a child's spend and log", func(t *testing.T) {
		r := newRig(t)
		r.submit("child", job.Spec{})
		r.die(use(call("Agent", input{"description": "look", "prompt": "Look around", "run_in_background": false})), costly(llmtest.Say("Seen.")))
		spent := r.last().Progress.USD
		r.order.Ticket.BudgetUSD = 1.5 * spent
		result := r.run(job.Failed, llmtest.Steps(costly(bash("true"))))
		if result.Reason != "max_budget_usd" || len(r.model.Requests()) != 1 || result.USD < 1.9*spent {
			t.Errorf("got %+v after %d requests, with $%g spent before", result, len(r.model.Requests()), spent)
		}
		logs := map[string]bool{}
		r.must(r.host.Store.Replay(t.Context(), r.last(), func(p store.Piece) error { logs[p.File] = p.IsLog(); return nil }))
		if delete(logs, ""); len(logs) != 2 {
			t.Errorf("the store has %v", logs)
		}
	})
	t.Run("steps", func(t *testing.T) {
		r := newRig(t)
		r.submit("steps", job.Spec{MaxTurns: 2})
		r.die(bash("echo 1"))
		r.same(r.run(job.Failed, llmtest.Steps(bash("echo 2"))).Reason, "max_turns")
	})
	t.Run("time", func(t *testing.T) {
		r := newRig(t)
		r.submit("time", job.Spec{})
		r.die(bash("echo 1"))
		r.order.Ticket.Timeout = r.last().Elapsed
		r.same(r.run(job.Failed, llmtest.Steps(bash("sleep 100"))).Reason, "timeout")
	})
}

func TestOutageIsRetriedAndABadKeyIsNot(t *testing.T) {
	r := newRig(t)
	r.submit("outage", job.Spec{})
	r.model.Play(llmtest.Steps(bash("echo two >>a.txt"), llmtest.Reply{Status: http.StatusServiceUnavailable, Text: "down"}))
	if _, err := r.try(t.Context()); err == nil || errors.As(err, new(job.Permanent)) {
		t.Fatalf("got %v", err)
	}
	r.same(r.run(job.Failed, llmtest.Steps(llmtest.Reply{Status: http.StatusUnauthorized, Text: "who?"})).Reason, "model_error")
	r.same(r.inWork("cat a.txt"), "one\ntwo\n")
}

func TestJobStartsFromTheWorkBeforeIt(t *testing.T) {
	r := newRig(t)
	before := func(id, command string) string {
		r.submit(id, job.Spec{})
		return r.run(job.Succeeded, llmtest.Steps(bash(command), llmtest.Say("Said by "+id))).Checkpoint
	}
	left, right, rival := before("left", "echo left >>a.txt"), before("right", "echo right >r.txt"), before("rival", "echo rival >>a.txt")
	r.submit("both", job.Spec{}, left, right)
	r.die()
	r.has(r.model.Requests()[0].Said, "Said by left", "Said by right")
	r.run(job.Succeeded, llmtest.Steps(bash("cat a.txt r.txt >all")))
	r.same(r.inWork("cat all"), "one\nleft\nright\n")

	r.submit("clash", job.Spec{}, left, rival)
	if _, err := r.try(t.Context()); !errors.As(err, new(job.Permanent)) || !strings.Contains(err.Error(), "conflict in a.txt") {
		t.Errorf("got %v", err)
	}
}

func TestOtherRepositories(t *testing.T) {
	for name, c := range map[string]struct{ prepare, command, want string }{
		"sha256":       {"rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm start", "echo two >>a.txt", "one\ntwo\n"},
		"line endings": {`printf 'one\r\n' >a.txt; git commit -qam crlf`, `printf 'two\r\n' >>a.txt`, "one\r\ntwo\r\n"},
		"a submodule":  {"git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; git commit -qm sub", "echo two >>a.txt", "one\ntwo\n160000\n"},
		"a step back":  {"echo two >>a.txt; git commit -qam two", "git checkout -q --detach HEAD~", "one\n"},
		"odd names":    {"mkdir d; echo x >d/f; git add d; git commit -qm d", `rm -r d; echo d >d; echo x >':(top)-*"'; mkfifo pipe; echo two >>a.txt`, "one\ntwo\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.source, c.prepare)
			r.submit("other", job.Spec{})
			r.die(bash(c.command))
			r.run(job.Succeeded, llmtest.Steps())
			r.same(r.inWork("cat a.txt; git ls-files -s sub | cut -c1-6"), c.want)
		})
	}
}

func TestSweepSparesRunningJobs(t *testing.T) {
	r := newRig(t)
	running, err := r.host.newFolder()
	r.must(err)
	defer running.remove()
	dead, err := r.host.newFolder()
	r.must(errors.Join(err, dead.lock.Close()))
	r.sh(r.host.Dir, "mkdir job-of-the-user; chmod 0 "+dead.temp)
	r.host.sweep()
	r.same(r.sh(r.host.Dir, "ls -d job-*"), filepath.Base(running.path)+"\njob-of-the-user\n")
	r.same(r.host.Scrub(errors.New("bad "+testKey+" and\n"+storeKey+" at 'https://me:pw@host/x'")), "bad [a key] and [a key] at 'https://host/x'")
}
