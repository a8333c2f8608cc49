// Package eval scores agents on tasks. docs/eval-tasks.md describes a task's folder.
//
// A [Lab] loads tasks, lays out their starting files and judges what an agent
// made of them. [Lab.Run] does that for each trial of a [Plan], and a [Report]
// says what came of it.
package eval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"rein/internal/textfile"
	"rein/internal/workspace"
)

// The parts of a task's folder. The first two must be there.
const (
	taskFile       = "task.md"
	checkScript    = "check.sh"
	checkFolder    = "check"
	expectedFile   = "expected.txt"
	startFolder    = "files"
	setupScript    = "setup.sh"
	solutionFolder = "solution"
	solutionScript = "solution.sh"
	solutionPatch  = "solution.patch"
)

// taskVersion is the newest format of a task that this package reads.
const taskVersion = 1

// Task is a prompt, the files to start from, and a check.
type Task struct {
	Name, Prompt string
	Dir          string   // absolute and free of links
	Needs        []string // programs, without which it is skipped
	Limits       Limits
	CheckTimeout time.Duration

	parts        map[string]string // lower-case name → path
	repo, commit string
	place        string // of Dir in the repository, if it is in there
	hide         []string
	digest       string // of all that a trial's result depends on
	fault        error  // why it cannot be set up
}

// Limits bound one trial. A zero field leaves the choice to a weaker source.
type Limits struct {
	Timeout time.Duration
	Steps   int
	USD     float64
}

// DefaultLimits hold where neither the user nor the task gives any.
var DefaultLimits = Limits{Timeout: 10 * time.Minute, Steps: 50, USD: 2}

const defaultCheckTimeout = 2 * time.Minute

// Or fills the zero fields from weaker.
func (l Limits) Or(weaker Limits) Limits {
	return Limits{cmp.Or(l.Timeout, weaker.Timeout), cmp.Or(l.Steps, weaker.Steps), cmp.Or(l.USD, weaker.USD)}
}

// Load returns the task in dir, or else those in the folders under it, or the
// built-in ones if dir is empty. From then on the lab hides them, and whatever
// holds their answers, from all that it runs. No other call may be under way.
func (l *Lab) Load(ctx context.Context, dir string) (tasks []*Task, err error) {
	if dir == "" {
		dir = filepath.Join(l.scratch, "suite")
		program, _ := os.Executable() // it holds the suite too; if it is gone, nobody can read it
		if l.hide(program); WriteBuiltin(dir) != nil {
			return nil, fmt.Errorf("the built-in tasks cannot be written to %s: free some space, or set TMPDIR", dir)
		}
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no folder %s: name one with tasks in it, or none for the built-in ones", dir)
	}
	if tasks, err = findTasks(dir, "", 0); err != nil {
		return nil, err
	}
	if len(tasks) == 0 {
		return nil, fmt.Errorf("there is no %s in %s or the folders under it. rein eval export DIR writes examples, and rein eval new makes a task of a session", taskFile, dir)
	}
	for _, t := range tasks {
		l.hide(t.Dir)
		l.hideHistory(t.Dir)
		for _, path := range t.hide {
			l.hide(path)
		}
		if t.commit != "" {
			t.fault = l.pin(ctx, t)
		}
		if t.digest, err = digest(t); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

// maxDepth is how far below a suite's folder a task may lie.
const maxDepth = 3

func findTasks(dir, name string, depth int) (tasks []*Task, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	t := &Task{Name: cmp.Or(name, filepath.Base(dir)), Dir: workspace.Real(dir), parts: map[string]string{}}
	for _, entry := range entries {
		t.parts[strings.ToLower(entry.Name())] = filepath.Join(t.Dir, entry.Name())
	}
	if t.parts[taskFile] != "" {
		if err := t.read(); err != nil {
			return nil, fmt.Errorf("%s: %w", t.parts[taskFile], err)
		}
		return []*Task{t}, nil
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err != nil || !info.IsDir() || entry.Name()[0] == '.' || depth == maxDepth {
			continue
		}
		more, err := findTasks(path, strings.TrimPrefix(name+"/"+entry.Name(), "/"), depth+1)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, more...)
	}
	return tasks, nil
}

func (t *Task) read() error {
	text, err := textfile.Read(t.parts[taskFile])
	if err != nil {
		return err
	}
	if err := t.parse(text); err != nil {
		return err
	}
	if t.parts[checkScript] == "" {
		return errors.New("there is no " + checkScript + " beside it: write one that exits with 0 if the task is solved")
	}
	return nil
}

const taskKeys = "version needs repo commit hide timeout check-timeout max-turns max-budget-usd"

// parse reads the text of a task.md.
func (t *Task) parse(text string) error {
	f, body, err := textfile.FrontMatter(text)
	if err != nil {
		return err
	}
	var version int
	t.CheckTimeout = defaultCheckTimeout
	if err := field(f, "version", &version, strconv.Atoi, "1"); err != nil || version > taskVersion {
		return cmp.Or(err, fmt.Errorf("it has format %d, and this rein reads up to %d: upgrade rein", version, taskVersion))
	}
	for _, key := range slices.Sorted(maps.Keys(f)) {
		if !slices.Contains(strings.Fields(taskKeys), key) {
			return fmt.Errorf("the key %q is unknown: the keys are %s", key, strings.ReplaceAll(taskKeys, " ", ", "))
		}
	}
	_, commitIsText := f["commit"].(string)
	t.Prompt, t.Needs, t.commit, t.repo = strings.TrimSpace(body), f.List("needs"), f.String("commit"), t.path(f.String("repo"))
	for _, path := range f.List("hide") {
		t.hide = append(t.hide, t.path(path))
	}
	switch {
	case t.Prompt == "":
		return errors.New("there is no prompt: write it below the front matter")
	case f["commit"] != nil && !commitIsText: // as 0012345 or 1234e56, its digits are lost
		return errors.New("YAML takes the commit for a number: put it in quotes")
	case f["repo"] != nil && t.commit == "":
		return errors.New("repo is given without a commit: add one")
	}
	return cmp.Or(
		field(f, "timeout", &t.Limits.Timeout, time.ParseDuration, "10m"),
		field(f, "check-timeout", &t.CheckTimeout, time.ParseDuration, "90s"),
		field(f, "max-turns", &t.Limits.Steps, strconv.Atoi, "50"),
		field(f, "max-budget-usd", &t.Limits.USD, func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }, "0.50"),
	)
}

// field reads a quantity into v, and leaves v alone if there is none.
func field[T ~int | ~int64 | ~float64](f textfile.Fields, key string, v *T, parse func(string) (T, error), example string) (err error) {
	if f.String(key) == "" {
		return nil
	}
	if *v, err = parse(strings.ToLower(f.String(key))); err == nil && *v > 0 {
		return nil
	}
	return fmt.Errorf("%s is %q: give an amount above zero, such as %s", key, f.String(key), example)
}

// path resolves a path that the task names.
func (t *Task) path(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Dir, path)
	}
	return workspace.Real(path)
}

func digest(t *Task) (string, error) {
	sum := sha256.New()
	fmt.Fprintln(sum, t.commit)
	folder := os.DirFS(t.Dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		target, _ := fs.ReadLink(folder, name) // most are no link
		if fmt.Fprintf(sum, "\x00%q %q\n", name, target); !entry.Type().IsRegular() {
			return nil
		}
		file, err := folder.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(sum, file)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("%s: %w", t.Dir, err)
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil)), nil
}
