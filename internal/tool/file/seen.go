package file

import (
	"slices"
	"sync"

	"rein/session"
)

// sight records that the model saw, or wrote, one version of a file.
type sight struct {
	Path     string `json:"path"`
	Digest   string `json:"sha256"`
	Encoding string `json:"encoding,omitempty"`
	// Shown is the part that a result put in the window.
	Shown part `json:"shown,omitzero"`
	// Whole says that the model now knows all of this version.
	Whole bool `json:"whole,omitempty"`
}

const sighted session.Kind[sight] = "file"

// part is a run of a file's lines or pages, counted from 1.
type part struct {
	Unit  string `json:"unit"`
	First int    `json:"first"`
	Last  int    `json:"last"`
	// CutAt is the length in bytes at which some of them were cut short, if any were.
	CutAt int `json:"cut_at,omitempty"`
	// Garbled says that some bytes could not be shown as text.
	Garbled bool `json:"garbled,omitempty"`
}

// The units of a [part].
const (
	unitLine  = "line"
	unitPage  = "page"
	unitCells = "cells" // lines of a notebook as it is rendered, with their images
	unitMedia = "media" // the file as one image or PDF
)

// covers reports whether showing q would add nothing to p.
func (p part) covers(q part) bool {
	return p.Unit == q.Unit && p.First <= q.First && q.Last <= p.Last && (p.CutAt == 0 || q.CutAt > 0 && q.CutAt <= p.CutAt)
}

// knowledge is what the model has of the last version of a file that it saw.
type knowledge struct {
	digest, encoding string
	whole            bool
	shown, inWindow  []part
}

// knownThrough returns how far from its start the file is known, once p is shown too.
func (k knowledge) knownThrough(p part) (last int) {
	parts := append(slices.Clone(k.shown), p)
	slices.SortFunc(parts, func(a, b part) int { return a.First - b.First })
	for _, q := range parts {
		if q.Unit == p.Unit && q.CutAt == 0 && !q.Garbled && q.First <= last+1 {
			last = max(last, q.Last)
		}
	}
	return last
}

// seen is the model's knowledge of files, by real path. Only the log changes it.
type seen struct {
	mu           sync.Mutex
	files        map[string]knowledge
	mediaRefused bool
}

func (s *seen) of(path string) knowledge {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files[path]
}

// takesMedia reports whether no server has turned down an image or a PDF yet.
func (s *seen) takesMedia() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.mediaRefused
}

func (s *seen) observe(r *session.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v, ok := sighted.Of(r); ok {
		s.add(v)
	} else if r.Epoch != nil && (r.Epoch.Drop > 0 || r.Epoch.DropMedia) {
		s.leaveWindow(r.Epoch)
	}
}

func (s *seen) add(v sight) {
	k := s.files[v.Path]
	if k.digest != v.Digest || k.encoding != v.Encoding {
		k = knowledge{digest: v.Digest, encoding: v.Encoding}
	}
	k.whole = k.whole || v.Whole
	if v.Shown != (part{}) {
		k.shown, k.inWindow = append(k.shown, v.Shown), append(k.inWindow, v.Shown)
	}
	if s.files == nil {
		s.files = map[string]knowledge{}
	}
	s.files[v.Path] = k
}

// leaveWindow takes any loss of messages for the loss of all: at worst, a file
// is shown once more than it had to be.
func (s *seen) leaveWindow(e *session.Epoch) {
	s.mediaRefused = s.mediaRefused || e.DropMedia
	gone := func(p part) bool { return e.Drop > 0 || p.Unit == unitMedia || p.Unit == unitCells }
	for path, k := range s.files {
		k.inWindow = slices.DeleteFunc(slices.Clone(k.inWindow), gone)
		s.files[path] = k
	}
}
