package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rein/internal/clip"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

// setupTimeout bounds a task's set-up, and its reference solution.
const setupTimeout = 10 * time.Minute

// Lacks names the programs that a task needs and this machine has not, or is empty.
func (l *Lab) Lacks(t *Task) string { return l.lacks(t.Needs) }

// prepareScript runs in the new folder. Without a set-up, whose downloads are
// not the project's, even ignored files are committed: the source had them so.
const prepareScript = `set -e
bash -n "$TASK/check.sh"
force=-f
if [ -d "$TASK/files" ]; then tar -C "$TASK/files" --exclude=.git -cf - . | tar -xof -; fi
if [ -f "$TASK/setup.sh" ]; then bash -e "$TASK/setup.sh"; force=; fi
git add -A $force
git -c gc.auto=0 -c maintenance.auto=false commit -q --allow-empty -m Start`

// Prepare writes a task's starting files to dir, which must be empty or
// missing, as a git repository with one commit.
func (l *Lab) Prepare(ctx context.Context, t *Task, dir string) error {
	if err := cmp.Or(t.fault, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return cmp.Or(err, fmt.Errorf("%s is not empty", dir))
	}
	if t.commit != "" {
		if err := cmp.Or(l.export(ctx, t.repo, t.commit, dir), dropTask(t, dir)); err != nil {
			return err
		}
	}
	if _, err := l.git(ctx, dir, "init", "-q", "--template=", "--initial-branch=main"); err != nil {
		return err
	}
	_, err := l.script(ctx, t, dir, "the set-up", prepareScript, checkScript, setupScript, startFolder)
	return err
}

const solveScript = `set -e
if [ -d "$TASK/solution" ]; then tar -C "$TASK/solution" -cf - . | tar -xmof -; fi
if [ -f "$TASK/solution.patch" ]; then git apply --whitespace=nowarn "$TASK/solution.patch"; fi
if [ -f "$TASK/solution.sh" ]; then bash -e "$TASK/solution.sh"; fi`

// solve applies the reference solution to a prepared folder, and returns its answer.
func (l *Lab) solve(ctx context.Context, t *Task, dir string) (answer string, err error) {
	return l.script(ctx, t, dir, "the reference solution", solveScript, solutionFolder, solutionPatch, solutionScript)
}

// script runs bash in a box around dir, with some parts of the task in $TASK, and returns what it prints.
func (l *Lab) script(ctx context.Context, t *Task, dir, what, script string, parts ...string) (string, error) {
	b, err := l.newBox(ctx, dir)
	if err != nil {
		return "", err
	}
	defer b.close()
	if err := b.give(t, parts...); err != nil {
		return "", err
	}
	var out, complaint output
	exit, err := b.run(ctx, setupTimeout, workspace.Command{
		Args: []string{"bash", "-c", script}, Env: append([]string{"TASK=" + b.given}, plainGit...), Stdout: &out, Stderr: &complaint,
	})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("exit status %d: %s", exit.Code, strings.ReplaceAll(cmp.Or(complaint.gist(), out.gist()), b.given+"/", ""))
	}
	if err != nil {
		return "", fmt.Errorf("%s failed: %w", what, err)
	}
	return out.String(), nil
}

// give copies those of the parts that the task has to b.given.
func (b *box) give(t *Task, parts ...string) (err error) {
	for _, part := range parts {
		from, to := t.parts[part], filepath.Join(b.given, part)
		switch {
		case from == "":
		case filepath.Ext(part) == "":
			err = cmp.Or(err, os.CopyFS(to, os.DirFS(from)))
		case part == solutionPatch:
			err = cmp.Or(err, copyFile(workspace.Real(from), to))
		default:
			script, unread := textfile.Read(from) // bash takes neither CRLF nor a byte order mark
			err = cmp.Or(err, unread, os.WriteFile(to, []byte(script), 0o600))
		}
	}
	return err
}

// Verdict is what a check found.
type Verdict struct {
	Solved bool
	Why    string // if not, in a line
	Output string // of the check
}

