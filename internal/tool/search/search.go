// Package search is the Grep and Glob tools.
package search

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"rein/agent"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

type search struct {
	ws      *workspace.Workspace
	mayRead func(path string) bool
}

// New returns the mechanism. Files for which mayRead is false are left out of
// every result.
func New(ws *workspace.Workspace, mayRead func(path string) bool) agent.Mechanism {
	s := &search{ws, mayRead}
	grep, glob := agent.NewTool("Grep", grepDescription, s.grepEffects, s.grep), agent.NewTool("Glob", globDescription, s.globEffects, s.glob)
	grep.Spare, glob.Spare = true, true // Bash can stand in
	return agent.Mechanism{Name: "search", Tools: []*agent.Tool{grep, glob}}
}

// place is the file or folder that a call searches.
type place struct {
	*search
	named, real string // before and after its links are resolved
	isDir       bool
}

// locate finds the place that a call has declared.
func (s *search) locate(call *agent.Call) (place, error) {
	p := place{search: s, named: call.Effects.Reads[0]}
	p.real = workspace.Real(p.named)
	info, err := os.Stat(p.real)
	switch {
	case textfile.Missing(err):
		return p, fmt.Errorf("%s does not exist. The working directory is %s", p.name(""), s.ws.Dir())
	case err != nil:
		return p, err
	case !info.IsDir() && !info.Mode().IsRegular():
		return p, fmt.Errorf("%s is neither a regular file nor a folder, so it cannot be searched", p.name(""))
	}
	p.isDir = info.IsDir()
	return p, nil
}

// path returns the real path of a file in the place.
func (p place) path(rel string) string { return filepath.Join(p.real, rel) }

// shows reports whether the model may learn of a file, under both of its names.
func (p place) shows(rel string) bool {
	return p.mayRead(p.path(rel)) && (p.named == p.real || p.mayRead(filepath.Join(p.named, rel)))
}

// nothing returns what to say of an empty result, which for a place that may
// not be read must not pass for a finding.
func (p place) nothing(found string) string {
	if !p.shows("") {
		return p.name("") + " may not be read, so it was not searched."
	}
	return found
}

// name returns a file's name for the model: short, and quoted if it could not
// otherwise stand on one line of text.
func (p place) name(rel string) string {
	name := p.ws.Rel(filepath.Join(p.named, rel))
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}
