package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rein/internal/clip"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

// Conflict is the error for work that cannot be joined until someone mends it.
type Conflict struct {
	Paths   []string // from the top of the checkout
	Details string   // for the one who is to mend it
}

func (c *Conflict) Error() string { return c.Details }

// Commit commits all that is in the worktree and not ignored to its branch, and
// returns the branch's tip. With nothing new it makes no commit. If the author
// is halfway through a merge or a rebase of their own, the error is a [*Conflict].
func (t *Tree) Commit(ctx context.Context, message string) (commit string, err error) {
	g, err := t.git(ctx)
	if err != nil {
		return "", err
	}
	return t.commit(ctx, g, message)
}

func (t *Tree) commit(ctx context.Context, g git, message string) (string, error) {
	if what := t.unfinished(); what != "" {
		return "", &Conflict{Details: fmt.Sprintf("A git %s is under way in %s. Finish it with git %[1]s --continue, or give it up with --abort.", what, t.Dir)}
	}
	head, err := g.resolve(ctx, "HEAD")
	tip, tipErr := g.resolve(ctx, heads+t.Branch)
	if err = cmp.Or(err, tipErr); err != nil {
		return "", err
	}
	var left []string // the branch, if HEAD has been moved away from its commits
	if head = cmp.Or(head, tip, t.Base); tip != "" && tip != head {
		if has, _ := g.contains(ctx, head, tip); !has {
			left = []string{tip}
		}
	}
	if _, err := g.stage(ctx, all); err != nil {
		return "", err
	}
	commit, err := g.commitIndex(ctx, cmp.Or(strings.TrimSpace(message), "Work in "+t.Name), head, left...)
	if err != nil {
		return "", err
	}
	return commit, t.point(ctx, g, commit, tip)
}

// unfinished returns the git command that has stopped halfway, or "".
func (t *Tree) unfinished() string {
	for file, command := range map[string]string{"rebase-merge": "rebase", "rebase-apply": "rebase", "MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick"} {
		if exists(filepath.Join(t.GitDir, file)) {
			return command
		}
	}
	return ""
}

// point moves the branch from was to commit, and puts HEAD on it. It follows
// neither, since a command may have pointed them at a branch of the user's.
func (t *Tree) point(ctx context.Context, g git, commit, was string) (err error) {
	if commit != was {
		_, err = g.run(ctx, "update-ref", "--no-deref", "--", heads+t.Branch, commit)
	}
	if head, _ := textfile.Read(filepath.Join(t.GitDir, "HEAD")); err == nil && head != "ref: "+heads+t.Branch+"\n" {
		_, err = g.run(ctx, "symbolic-ref", "HEAD", heads+t.Branch)
	}
	return err
}

// checkOut puts the files, and then the branch, at commit. In that order, a
// crash between them leaves changes that are there already, and undoes none.
func (t *Tree) checkOut(ctx context.Context, g git, commit string) error {
	if _, err := g.run(ctx, "read-tree", "--reset", "-u", commit); err != nil {
		return err
	}
	return t.point(context.WithoutCancel(ctx), g, commit, "")
}

// Restart moves the worktree to the branch rein/NAME/LABEL, which is made at
// commit. What was uncommitted is first committed to the old branch, which
// stays; ignored files, such as builds, stay too. If the new branch is there
// already, as after a crash, work goes on where that is.
func (t *Tree) Restart(ctx context.Context, label, commit string) error {
	label, err := checkName(label)
	branch := branchPrefix + t.Name + "/" + label
	if err != nil || branch == t.Branch {
		return err
	}
	g, err := t.git(ctx)
	if err != nil {
		return err
	}
	if t.unfinished() != "" { // its author has left it, and the old branch has what it began with
		for _, name := range []string{"rebase-merge", "rebase-apply", "sequencer", "MERGE_HEAD", "CHERRY_PICK_HEAD"} {
			_ = workspace.RemoveTree(filepath.Join(t.GitDir, name)) // commit says so if one stays
		}
	}
	if _, err := t.commit(ctx, g, "Keep unfinished work"); err != nil {
		return err
	}
	tip, err := g.resolve(ctx, heads+branch)
	if err == nil && tip != "" {
		commit, err = g.run(ctx, "merge-base", "--end-of-options", tip, commit)
	}
	if err != nil {
		return err
	}
	moved := *t
	moved.Branch, moved.Base = branch, commit
	if err := moved.checkOut(ctx, g, cmp.Or(tip, commit)); err != nil {
		return err
	}
	*t = moved
	return t.save()
}

