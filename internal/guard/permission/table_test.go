package permission

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/agent"
	"rein/internal/cmdline"
	"rein/internal/config"
	"rein/internal/proptest"
	"rein/internal/workspace"
)

// home is a throw-away home directory with a project in it.
type home struct {
	testing.TB
	dir, project string
	env          []string
}

func newHome(t testing.TB) *home {
	h := &home{TB: t, dir: workspace.Real(t.TempDir())}
	h.project = filepath.Join(h.dir, "project")
	for name := range strings.FieldsSeq(`../.ssh/id_ed25519 ../.aws/credentials ../notes .git/config .git/index.lock .env README.md
		src/app.py src/.env src/dump.sql data/dump.sql data/small.csv vendor/lib.js`) {
		h.put(name, "")
	}
	for link, target := range map[string]string{"key-link": "../.ssh/id_ed25519", "env-link": ".env", "data-link": "data", "src/out": "../.."} {
		if err := os.Symlink(target, h.path(link)); err != nil {
			t.Skip("needs symbolic links:", err)
		}
	}
	return h
}

func (h *home) path(name string) string { return filepath.Join(h.project, name) }

func (h *home) put(name, content string) {
	if err := os.MkdirAll(filepath.Dir(h.path(name)), 0o700); err != nil {
		h.Fatal(err)
	}
	if err := os.WriteFile(h.path(name), []byte(content), 0o600); err != nil {
		h.Fatal(err)
	}
}

func (h *home) open(o Options, settings string) (*Gate, error) {
	cfg, err := config.Load(config.Options{Dir: h.project, Env: append(h.env, "HOME="+h.dir), Settings: settings, ManagedDir: filepath.Join(h.dir, "managed")})
	if err != nil {
		return nil, err
	}
	ws := cfg.Workspace()
	h.Cleanup(func() { ws.Close() })
	if ws.Boundary, err = cfg.Boundary(nil); err != nil {
		return nil, err
	}
	if o.Confined == nil {
		o.Confined = func(context.Context) bool { return true }
	}
	o.Uncaptured = func(_ context.Context, path string) []string {
		if dump := h.path("data/dump.sql"); workspace.Within(path, dump) {
			return []string{dump}
		}
		return nil
	}
	return New(cfg, ws, o)
}

func (h *home) gate(o Options, settings string) *Gate {
	h.Helper()
	g, err := h.open(o, settings)
	if err != nil {
		h.Fatal(err)
	}
	return g
}

func unconfined(context.Context) bool { return false }

const tableRules = `{"permissions": {"deny": ["Bash(curl:*)", "Bash(git clean *)", "Read(.env)", "Edit(/vendor/**)"], "ask": ["Bash(docker compose down *)"]}}`

func mark(v agent.Verdict) string {
	return map[agent.Verdict]string{agent.Allow: "y", agent.Ask: "?", agent.Deny: "n"}[v]
}

// table returns the commands of testdata/commands.txt with their marks.
func table(t testing.TB) (commands, marks []string) {
	text, err := os.ReadFile("testdata/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if want, command, ok := strings.Cut(strings.TrimSpace(line), " "); ok && want != "#" {
			commands, marks = append(commands, strings.ReplaceAll(command, "␊", "\n")), append(marks, want)
		}
	}
	return commands, marks
}

func TestTable(t *testing.T) {
	h := newHome(t)
	gates := []*Gate{h.gate(Options{}, ""), h.gate(Options{}, tableRules), h.gate(Options{Confined: unconfined}, ""), h.gate(Options{Mode: "plan"}, "")}
	commands, marks := table(t)
	if len(commands) < 200 {
		t.Fatalf("only %d commands were read", len(commands))
	}
	for i, command := range commands {
		got, all := "", []string(nil)
		for n, g := range gates {
			verdict, reasons := g.Explain(t.Context(), command)
			if got += mark(verdict); got[n] != marks[i][n] {
				all = append(all, reasons...)
			}
		}
		if got != marks[i] {
			t.Errorf("%s: got %s, want %s: %q", command, got, marks[i], all)
		}
	}
}

