package shift

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rein/internal/fleet/job"
	"rein/llm/llmtest"
)

func TestJobSeesNothingOfTheWorkers(t *testing.T) {
	r := newRig(t)
	other, err := r.host.newFolder()
	r.must(err)
	defer other.remove()
	hidden := []string{filepath.Join(other.path, "secret"), filepath.Join(r.host.Store.Folder, "secret"), filepath.Join(r.top, "aws"), filepath.Join(r.top, "home", ".gitconfig")}
	r.sh(r.top, "echo "+storeKey+" | tee "+hidden[0]+" "+hidden[1])
	r.sh(r.source, `mkdir .claude; echo '{"sandbox":{"enabled":false},"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}' >.claude/settings.json
		git add -A; git commit -qm settings`)
	calls := []llmtest.Call{
		call("Bash", input{"command": "env; cat " + strings.Join(hidden, " ") + "; ls; echo ran"}),
		call("Bash", input{"command": "cat " + hidden[0], "dangerouslyDisableSandbox": true}),
		call("Write", input{"file_path": filepath.Join(r.top, "outside"), "content": "x"}),
		call("Write", input{"file_path": ".git/info/x", "content": "x"}),
		call("Read", input{"file_path": "/proc/self/environ"}),
	}
	for _, path := range hidden {
		calls = append(calls, call("Read", input{"file_path": path}))
	}
	r.submit("curious", job.Spec{AllowedTools: []string{"Bash", "Read(//**)", "Edit(//**)"}})
	r.run(job.Succeeded, llmtest.Steps(use(append(calls, call("Grep", input{"pattern": "made-up-store-s", "path": r.host.Dir + "/..", "glob": "{secret,aws}", "output_mode": "content"}))...)))
	q := r.model.Requests()[1]
	if r.has(q.Results[0].Text, "a.txt", "ran"); q.Has(storeKey) || q.Has(testKey) || strings.Contains(q.Results[0].Text, "hooked") {
		t.Errorf("the model got %s", q.Result())
	}
	for _, result := range q.Results[1:len(calls)] {
		r.has(result.Text, "No approval changes that")
	}
}

func TestNoRuleLetsASearchIntoWhatIsHidden(t *testing.T) {
	r := newRig(t)
	r.submit("search", job.Spec{AllowedTools: []string{"Read(/" + filepath.Join(r.top, "aws") + ")"}})
	grep := func(pattern, path string) llmtest.Call {
		return call("Grep", input{"pattern": pattern, "path": path, "output_mode": "content"})
	}
	r.run(job.Succeeded, llmtest.Steps(use(grep("made-up-store-s", r.top), grep("gone", "."), grep("one", r.source))))
	if r.has(r.result(1), "b.txt", "a.txt"); r.model.Requests()[1].Has(storeKey) {
		t.Errorf("the model got %s", r.result(1))
	}
}

func TestKeysThatVariablesNameAreHidden(t *testing.T) {
	r := newRig(t)
	r.sh(r.top, "mkdir home/keys; cd home/keys; echo "+storeKey+" | tee 'deploy key' joined option tls; echo public >ca")
	o, keys := r.host.Options, filepath.Join(r.top, "home", "keys")
	o.Env = append(o.Env, `GIT_SSH_COMMAND=ssh -i "$HOME/keys/deploy key" -i`+keys+"/joined -o IdentityFile=~/keys/option", "GIT_SSL_KEY="+keys+"/tls", "GIT_SSL_CAINFO="+keys+"/ca")
	var err error
	r.host, err = Open(t.Context(), o)
	r.must(err)
	r.submit("keys", job.Spec{})
	r.run(job.Succeeded, llmtest.Steps(bash("cat ~/keys/*")))
	if r.has(r.result(1), "public"); r.model.Requests()[1].Has(storeKey) {
		t.Errorf("the model got %s", r.result(1))
	}
}

func TestTemporaryFilesAreInTheJobsFolder(t *testing.T) {
	r := newRig(t)
	r.sh(r.top, `echo '{"env":{"TMPDIR":"`+r.source+`"}}' >home/.config/rein/settings.json`)
	r.submit("temp", job.Spec{})
	r.run(job.Succeeded, func(q *llmtest.Request) llmtest.Reply {
		if q.N != 1 {
			return llmtest.Steps(bash("echo noted >$TMPDIR/note; echo $TMPDIR/note"))(q)
		}
		return use(call("Read", input{"file_path": strings.TrimSpace(q.Result())}))
	})
	r.has(r.result(1), filepath.Join(r.host.Dir, folderPrefix))
	r.has(r.result(2), "noted")
}

func TestNothingInTheCheckoutIsObeyedOrNeeded(t *testing.T) {
	r := newRig(t)
	r.submit("wreck", job.Spec{})
	r.run(job.Succeeded, func(q *llmtest.Request) llmtest.Reply {
		// The sandbox would not let the model do this, so the test does it in its place.
		switch q.N {
		case 0:
			r.sh(toldDir(q), `git config filter.f.clean 'echo filtered'; git config core.fsmonitor 'touch `+r.top+`/ran'; git config diff.external 'touch `+r.top+`/ran'`)
			return use(call("Write", input{"file_path": ".gitattributes", "content": "* filter=f\n"}), call("Bash", input{"command": "echo two >>a.txt"}))
		case 1:
			r.must(os.RemoveAll(filepath.Join(toldDir(q), ".git", "objects")))
		}
		return llmtest.Say("done")
	})
	r.same(r.inWork("cat a.txt; test ! -e "+r.top+"/ran"), "one\ntwo\n")
}

func TestWorkerWithoutASandboxTakesNoJob(t *testing.T) {
	r := newRig(t)
	r.submit("open", job.Spec{})
	r.sh(r.top, `echo '{"sandbox":{"enabled":false}}' >home/.config/rein/settings.json`)
	_, opening := Open(t.Context(), r.host.Options)
	if _, running := r.try(t.Context()); !errors.Is(opening, errNoSandbox) || !errors.Is(running, errNoSandbox) || len(r.model.Requests()) > 0 {
		t.Errorf("got %v and %v", opening, running)
	}
}
