package eval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/guard/limit"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

// Variant is what is scored: rein with some flags, or another program.
type Variant struct {
	Name  string
	Flags []string // any paths in them are absolute
	// Command, if not empty, is a line for bash, which takes the place of rein.
	Command string
	PassEnv []string // names the keys that Command gets
}

// runRein runs rein as a process of its own, so that it has its own temporary
// folder, and so that one trial's crash or hang is not the whole run's.
func (l *Lab) runRein(ctx context.Context, j job, dir string) (answer string, err error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	b, err := l.buildBox(dir, true)
	if err != nil {
		return "", err
	}
	defer b.close()
	mode := "sandbox"
	if l.o.NoSandbox {
		mode = "bypassPermissions"
	}
	args := []string{program, "-p", "--output-format=stream-json", "--permission-mode=" + mode, fmt.Sprint("--max-turns=", j.limits.Steps), fmt.Sprint("--max-budget-usd=", j.limits.USD)}
	for _, host := range l.o.AllowNet {
		args = append(args, "--allow-net="+host)
	}
	var out, complaint output
	b.ws.Env = b.env
	_, err = b.run(ctx, j.limits.Timeout, workspace.Command{Args: append(args, j.variant.Flags...), Stdin: []byte(j.task.Prompt), Stdout: &out, Stderr: &complaint})
	l.scrub(j.variant, &out, &complaint)
	l.keep(j, agentFile, complaint.String())
	stop, unread := j.keepSession(b.env)
	last := gjson.Parse(out.lastLine())
	switch j.Stop = string(stop.Reason); {
	case errors.Is(err, errTimeout):
		if j.Stop = timedOut; j.Steps == nil || *j.Steps == 0 || last.Get("subtype").Str == "api_retry" {
			return "", fmt.Errorf("the model's server was not answering when the %v ran out. %s", j.limits.Timeout, complaint.lastLine())
		}
	case err != nil || unread != nil:
		return "", cmp.Or(err, unread)
	case stop.Reason == "":
		return "", errors.New(strings.TrimPrefix(cmp.Or(complaint.gist(), "rein ended without a word"), "rein: "))
	case stop.Reason == agent.ModelFailed && *j.Steps > 0 && strings.Contains(stop.Detail, llm.Overflow):
		j.Stop = string(llm.TooLong) // the model has filled its own window
	case slices.Contains([]agent.Reason{agent.ModelFailed, agent.LogFailed, agent.Failed, agent.Interrupted}, stop.Reason):
		return "", errors.New(stop.Detail)
	}
	return last.Get("result").Str, nil
}

// keepSession copies the session of a rein that ran with env, if it got so far,
// adds up its figures, and returns how it stopped.
func (j job) keepSession(env []string) (stop agent.Stop, err error) {
	cfg, err := config.Load(config.Options{Dir: j.Folder, Env: env})
	if err != nil || len(cfg.AllSessions()) == 0 {
		return stop, err
	}
	entries, err := cfg.AllSessions()[0].List("")
	if len(entries) == 0 {
		return stop, err
	}
	folder := filepath.Join(j.Folder, entries[0].ID)
	if err := os.CopyFS(folder, os.DirFS(filepath.Dir(entries[0].Path))); err != nil {
		return stop, err
	}
	var spending session.Spending
	j.Log, j.Steps = filepath.Join(folder, filepath.Base(entries[0].Path)), new(0)
	for logs := []string{j.Log}; len(logs) > 0; logs = logs[1:] {
		for r, err := range session.Read(logs[0]) {
			if err != nil {
				return stop, err
			}
			if spending.Observe(r); r.From == session.FromModel {
				j.Model, *j.Steps = cmp.Or(j.Model, r.Message.Model), *j.Steps+1
			}
			if ended, ok := agent.Stopped.Of(r); ok && logs[0] == j.Log {
				stop = ended
			}
		}
		children, _ := session.Children(logs[0]).List("") // the folder has just been copied
		for _, child := range children {
			logs = append(logs, child.Path)
		}
	}
	j.USD, j.Usage, j.Charged = spending.USD(), spending.Usage(), charge(spending)
	return stop, nil
}

// charge is what spending takes from a budget. As in a single session, a
// million tokens of unknown price count as a dollar, and cached ones as a tenth.
func charge(spending session.Spending) (usd float64) {
	for _, s := range spending {
		usd += limit.Dollars(s)
	}
	return usd
}

// tempFail is the exit status by which a program says that the fault is not the model's: EX_TEMPFAIL.
const tempFail = 75