// However a command is wrapped or joined to others, it is judged no more kindly.
func TestWrappingHidesNothing(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{}, tableRules)
	commands, _ := table(t)
	commands = slices.DeleteFunc(commands, func(c string) bool { return strings.ContainsAny(c, "\n#") || strings.HasSuffix(c, "&") })
	forms := []string{"ls; @", "@ | cat", "true && @", "( @ )", "{ @; }", "echo $( @ )", "if true; then @; fi", "bash -c '@'", "eval '@'", "nohup sh -c '@'"}
	proptest.Check(t, func(t *rapid.T) {
		inner := rapid.SampledFrom(commands).Draw(t, "command")
		outer := inner
		for _, form := range rapid.SliceOfN(rapid.SampledFrom(forms), 1, 3).Draw(t, "forms") {
			if strings.Contains(form, "'") {
				outer = strings.ReplaceAll(outer, "'", `'\''`)
			}
			outer = strings.Replace(form, "@", outer, 1)
		}
		before, _ := g.Explain(context.Background(), inner)
		after, _ := g.Explain(context.Background(), outer)
		if strings.Index("y?n", mark(after)) < strings.Index("y?n", mark(before)) {
			t.Fatalf("%s: %s, but %s: %s", inner, before, outer, after)
		}
	})
}

// The rules that a question offers settle that command, and let no other through.
func TestOfferedRulesCoverOnlyWhatWasAsked(t *testing.T) {
	h := newHome(t)
	commands, _ := table(t)
	for _, command := range commands {
		g := h.gate(Options{Mode: "default"}, "")
		j := g.newJudge(t.Context(), "Bash", agent.Effects{Command: command, Dir: h.project})
		if j.call(); j.verdict() != agent.Ask {
			continue
		}
		for _, rule := range j.cure() {
			g.grant(rule)
		}
		if verdict, why := g.Explain(t.Context(), command); verdict != agent.Allow {
			t.Errorf("%s is not allowed by %q: %q", command, j.cure(), why)
		}
		if verdict, _ := g.Explain(t.Context(), command+"\nrm -rf src"); verdict != agent.Ask {
			t.Errorf("%q allows more than %s", j.cure(), command)
		}
	}
}

func FuzzJudge(f *testing.F) {
	h := newHome(f)
	ruled, plan := h.gate(Options{}, tableRules), h.gate(Options{Mode: "plan"}, "")
	commands, _ := table(f)
	for _, command := range commands {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		for _, p := range cmdline.Parse(command).Parts {
			if slices.ContainsFunc(p.Files, func(f cmdline.File) bool { return f.Glob && (f.Path[0] == '/' || strings.Contains(f.Path, "..")) }) {
				t.Skip("it would list folders outside the test's own")
			}
		}
		if verdict, _ := ruled.Explain(t.Context(), "curl x\n"+command); verdict != agent.Deny {
			t.Errorf("after a denied command: %s", verdict)
		}
		ruled.Explain(t.Context(), command)
		if verdict, _ := plan.Explain(t.Context(), command); verdict == agent.Allow && !cmdline.Parse(command).ReadOnly() {
			t.Error("plan mode allows it")
		}
	})
}

func BenchmarkDecision(b *testing.B) {
	h := newHome(b)
	for name, g := range map[string]*Gate{"no rules": h.gate(Options{}, ""), "rules": h.gate(Options{}, tableRules)} {
		for _, command := range []string{"go test ./... 2>&1 | tail -20", "cat src/app.py"} {
			call := &agent.Call{Tool: &agent.Tool{Name: "Bash"}, Effects: agent.Effects{Command: command, Dir: h.project}}
			b.Run(name+" "+command[:3], func(b *testing.B) {
				for b.Loop() {
					g.judgeCall(b.Context(), call)
				}
			})
		}
		b.Run(name+" MayRead", func(b *testing.B) {
			for b.Loop() {
				g.MayRead(h.path("src/app.py"))
			}
		})
	}
}
