package search

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"iter"
	"regexp/syntax"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/gitignore"
	"rein/internal/tool/search/regex"
)

//go:embed grep.md
var grepDescription string

type grepInput struct {
	Pattern     string `json:"pattern"`
	Path        string `json:"path,omitempty"`
	Glob        string `json:"glob,omitempty" jsonschema:"such as *.{c,h} or !*_test.go"`
	Type        string `json:"type,omitempty" listed:"false"`
	Mode        string `json:"output_mode,omitempty" enum:"content,files_with_matches,count"`
	IgnoreCase  bool   `json:"-i,omitempty"`
	Around      int    `json:"-C,omitempty" jsonschema:"lines of context; also -A, -B"`
	Context     int    `json:"context,omitempty" listed:"false"`
	After       *int   `json:"-A,omitempty" listed:"false"`
	Before      *int   `json:"-B,omitempty" listed:"false"`
	Numbered    *bool  `json:"-n,omitempty" listed:"false"`
	OnlyMatches bool   `json:"-o,omitempty" listed:"false"`
	Multiline   bool   `json:"multiline,omitempty"`
	HeadLimit   *int   `json:"head_limit,omitempty"`
	Offset      int    `json:"offset,omitempty"`
}

const maxPattern = 10_000

func (s *search) grepEffects(in grepInput) agent.Effects {
	return agent.Effects{Reads: []string{s.ws.Abs(in.Path)}, ReadOnly: true, Subject: in.Pattern}
}

// query is one call of Grep, checked.
type query struct {
	place
	grepInput
	pattern *regex.Pattern
	filter  filter
	out     *page
}

func (s *search) grep(ctx context.Context, call *agent.Call, in grepInput) (_ agent.Result, err error) {
	q := query{grepInput: in}
	if q.pattern, err = compile(in); err != nil {
		return agent.Result{}, err
	}
	if q.out, err = newPage(in.Offset, in.HeadLimit); err != nil {
		return agent.Result{}, err
	}
	if q.place, err = s.locate(call); err != nil {
		return agent.Result{}, err
	}
	if q.filter, err = newFilter(q.place, in.Glob, in.Type); err != nil {
		return agent.Result{}, err
	}
	switch in.Mode {
	case "content":
		q.listLines(ctx)
	case "count":
		return q.listCounts(ctx), ctx.Err()
	default:
		q.listFiles(ctx)
	}
	return q.out.result(q.nothing(noMatches), false), ctx.Err()
}

const noMatches = "No matches found."

func compile(in grepInput) (*regex.Pattern, error) {
	if len(in.Pattern) > maxPattern {
		return nil, fmt.Errorf("the pattern is over %d bytes long: search for a part of it", maxPattern)
	}
	pattern, err := regex.Compile(in.Pattern, regex.Options{IgnoreCase: in.IgnoreCase, Multiline: in.Multiline})
	if errors.Is(err, regex.ErrLineEnd) {
		return nil, fmt.Errorf("%w: set multiline to true", err)
	}
	bad, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return pattern, err
	}
	cure := `To match one of ()[]{}*+?.|^$\ itself, put a \ before it`
	switch {
	case slices.ContainsFunc([]string{"(?=", "(?!", "(?<=", "(?<!"}, func(s string) bool { return strings.HasPrefix(bad.Expr, s) }):
		cure = "RE2 has no look-around: match the neighbouring text too"
	case bad.Code == syntax.ErrInvalidEscape:
		cure = `RE2 has no backreferences, and a character by its number is \x{4e2d}`
	case bad.Code == syntax.ErrLarge || bad.Code == syntax.ErrInvalidRepeatSize:
		cure = "Shorten it, or use * and + for large counts"
	case strings.HasPrefix(in.Pattern, "*"):
		cure = "This is not a glob: any text is .* and file names go in the glob parameter"
	}
	return nil, fmt.Errorf("the pattern is not a regular expression: %s: `%s`. %s", bad.Code, clip.Line(bad.Expr, 100), cure)
}

func (q *query) listFiles(ctx context.Context) {
	for file := range q.matching(ctx) {
		if q.out.add(q.name(file.Path)); q.out.overflows() {
			return
		}
	}
}

func (q *query) listCounts(ctx context.Context) agent.Result {
	hits := 0
	for file := range q.matching(ctx) {
		q.out.add(fmt.Sprintf("%s:%d", q.name(file.Path), file.hits))
		hits += file.hits
	}
	if q.out.total > 1 {
		fmt.Fprintf(&q.out.text, "[%d in all, in %d files.]\n", hits, q.out.total)
	}
	return q.out.result(q.nothing(noMatches), true)
}

// listLines reads again, one at a time, the files that are known to match. So
// no lines wait in memory, and none are made that the page has no room for.
func (q *query) listLines(ctx context.Context) {
	s := q.scanner(ctx)
	defer s.close()
	p := printer{out: q.out, matcher: s.Matcher, numbered: q.Numbered == nil || *q.Numbered, onlyMatches: q.OnlyMatches, multiline: q.Multiline}
	if around := cmp.Or(q.Around, q.Context); !q.OnlyMatches {
		bounded := func(lines *int) int { return max(0, min(*cmp.Or(lines, &around), maxLines)) }
		p.before, p.after = bounded(q.Before), bounded(q.After)
	}
	for file := range q.matching(ctx) {
		if p.startFile(""); q.isDir {
			p.name = q.name(file.Path)
		}
		if err := s.scan(file.Path, p.visit); err != nil {
			q.out.fail(q.name(file.Path), err)
		}
		if q.out.overflows() {
			return
		}
	}
}

func (q *query) scanner(ctx context.Context) *scanner {
	return &scanner{Matcher: q.pattern.Matcher(ctx), opener: opener{root: q.real}, ctx: ctx, multiline: q.Multiline}
}

// candidate is a file, and once it has been read, how it matched.
type candidate struct {
	gitignore.File
	found bool
	hits  int // only where they are counted
}

// matching yields, in order, the files that match and may be shown. It notes on
// the page those that could not be searched.
func (q *query) matching(ctx context.Context) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		for c := range inParallel(ctx, q.candidates, q.examine) {
			switch {
			case c.Err == nil && !c.found, q.isDir && errors.Is(c.Err, errBinary), !q.shows(c.Path):
			case c.Err != nil:
				q.out.fail(q.name(c.Path), c.Err)
			case !yield(c):
				return
			}
		}
	}
}

// examine is one worker.
func (q *query) examine(ctx context.Context, share iter.Seq[*candidate]) {
	s := q.scanner(ctx)
	defer s.close()
	for c := range share {
		switch {
		case c.Err != nil:
		case q.Mode == "count":
			c.hits, c.Err = s.count(c.Path)
			c.found = c.hits > 0
		default:
			c.found, c.Err = s.matches(c.Path)
		}
	}
}

func (q *query) candidates(ctx context.Context) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if !q.isDir {
			yield(candidate{})
			return
		}
		for file := range gitignore.Walk(ctx, q.ws, q.real, q.filter.enters) {
			if (file.Err != nil || !file.IsLink && q.filter.takes(file.Path)) && !yield(candidate{File: file}) {
				return
			}
		}
	}
}
