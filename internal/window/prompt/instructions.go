package prompt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/workspace"
	"rein/session"
)

// told is what the model has been shown.
type told struct {
	// Files maps each path to a digest of its text.
	Files map[string]string `json:"files"`
	// Touched holds the paths whose use brought some of them in.
	Touched []string `json:"touched,omitempty"`
}

const toldInstructions session.Kind[told] = "instructions"

const instructionsHeading = "# Instructions\nThe user wrote these for you. Follow them; where they disagree, the later one wins.\n"

type instructions struct {
	finder
	ws   *workspace.Workspace
	told told

	mu      sync.Mutex
	touched []string // by calls since the last step
	stale   bool     // the files may have changed since the last look
}

// Instructions returns the mechanism that shows the model AGENTS.md, CLAUDE.md
// and their kin: those that always apply in the system prompt, the others when
// first needed, and any change as a note. mayRead says which files the model
// may be shown at all.
func Instructions(cfg *config.Config, ws *workspace.Workspace, mayRead func(path string) bool) (agent.Mechanism, error) {
	excludes, err := readExcludes(cfg)
	in := &instructions{ws: ws, finder: finder{cfg: cfg, mayRead: mayRead, excludes: excludes, reported: map[string]bool{}}}
	err = cmp.Or(err, cfg.Managed().Get("claudeMd", &in.policy))
	return agent.Mechanism{Name: "instructions", Observe: in.observe, Section: in.section, WrapTool: in.watch, BeforeStep: in.news}, err
}

func (in *instructions) observe(r *session.Record) {
	if t, ok := toldInstructions.Of(r); ok {
		in.told = t
	}
	if r.From == session.FromUser {
		in.note(true)
	}
}

func (in *instructions) watch(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	result := next(ctx, call)
	in.note(!call.Effects.ReadOnly, slices.Concat(call.Effects.Reads, call.Effects.Writes)...)
	return result
}

func (in *instructions) note(stale bool, touched ...string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stale, in.touched = in.stale || stale, append(in.touched, touched...)
}

// section also holds what earlier epochs learned on the way, so that none of
// it is lost with the messages that brought it.
func (in *instructions) section(_ context.Context, a *agent.Agent) (string, []*session.Record, error) {
	files := in.findAll(a, in.told.Touched)
	records := []*session.Record{toldInstructions.New(told{digests(files), in.told.Touched})}
	if len(files) == 0 {
		return "", records, nil
	}
	return instructionsHeading + render(files), records, nil
}

func (in *instructions) news(_ context.Context, a *agent.Agent) ([]*session.Record, error) {
	in.mu.Lock()
	paths, stale := slices.Concat(in.touched, []string{in.ws.Dir()}), in.stale
	in.touched, in.stale = nil, false
	in.mu.Unlock()

	touched := slices.Clone(in.told.Touched)
	for _, path := range paths {
		isNew := func(f file) bool { return in.told.Files[f.path] == "" }
		if !slices.Contains(touched, path) && slices.ContainsFunc(in.findFor(a, path), isNew) {
			touched, stale = append(touched, path), true
		}
	}
	if !stale {
		return nil, nil
	}
	files := in.findAll(a, touched)
	now := told{digests(files), touched}
	if maps.Equal(now.Files, in.told.Files) {
		return nil, nil
	}
	text := render(slices.DeleteFunc(files, func(f file) bool { return now.Files[f.path] == in.told.Files[f.path] }))
	for _, path := range slices.Sorted(maps.Keys(in.told.Files)) {
		if now.Files[path] == "" {
			text += fmt.Sprintf("\n%s no longer applies.\n", path)
		}
	}
	note := agent.Note("instructions", "The user's instructions now include this, in place of any earlier text of the same file.\n"+strings.TrimRight(text, "\n"))
	return []*session.Record{note, toldInstructions.New(now)}, nil
}

func render(files []file) string {
	var text strings.Builder
	for _, f := range files {
		fmt.Fprintf(&text, "\n<file path=%q>\n%s\n</file>\n", f.path, f.text)
	}
	return text.String()
}

func digests(files []file) map[string]string {
	digests := make(map[string]string, len(files))
	for _, f := range files {
		digests[f.path] = fmt.Sprintf("%.8x", sha256.Sum256([]byte(f.text)))
	}
	return digests
}
