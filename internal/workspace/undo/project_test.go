package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

// tester is what tests, benchmarks and property tests have in common.
type tester interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// project is a folder with a home of its own, in which functions play the
// agent's steps.
type project struct {
	tester
	cfg      *config.Config
	walkOnly bool
}

func newProject(t tester, settings ...string) *project {
	p := &project{tester: t}
	home, err := os.MkdirTemp("", "undo-")
	p.must(err)
	t.Cleanup(func() {
		_ = filepath.WalkDir(home, func(path string, d fs.DirEntry, _ error) error {
			if d.IsDir() {
				return os.Chmod(path, 0o700)
			}
			return nil
		})
		os.RemoveAll(home)
	})
	dir := filepath.Join(workspace.Real(home), "project")
	p.must(os.Mkdir(dir, 0o755))
	p.cfg, err = config.Load(config.Options{Dir: dir, Env: []string{"HOME=" + home}, Settings: `{"undo": {` + strings.Join(settings, ",") + `}}`})
	p.must(err)
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatalf("%v", err)
	}
}

func (p *project) equal(got, want any) {
	p.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		p.Fatalf("got\n%.2000s\nwant\n%.2000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (p *project) path(name string) string { return filepath.Join(p.cfg.Root, name) }

func (p *project) put(name, content string) {
	p.Helper()
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	p.must(os.WriteFile(p.path(name), []byte(content), 0o644))
}

func (p *project) get(name string) string {
	content, _ := os.ReadFile(p.path(name))
	return string(content)
}

func (p *project) remove(name string) { p.must(os.RemoveAll(p.path(name))) }

// files describes all that is under a folder, without any of this package's code.
func (p *project) files(name string) (all string) {
	p.must(filepath.WalkDir(p.path(name), func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		content, _ := os.Readlink(path)
		if err == nil && info.Mode().IsRegular() {
			content = p.get(path[len(p.cfg.Root):])
		}
		all += fmt.Sprintf("%q %v %q\n", path[len(p.cfg.Root):], info.Mode(), content)
		return err
	}))
	return all
}

// sitting is one process at work in a project.
type sitting struct {
	*project
	*Checkpoints
	agent   *agent.Agent
	notices []string
}

func (p *project) start() *sitting {
	ws := p.cfg.Workspace()
	ws.Boundary.Writable = []string{p.cfg.Root}
	c, err := New(p.cfg, ws)
	p.must(err)
	c.settings.walkOnly = p.walkOnly
	log, err := p.cfg.Sessions().Create(p.cfg.Dir)
	p.must(err)
	s := &sitting{project: p, Checkpoints: c}
	s.agent, err = agent.New(agent.Config{Log: log, Mechanisms: []agent.Mechanism{c.Mechanism()}})
	p.must(err)
	s.agent.Listen(func(e agent.Event) {
		if notice, ok := e.What.(agent.Notice); ok {
			s.notices = append(s.notices, string(notice))
		}
	})
	s.say("first")
	return s
}

func (s *sitting) say(prompt string) {
	s.must(s.agent.Record(session.NewMessage(session.FromUser, llm.UserMessage(llm.Text(prompt)))))
}

func (s *sitting) step(e agent.Effects, do func()) {
	s.wrapTool(context.Background(), &agent.Call{Agent: s.agent, Effects: e}, func(context.Context, *agent.Call) agent.Result {
		do()
		return agent.Result{}
	})
}

func (s *sitting) command(do func()) { s.step(agent.Effects{Command: "script"}, do) }

func (s *sitting) close() { s.must(cmp.Or(s.Checkpoints.close(), s.agent.Close())) }

func (s *sitting) uncaptured(name string) (names []string) {
	for _, path := range s.Uncaptured(context.Background(), s.path(name)) {
		name, _ := filepath.Rel(s.project.cfg.Root, path)
		names = append(names, filepath.ToSlash(name))
	}
	return names
}

// prompt is a whole run, with a command for each function.
func (p *project) prompt(commands ...func()) {
	s := p.start()
	for _, do := range commands {
		s.command(do)
	}
	s.close()
}

func (p *project) history(use func(*History)) {
	p.Helper()
	h, err := Open(context.Background(), p.cfg)
	p.must(err)
	defer func() { p.must(h.Close()) }()
	use(h)
}

// carryOut returns a line for each path that a plan left.
func (p *project) carryOut(makePlan func(*History, context.Context) (*Plan, error)) (left string) {
	p.Helper()
	p.history(func(h *History) {
		plan, err := makePlan(h, context.Background())
		if errors.Is(err, ErrNothing) {
			return
		}
		p.must(err)
		_, err = plan.Apply(context.Background())
		p.must(err)
		for _, a := range plan.Actions {
			if a.Left != "" {
				left += filepath.ToSlash(a.Path[len(p.cfg.Root)+1:]) + ": " + a.Left + "\n"
			}
		}
	})
	return left
}

func (p *project) undo() string {
	p.Helper()
	return p.carryOut(func(h *History, ctx context.Context) (*Plan, error) { return h.Undo(ctx, Request{}) })
}

func (p *project) redo() string { return p.carryOut((*History).Redo) }
