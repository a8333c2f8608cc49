package editor

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"rein/internal/jsonx"
)

// History is what the user has sent, kept in a file that several reins may add to.
type History struct {
	Path string

	entries []string // the newest first; read on first use
	back    int      // how many entries back the editor is
	draft   string   // what it held before it went back
}

type entry struct {
	Version int    `json:"version"`
	Text    string `json:"text"`
}

// remembered is how many of the file's last lines are read.
const remembered = 1000

// lastLines reads ever more of a file's end, since one line may be of any size.
// What cannot be read is not offered.
func lastLines(file io.ReadSeeker) [][]byte {
	for size := int64(1 << 18); ; size *= 4 {
		_, err := file.Seek(-size, io.SeekEnd)
		if err != nil { // the file is shorter
			_, _ = file.Seek(0, io.SeekStart)
		}
		content, _ := io.ReadAll(file)
		if lines := slices.Collect(bytes.Lines(content)); len(lines) > remembered || err != nil {
			return lines[max(0, len(lines)-remembered):]
		}
	}
}

// Entries returns what was sent, the newest first.
func (h *History) Entries() []string {
	if h.entries != nil {
		return h.entries
	}
	h.entries = []string{}
	file, err := os.Open(h.Path)
	if err != nil {
		return h.entries
	}
	defer file.Close()
	seen := map[string]bool{}
	for _, line := range slices.Backward(lastLines(file)) {
		if e := new(entry); json.Unmarshal(line, e) == nil && e.Version == 1 && !seen[e.Text] {
			h.entries, seen[e.Text] = append(h.entries, e.Text), true
		}
	}
	return h.entries
}

// Add remembers text.
func (h *History) Add(text string) error {
	h.entries, h.back = nil, 0
	if err := os.MkdirAll(filepath.Dir(h.Path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.Path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(jsonx.Line(entry{1, text}))
	return errors.Join(err, file.Close())
}

// Step puts an older entry in e, or a newer one for -1, and at last its own draft again.
func (h *History) Step(e *Editor, by int) {
	back := h.back + by
	if back < 0 || back > len(h.Entries()) {
		return
	}
	if h.back == 0 {
		h.draft = e.Text()
	} else if e.Text() != "" {
		h.entries[h.back-1] = e.Text() // what was typed over it is there on the way back
	}
	if h.back = back; back == 0 {
		e.Set(h.draft)
	} else {
		e.Set(h.entries[back-1])
	}
}

// Browsing reports whether the editor holds an entry that Step put there.
func (h *History) Browsing(e *Editor) bool { return h.back > 0 && e.Text() == h.entries[h.back-1] }