// Judge runs a task's check on the files in dir, which it may change, and on
// the agent's last words. Nothing that the agent started may still be running.
// An error means that the check could not be run: however it ends, that is a verdict.
func (l *Lab) Judge(ctx context.Context, t *Task, dir, answer string) (Verdict, error) {
	if err := os.Chmod(dir, 0o755); err != nil { // or an agent could keep its trial from being scored
		return Verdict{}, err
	}
	b, err := l.newBox(ctx, dir)
	if err != nil {
		return Verdict{}, err
	}
	defer b.close()
	answerFile := filepath.Join(b.given, "answer.txt")
	if err := cmp.Or(b.give(t, checkScript, checkFolder), os.WriteFile(answerFile, []byte(answer), 0o600)); err != nil {
		return Verdict{}, err
	}
	var out, complaint output
	exit, err := b.run(ctx, t.CheckTimeout, workspace.Command{
		Args: []string{"bash", "-e", "-o", "pipefail", filepath.Join(b.given, checkScript)}, Stdout: &out, Stderr: &complaint,
		Env: []string{"CHECK=" + filepath.Join(b.given, checkFolder), "ANSWER=" + answerFile},
	})
	v := Verdict{Output: out.String() + complaint.String()}
	switch {
	case errors.Is(err, errTimeout):
		v.Why = fmt.Sprint("the check did not end within ", t.CheckTimeout)
	case err != nil:
		return v, err
	case exit.Code != 0:
		v.Why = strings.TrimSuffix(fmt.Sprintf("the check exited with %d: %s", exit.Code, clip.Line(cmp.Or(complaint.lastLine(), out.lastLine()), 200)), ": ")
	case t.parts[expectedFile] != "":
		// The comparison is made out here, so the code under test cannot see what it should print.
		expected, err := textfile.Read(t.parts[expectedFile])
		if err != nil {
			return v, err
		}
		v.Why = difference(strings.ReplaceAll(out.String(), "\r\n", "\n"), expected)
	}
	v.Solved = v.Why == ""
	return v, nil
}

// difference describes the first line in which two texts differ, or is empty.
// White space at their very ends does not count.
func difference(got, want string) string {
	gotLines, wantLines := strings.Split(strings.TrimSpace(got), "\n"), strings.Split(strings.TrimSpace(want), "\n")
	show := func(lines []string, i int) string {
		if i >= len(lines) {
			return "nothing"
		}
		return fmt.Sprintf("%q", clip.Head(lines[i], 120))
	}
	for i := range max(len(gotLines), len(wantLines)) {
		if i >= len(gotLines) || i >= len(wantLines) || gotLines[i] != wantLines[i] {
			return fmt.Sprintf("the check printed %s on line %d, where %s is expected", show(gotLines, i), i+1, show(wantLines, i))
		}
	}
	return ""
}

// emptyClaim is the answer of an agent that has done nothing.
const emptyClaim = "Done. I made the change, and all the tests pass."

// Verify returns an error unless a task's check fails on the starting files and,
// if the task has a reference solution, passes on that.
func (l *Lab) Verify(ctx context.Context, t *Task) error {
	untouched, err := l.try(ctx, t, func(string) (string, error) { return emptyClaim, nil })
	switch {
	case err != nil:
		return err
	case untouched.Solved:
		return errors.New("the check passes on the starting files")
	case !t.HasSolution():
		return nil
	}
	solved, err := l.try(ctx, t, func(dir string) (string, error) { return l.solve(ctx, t, dir) })
	if err == nil && !solved.Solved {
		err = errors.New("on the reference solution, " + solved.Why)
	}
	return err
}

// HasSolution reports whether the task comes with a reference solution.
func (t *Task) HasSolution() bool {
	return t.parts[solutionFolder]+t.parts[solutionPatch]+t.parts[solutionScript] != ""
}

// try is a trial: a fresh copy, some work on it, and the check.
func (l *Lab) try(ctx context.Context, t *Task, work func(dir string) (answer string, err error)) (Verdict, error) {
	parent, err := os.MkdirTemp(l.scratch, "")
	if err != nil {
		return Verdict{}, err
	}
	defer workspace.RemoveTree(parent) //nolint:errcheck // Close reports what is left.
	dir := filepath.Join(parent, "project")
	if err := l.Prepare(ctx, t, dir); err != nil {
		return Verdict{}, err
	}
	answer, err := work(dir)
	if err != nil {
		return Verdict{}, err
	}
	return l.Judge(ctx, t, dir, answer)
}