// Rebase commits what is in the worktree, puts its work on top of tip, and
// returns the result, which [Repo.Advance] can land. If tip has moved on since
// the work began, the work becomes one commit.
//
// A [*Conflict] leaves the worktree on top of tip all the same, with markers in
// the files and no git command under way: the author only edits them. Until no
// marker is left in those files, each Rebase returns the conflict again.
func (t *Tree) Rebase(ctx context.Context, tip string) (commit string, err error) {
	g, err := t.git(ctx)
	if err != nil {
		return "", err
	}
	if commit, err = t.commit(ctx, g, ""); err == nil {
		err = t.markers(ctx, g, commit, "These files still hold conflict markers.")
	}
	if err != nil {
		return "", err
	}
	if onTop, err := g.contains(ctx, commit, tip); onTop || err != nil {
		return commit, err
	}
	tree, conflict, err := g.merge(ctx, tip, commit)
	if err != nil {
		return "", err
	}
	message, err := g.run(ctx, "log", "--reverse", "--format=%B", tip+".."+commit, "--")
	if err != nil {
		return "", err
	}
	names := strings.NewReplacer(tip, "what has landed", commit, "your work")
	if same, _ := g.run(ctx, "rev-parse", tip+"^{tree}"); same == tree && conflict == nil { // all of it has landed
		commit = tip
	} else if commit, err = g.commitTree(ctx, tree, message, tip); err != nil {
		return "", err
	}
	if t.Base = tip; conflict != nil {
		t.Conflicted = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Conflicted, conflict.Paths))))
	}
	if err = t.save(); err == nil { // first, so that no crash lets markers land
		err = t.checkOut(context.WithoutCancel(ctx), g, commit)
	}
	if err != nil || conflict == nil {
		return commit, err
	}
	conflict.Details = names.Replace(conflict.Details)
	if marked, ok := errors.AsType[*Conflict](t.markers(ctx, g, commit, conflict.Details)); ok {
		conflict.Details = marked.Details
	}
	return "", conflict
}

// markers returns a [*Conflict] if the files of an earlier one still hold markers.
func (t *Tree) markers(ctx context.Context, g git, commit, why string) error {
	if len(t.Conflicted) == 0 {
		return nil
	}
	// Those of a rebase are labelled with commits, which tells them from a file's own lines.
	const marker = `^(<{7,}|>{7,}) [0-9a-f]{40}`
	found, err := g.run(ctx, append([]string{"grep", "--text", "--no-color", "--no-column", "-znoE", marker, commit, "--"}, t.Conflicted...)...)
	if err != nil && !saidNo(err) {
		return err
	}
	var paths, places []string
	for rest := fields(found); len(rest) >= 3; rest = rest[2:] { // commit:path, line, and the marker with a newline before the next
		_, path, _ := strings.Cut(rest[0], commit+":")
		paths, places = append(paths, path), append(places, path+":"+rest[1])
	}
	if paths == nil {
		return nil
	}
	return &Conflict{slices.Compact(paths), why + "\nMarkers are at " + clip.Line(strings.Join(places, ", "), 2000) +
		". Above ======= is what has landed, and below it your work. Edit the files so that they do both, with no marker left."}
}

// merge joins two commits without touching a file. The tree of a conflict has markers in it.
func (g git) merge(ctx context.Context, ours, theirs string) (tree string, conflict *Conflict, err error) {
	out, err := g.run(ctx, "merge-tree", "--write-tree", "--name-only", "-z", ours, theirs)
	if f, ok := errors.AsType[*failure](err); ok && strings.Contains(f.said, "usage:") || ok && strings.Contains(f.said, "--write-tree") {
		return "", nil, errors.New("merging worktrees needs git 2.38 or later: update git")
	}
	names, messages, _ := strings.Cut(out, "\x00\x00")
	if names == "" || err != nil && !saidNo(err) {
		return "", nil, err
	}
	tree, paths := fields(names)[0], fields(names)[1:]
	if err == nil {
		return tree, nil, nil
	}
	return tree, &Conflict{paths, conflictMessages(fields(messages))}, nil
}

// conflictMessages picks git's words on the conflicts from records of a count,
// so many paths, a kind and a message.
func conflictMessages(rest []string) string {
	var lines []string
	for len(rest) > 0 {
		n, err := strconv.Atoi(rest[0])
		if err != nil || n < 0 || n > len(rest)-3 {
			break
		}
		if strings.HasPrefix(rest[n+1], "CONFLICT") {
			lines = append(lines, strings.TrimSpace(rest[n+2]))
		}
		rest = rest[n+3:]
	}
	const most = 40
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return strings.Join(lines, "\n")
}