// runCommand runs another agent, all of it inside a sandbox.
func (l *Lab) runCommand(ctx context.Context, j job, dir string) (answer string, err error) {
	b, err := l.newBox(ctx, dir)
	if err != nil {
		return "", err
	}
	defer b.close()
	env, err := l.newHome(filepath.Join(b.temp, "home"))
	if err != nil {
		return "", err
	}
	b.ws.Env = slices.DeleteFunc(b.ws.Env, func(pair string) bool { // the sandbox keeps back only inherited keys
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(j.variant.PassEnv, name)
	})
	for _, name := range j.variant.PassEnv {
		env = append(env, name+"="+l.cfg.Getenv(name))
	}
	command := workspace.Command{Args: []string{"bash", "-c", j.variant.Command}, Env: append(env, "PROMPT="+j.task.Prompt)}
	if !strings.Contains(j.variant.Command, "$PROMPT") && !strings.Contains(j.variant.Command, "${PROMPT") { // given both, agents join the two
		command.Stdin = []byte(j.task.Prompt)
	}
	var out, complaint output
	command.Stdout, command.Stderr = &out, &complaint
	before := stamp(dir)
	exit, err := b.run(ctx, j.limits.Timeout, command)
	l.scrub(j.variant, &out, &complaint)
	l.keep(j, agentFile, out.String()+complaint.String())
	answer = j.readResult(&out)
	switch j.Stop = fmt.Sprint("exit ", exit.Code); {
	case errors.Is(err, errTimeout):
		if j.Stop = timedOut; len(exit.Notes) > 0 && stamp(dir) == before {
			return "", fmt.Errorf("the agent changed no file in %v. %s", j.limits.Timeout, exit.Notes[0])
		}
	case err != nil:
		return "", err
	case exit.Code == tempFail, exit.Code != 0 && stamp(dir) == before:
		return "", fmt.Errorf("the agent exited with %d before it had done the work: %s", exit.Code, clip.Line(cmp.Or(complaint.gist(), out.gist()), 400))
	}
	return answer, nil
}

// readResult returns an agent's last words. If it ends with a result in the
// JSON of Claude Code and rein, the figures are taken from that.
func (j job) readResult(out *output) string {
	last := out.lastLine()
	if !gjson.Valid(last) || gjson.Get(last, "type").Str != "result" {
		return out.String()
	}
	if cost := gjson.Get(last, "total_cost_usd"); cost.Type == gjson.Number && cost.Num >= 0 && cost.Num < 1e9 {
		j.USD, j.Charged = &cost.Num, cost.Num
	}
	if steps := gjson.Get(last, "num_turns"); steps.Type == gjson.Number {
		j.Steps = new(int(steps.Int()))
	}
	return gjson.Get(last, "result").Str
}

// newHome makes an empty home directory, and returns the variables that lead an
// agent to it, and its toolchains back to where they are installed.
func (l *Lab) newHome(home string) (env []string, err error) {
	env = []string{"HOME=" + home}
	for _, pair := range [][2]string{{"XDG_CONFIG_HOME", ".config"}, {"XDG_STATE_HOME", ".local/state"}, {"XDG_DATA_HOME", ".local/share"}, {"CLAUDE_CONFIG_DIR", ".claude"}} {
		env = append(env, pair[0]+"="+filepath.Join(home, pair[1]))
	}
	for _, pair := range [][2]string{
		{"XDG_CACHE_HOME", ".cache"}, {"GOPATH", "go"}, {"RUSTUP_HOME", ".rustup"}, {"CARGO_HOME", ".cargo"},
		{"PYTHONUSERBASE", ".local"}, {"ASDF_DATA_DIR", ".asdf"}, {"VOLTA_HOME", ".volta"},
	} {
		if _, err := os.Stat(filepath.Join(l.cfg.Home, pair[1])); err == nil && l.cfg.Getenv(pair[0]) == "" {
			env = append(env, pair[0]+"="+filepath.Join(l.cfg.Home, pair[1]))
		}
	}
	return env, os.Mkdir(home, 0o700)
}

// stamp changes when a file in dir does. What has a dot before its name at the
// top does not count: agents keep their own notes there, even when they fail.
func stamp(dir string) (sum [sha256.Size]byte) {
	hash := sha256.New()
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error { // it returns no error
		own := name != "." && name[0] == '.'
		if err == nil && own && entry.IsDir() {
			return fs.SkipDir
		}
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && !own && !info.IsDir() {
			fmt.Fprintln(hash, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
		return nil
	})
	return [sha256.Size]byte(hash.Sum(nil))
}
