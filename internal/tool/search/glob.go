package search

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"rein/agent"
	"rein/internal/gitignore"
	"rein/internal/workspace"
)

//go:embed glob.md
var globDescription string

type globInput struct {
	Pattern   string `json:"pattern"`
	Path      string `json:"path,omitempty"`
	HeadLimit *int   `json:"head_limit,omitempty" listed:"false"`
	Offset    int    `json:"offset,omitempty" listed:"false"`
}

// split returns the folder to walk, which takes in the plain names at the start
// of the pattern, and the pattern for the paths under it.
func (s *search) split(in globInput) (dir, pattern string) {
	pattern = filepath.ToSlash(in.Pattern)
	if !strings.Contains(pattern, "/") {
		return s.ws.Abs(in.Path), "**/" + pattern
	}
	base, pattern := doublestar.SplitPattern(pattern)
	if pattern == "" || strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if filepath.IsAbs(base) || base == "~" || strings.HasPrefix(base, "~/") {
		return s.ws.Abs(base), pattern
	}
	return filepath.Join(s.ws.Abs(in.Path), base), pattern
}

func (s *search) globEffects(in globInput) agent.Effects {
	dir, _ := s.split(in)
	return agent.Effects{Reads: []string{dir}, ReadOnly: true, Subject: in.Pattern}
}

func (s *search) glob(ctx context.Context, call *agent.Call, in globInput) (agent.Result, error) {
	_, pattern := s.split(in)
	out, err := newPage(in.Offset, in.HeadLimit)
	if err = errors.Join(err, checkGlob(filepath.ToSlash(in.Pattern))); err != nil {
		return agent.Result{}, err
	}
	p, err := s.locate(call)
	if err != nil {
		return agent.Result{}, err
	}
	if !p.isDir {
		return agent.Errorf("%s is a file. Glob searches a folder.", p.name("")), nil
	}
	for file := range gitignore.Walk(ctx, s.ws, p.real, func(dir string) bool { return mayHold(pattern, dir) }) {
		switch {
		case file.Err == nil && !doublestar.MatchUnvalidated(pattern, file.Path), !p.shows(file.Path):
		case file.IsLink && !s.mayRead(workspace.Real(p.path(file.Path))):
		case file.Err != nil:
			out.fail(p.name(file.Path), file.Err)
		case out.leftOut() == maxCounted:
			return out.result("", false), ctx.Err()
		default:
			out.add(p.name(file.Path))
		}
	}
	none := "No files found."
	if strings.Count(pattern, "[") > strings.Count(pattern, `\[`) {
		none += ` For a name with brackets in it, write \[ and \].`
	}
	return out.result(p.nothing(none), true), ctx.Err()
}

// maxCounted is how many files past the page are counted. Each has to be put to
// mayRead, which takes longer than finding it.
const maxCounted = 1000

// Each {a,b} multiplies the work of a match.
const (
	maxGlobBytes = 1000
	maxGlobForks = 1000
)

func checkGlob(pattern string) error {
	forks := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		forks = min(forks*(strings.Count(group, ",")+1), maxGlobForks+1)
	}
	switch {
	case len(pattern) > maxGlobBytes || forks > maxGlobForks:
		return fmt.Errorf("the glob is too large: keep it to %d bytes and %d combinations of {a,b}", maxGlobBytes, maxGlobForks)
	case pattern == "" || !doublestar.ValidatePattern(pattern):
		return fmt.Errorf(`%q is not a glob such as **/*.go: close each [ and {, or put a \ before it`, pattern)
	}
	return nil
}

// mayHold reports whether files under dir could match the pattern.
func mayHold(pattern, dir string) bool {
	for name := range strings.SplitSeq(dir, "/") {
		first, rest, more := strings.Cut(pattern, "/")
		if strings.Contains(first, "**") || !doublestar.ValidatePattern(first) { // the slash may be within braces
			return true
		}
		if !more || !doublestar.MatchUnvalidated(first, name) {
			return false
		}
		pattern = rest
	}
	return true
}
