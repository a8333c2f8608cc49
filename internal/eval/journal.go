package eval

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"rein/internal/jsonx"
	"rein/internal/textfile"
)

// formatVersion is that of a run's journal, and of a report as JSON.
const formatVersion = 1

// journal is a run's results as they come: a header, then a [Trial] to a line.
// A later line for the same trial takes the place of an earlier one.
type journal struct {
	dir  string
	past []*Trial // of earlier processes
	file *os.File
	lock *flock.Flock
}

type journalHeader struct {
	Version int    `json:"version"`
	Suite   string `json:"suite"`
}

// runKey is the same for two plans if their results may be put together.
func (l *Lab) runKey(p Plan) string {
	what := []any{p.Suite, p.Variants, p.Limits, l.o.AllowNet, l.o.AllowRead, l.o.NoSandbox, l.carried, l.cfg.Getenv("ANTHROPIC_MODEL"), l.cfg.Getenv("MODEL_ID")}
	for _, v := range p.Variants {
		for _, flag := range v.Flags {
			if path := flag[strings.IndexByte(flag, '=')+1:]; filepath.IsAbs(path) {
				text, _ := textfile.Read(path) // it may be a prompt that only looks like a path
				what = append(what, text)
			}
		}
	}
	return fmt.Sprintf("%.4x", sha256.Sum256(jsonx.Encode(what)))
}

func (l *Lab) openJournal(p Plan) (j *journal, err error) {
	runs, key := filepath.Join(l.cfg.StateDir, "evals"), l.runKey(p)
	name := time.Now().UTC().Format("20060102-150405.000-") + key
	if p.Resume {
		entries, _ := os.ReadDir(runs) // none is as good as unreadable
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), key) })
		if len(entries) == 0 {
			return nil, errors.New("no earlier run had this suite, these variants, these limits and these settings: repeat its command with --resume added, or leave --resume out")
		}
		name = entries[len(entries)-1].Name()
	}
	j = &journal{dir: filepath.Join(runs, name)}
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return nil, err
	}
	j.lock = flock.New(filepath.Join(j.dir, "lock"))
	if locked, err := j.lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("another rein is at work on the run in %s: wait for it", j.dir))
	}
	if err := j.open(p.Suite); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *journal) open(suite string) (err error) {
	path := filepath.Join(j.dir, "results.jsonl")
	if j.file, err = os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil || len(text) == 0 {
		return cmp.Or(err, j.append(journalHeader{formatVersion, suite}))
	}
	if j.past, err = parseJournal(text); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		_, err = j.file.WriteString("\n")
	}
	return err
}

// parseJournal passes over lines that a crash has cut short: their trials are made again.
func parseJournal(text []byte) (trials []*Trial, err error) {
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	var header journalHeader
	if json.Unmarshal(first, &header) != nil || header.Version != formatVersion {
		return nil, errors.New("it is damaged, or from another version of rein: leave --resume out")
	}
	for line := range bytes.Lines(rest) {
		if t := new(Trial); json.Unmarshal(line, t) == nil {
			trials = append(trials, t)
		}
	}
	return trials, nil
}

func (j *journal) append(v any) error {
	_, err := j.file.Write(jsonx.Line(v))
	if err = cmp.Or(err, j.file.Sync()); err != nil {
		return fmt.Errorf("the results cannot be saved: %w. Free some space, then add --resume", err)
	}
	return nil
}

func (j *journal) close() {
	j.file.Close()
	j.lock.Close()
}
