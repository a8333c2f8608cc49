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
	// Whole says, of a version that the model wrote, that it knows all of it.
	Whole bool `json:"whole,omitempty"`
}

const sighted session.Kind[sight] = "file"

// part is a run of a file's lines or pages, counted from 1.
type part struct {
	Unit  string `json:"unit"`
	First int    `json:"first"`
	Last  int    `json:"last"`
	// End says that the file ends with it.
	End bool `json:"end,omitempty"`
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
	// wholeAt is the number of the reply whose Read made the file known whole.
	// The other calls of that reply were written without the knowledge.
	wholeAt int
}

// shownWhole reports whether the parts shown in one unit add up to the file.
func (k knowledge) shownWhole(unit string) bool {
	last := 0
	for _, p := range slices.SortedFunc(slices.Values(k.shown), func(a, b part) int { return a.First - b.First }) {
		if p.Unit == unit && p.CutAt == 0 && !p.Garbled && p.First <= last+1 {
			if last = max(last, p.Last); p.End {
				return true
			}
		}
	}
	return false
}

// seen is the model's knowledge of files, by real path. Only the log changes it.
type seen struct {
	mu           sync.Mutex
	files        map[string]knowledge
	mediaRefused bool
	replies      int // of the model, so far
}

func (s *seen) of(path string) knowledge {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files[path]
}

// justRead reports whether the model has yet to see the Read that made the file known.
func (s *seen) justRead(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files[path].wholeAt == s.replies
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
	switch v, ok := sighted.Of(r); {
	case ok:
		s.add(v)
	case r.From == session.FromModel:
		s.replies++
	case r.Epoch != nil && (r.Epoch.Drop > 0 || r.Epoch.DropMedia):
		s.leaveWindow(r.Epoch)
	}
}

func (s *seen) add(v sight) {
	k := s.files[v.Path]
	if k.digest != v.Digest || k.encoding != v.Encoding {
		k = knowledge{digest: v.Digest, encoding: v.Encoding, wholeAt: k.wholeAt}
	}
	k.whole = k.whole || v.Whole
	if v.Shown != (part{}) {
		k.shown, k.inWindow = append(k.shown, v.Shown), append(k.inWindow, v.Shown)
		if !k.whole && k.shownWhole(v.Shown.Unit) {
			k.whole, k.wholeAt = true, s.replies
		}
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
