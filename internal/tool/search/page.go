package search

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"rein/agent"
)

const (
	defaultLines = 250
	maxLines     = 2000
	maxBytes     = 30_000
	// maxFailures is how many of the files that could not be searched are named.
	maxFailures = 5
)

// page is the part of a list of lines that a call asked for and that fits.
type page struct {
	offset, limit int
	text          strings.Builder
	total, shown  int
	failures      []string
	failed        int
}

// newPage takes a limit of 0 to mean as many lines as fit, and nil the default.
func newPage(offset int, limit *int) (*page, error) {
	p := &page{offset: offset, limit: defaultLines}
	if limit != nil {
		p.limit = min(cmp.Or(*limit, maxLines), maxLines)
	}
	if p.offset < 0 || p.limit < 0 {
		return nil, errors.New("offset and head_limit must not be negative")
	}
	return p, nil
}

// add offers the next line of the list.
func (p *page) add(line string) {
	if p.total >= p.offset && !p.overflows() && p.shown < p.limit && p.text.Len()+len(line) < maxBytes {
		p.text.WriteString(line + "\n")
		p.shown++
	}
	p.total++
}

// overflows reports whether the list goes on past the page.
func (p *page) overflows() bool { return p.leftOut() > 0 }

func (p *page) leftOut() int { return p.total - p.shown - p.offset }

// fail notes a file or folder that could not be searched.
func (p *page) fail(name string, err error) {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	if p.failed++; p.failed <= maxFailures {
		p.failures = append(p.failures, fmt.Sprintf("%s (%v)", name, err))
	}
}

// result returns the page, with what it leaves out. none is what to say of an
// empty list, and counted whether all of the list was offered.
func (p *page) result(none string, counted bool) agent.Result {
	switch end := p.offset + p.shown; {
	case p.total == 0:
		p.text.WriteString(none + "\n")
	case p.shown == 0:
		fmt.Fprintf(&p.text, "[Nothing at offset %d: the result has %d lines.]\n", p.offset, p.total)
	case p.overflows() && counted:
		fmt.Fprintf(&p.text, "[%d more left out. Narrow the search, or go on with offset=%d.]\n", p.leftOut(), end)
	case p.overflows():
		fmt.Fprintf(&p.text, "[More left out. Narrow the search, or go on with offset=%d.]\n", end)
	}
	if p.failed > maxFailures {
		p.failures = append(p.failures, fmt.Sprintf("and %d more", p.failed-maxFailures))
	}
	if p.failed > 0 {
		fmt.Fprintf(&p.text, "[Not searched: %s.]\n", strings.Join(p.failures, ", "))
	}
	return agent.Text(strings.TrimSuffix(p.text.String(), "\n"))
}
