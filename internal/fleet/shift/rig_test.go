package shift

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"rein/internal/fleet/checkout"
	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
	"rein/internal/workspace"
	"rein/llm/llmtest"
)

const (
	testKey  = "sk-test-0123456789abcdef"
	storeKey = "made-up-store-secret"
)

// rig is a worker with a throw-away home, a repository, a store and a scripted model.
type rig struct {
	*testing.T
	top, source string
	env         []string
	model       *llmtest.Server
	host        *Host
	order       Order
	attempt     int
	early       chan error
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{T: t, top: workspace.Real(t.TempDir()), early: make(chan error, 1)}
	var err error
	r.model, err = llmtest.Start(llmtest.Steps())
	r.must(err)
	t.Cleanup(func() {
		r.model.Close()
		if refused := r.model.Refused(); len(refused) > 0 {
			t.Errorf("invalid requests: %q", refused)
		}
	})
	r.source = filepath.Join(r.top, "source")
	r.env = []string{
		"HOME=" + filepath.Join(r.top, "home"), "PATH=" + os.Getenv("PATH"), "ANTHROPIC_BASE_URL=" + r.model.URL, "ANTHROPIC_API_KEY=" + testKey,
		"OLLAMA_HOST=127.0.0.1:0", "LLAMA_ARG_PORT=0", "AWS_SECRET_ACCESS_KEY=" + storeKey, "AWS_CONFIG_FILE=" + filepath.Join(r.top, "aws"),
	}
	r.sh(r.top, `mkdir -p home/.config/rein source; echo `+storeKey+` >aws; echo '{"maxRetries":0}' >home/.config/rein/settings.json
		printf '#%s\n' `+storeKey+` >home/.gitconfig
		cd source; git init -qb main; echo one >a.txt; echo gone >b.txt; echo '*.log' >.gitignore; git add -A; git commit -qm start`)
	st, err := store.Open(t.Context(), filepath.Join(r.top, "store"))
	r.must(err)
	r.host, err = Open(t.Context(), Options{Store: st, Dir: filepath.Join(r.top, "work"), Env: r.env})
	if errors.Is(err, errNoSandbox) {
		t.Skip(err)
	}
	r.must(err)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) sh(dir, script string) string {
	r.Helper()
	cmd := exec.CommandContext(r.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = dir, slices.Concat(r.env, checkout.Identity)
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// submit makes the order of a job on the source repository.
func (r *rig) submit(id string, spec job.Spec, after ...string) {
	r.Helper()
	local, err := checkout.OpenLocal(r.Context(), r.source, "", r.env)
	r.must(err)
	spec.Version, spec.Prompt, spec.Commit, spec.Seed = job.Version, cmp.Or(spec.Prompt, "Do the work"), local.Commit, "seed"
	r.must(r.host.Store.Put(r.Context(), spec.Seed, func(w io.Writer) error { return local.Pack(r.Context(), w) }))
	key, err := r.host.Store.Add(r.Context(), "specs", spec)
	r.must(err)
	r.order, r.attempt = Order{ID: id, Home: store.NewHome(id, "run"), Round: 1, Ticket: job.Ticket{
		Version: job.Version, Spec: key, BudgetUSD: cmp.Or(spec.MaxBudgetUSD, 10), Timeout: cmp.Or(spec.Timeout, time.Hour), After: after,
	}}, 0
}

// try is the next attempt at the order.
func (r *rig) try(ctx context.Context) (job.Result, error) {
	r.attempt++
	return r.host.Run(ctx, r.order, store.NewFence(r.order.Round, r.attempt), r.early, func(job.Progress) {})
}

// run plays the script to an attempt, which must put the job down in that state.
func (r *rig) run(state job.State, script llmtest.Script) job.Result {
	r.Helper()
	r.model.Play(script)
	result, err := r.try(r.Context())
	if r.must(err); result.State != state {
		r.Fatalf("the result is %+v with %+v, want %s", result, r.last().Report, state)
	}
	return result
}

// die plays the replies to an attempt that is lost during the request after them.
func (r *rig) die(replies ...llmtest.Reply) {
	r.Helper()
	ctx, kill := context.WithCancel(r.Context())
	defer kill()
	r.model.Play(func(q *llmtest.Request) llmtest.Reply {
		if q.N < len(replies) {
			return replies[q.N]
		}
		kill()
		return llmtest.Reply{Fault: llmtest.Stall, Text: "lost"}
	})
	if result, err := r.try(ctx); !errors.Is(err, context.Canceled) {
		r.Fatalf("the lost attempt gave %+v, %v", result, err)
	}
}

// answer starts the next round.
func (r *rig) answer(waiting job.Result, a job.Answer) {
	r.Helper()
	a.Version = job.Version
	key, err := r.host.Store.Add(r.Context(), "answers", a)
	r.must(err)
	r.order.Round, r.order.Reply, r.attempt = r.order.Round+1, job.Reply{To: waiting.Checkpoint, Answer: key}, 0
}

func (r *rig) last() *store.Checkpoint {
	r.Helper()
	key, err := r.host.Store.Latest(r.Context(), r.order.Home)
	r.must(err)
	last, err := r.host.Store.Read(r.Context(), key, nil)
	r.must(err)
	return last
}

// inWork runs a script in a clone that has the job's bundle checked out.
func (r *rig) inWork(script string) string {
	r.Helper()
	bundle := filepath.Join(r.host.Store.Folder, r.last().Bundle())
	return r.sh(r.TempDir(), "git clone -q "+r.source+" .; git fetch -q "+bundle+" "+Branch(r.order.ID)+"; git checkout -q FETCH_HEAD; "+script)
}

func (r *rig) same(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got %q, want %q", got, want)
	}
}

func (r *rig) has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is not in %q", part, text)
		}
	}
}

// result is what the model got with its nth request since the script was set.
func (r *rig) result(n int) string { return r.model.Requests()[n].Result() }

type input = map[string]any

func call(name string, in input) llmtest.Call { return llmtest.Call{Name: name, Input: in} }

// use is a reply with signed thinking, so that the server refuses a history that has changed.
func use(calls ...llmtest.Call) llmtest.Reply { return llmtest.Reply{Thinking: "Next.", Calls: calls} }

func bash(command string) llmtest.Reply { return use(call("Bash", input{"command": command})) }

// toldDir is the working directory by the system prompt.
func toldDir(q *llmtest.Request) string {
	return regexp.MustCompile(`Working directory: (\S+)`).FindStringSubmatch(q.System)[1]
}
