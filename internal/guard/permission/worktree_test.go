package permission

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/proptest"
	"rein/internal/workspace"
)

// inWorktree returns the gate of a child in a worktree of g's project.
func (h *home) inWorktree(g *Gate) *Gate {
	root := filepath.Join(g.cfg.Worktrees(), "w")
	ws := workspace.New(root, root, h.dir, nil)
	ws.Boundary.Writable = []string{root}
	h.Cleanup(func() { ws.Close() })
	return g.In(ws, Options{Confined: func(context.Context) bool { return true }})
}

func TestWhatIsDeniedInTheProjectIsDeniedInAWorktree(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{}, "")
	path := func(t *rapid.T, parts ...string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 4).Draw(t, "path"), "/")
	}
	proptest.Check(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{"", "./", "/", "~/", "~/project/", "//**/", "/" + h.dir + "/"}).Draw(t, "start")
		r, err := g.parseRule(Rule{"deny", "Read(" + start + path(t, "project", "p*", "a", "*", "**") + ")", ""}, h.project)
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			if name := path(t, "a", "b", "project"); r.coversPath(h.path(name)) && !r.coversPath(filepath.Join(g.cfg.Worktrees(), "w", name)) {
				t.Fatalf("%s does not cover %s", r.Text, name)
			}
		}
	})
}

func TestAChildsQuestionsAreItsOwnAndItsAnswersEveryones(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{}, "")
	own := h.inWorktree(g)
	var err error
	// The child's process connects while only the main agent runs a command.
	main := h.attend(g, always(no), func(ctx context.Context) { err = own.MayConnect(ctx, "example.test", 443) })
	child := h.attend(own, always(ForSession), nil)
	main.try("Bash", "make")
	if err != nil || len(child.asked) != 1 || len(main.asked) != 0 {
		t.Fatalf("%v; the child was asked %v, and the main agent %v", err, child.asked, main.asked)
	}
	if child.try("Bash", "git push").IsError || main.try("Bash", "git push").IsError {
		t.Error("the approval is not shared")
	}
	var logged []string
	for _, r := range g.main.news() {
		approval, _ := granted.Of(r)
		logged = append(logged, approval.Rule)
	}
	if got := strings.Join(logged, " "); got != "Net(example.test) Bash(git push)" {
		t.Errorf("the main agent's log gets %q", got)
	}
	if err := g.SetMode(Plan); err != nil || !child.try("Bash", "make").IsError {
		t.Error("the mode is not shared", err)
	}
}
