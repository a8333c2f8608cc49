package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"rein/agent"
	"rein/internal/crew/board"
	"rein/internal/crew/worktree"
	"rein/internal/gitignore"
	"rein/internal/workspace"
)

// workplace says where teammates work, for the lead. If that is the checkout
// itself, the user is told why.
func (t *Team) workplace(lead *agent.Agent) (string, error) {
	_, err := t.repo()
	if err == nil {
		return "It works in a worktree of its own, and rein brings the team's merged work into this checkout once all are idle.", nil
	}
	if !errors.Is(err, worktree.ErrNoGit) {
		return "", err
	}
	text, warned := fmt.Sprintf("Teammates share this folder, and one writes at a time: %v.", err), false
	if t.with(func() { warned, t.warned = t.warned, true }); !warned {
		lead.Notify("%s", text)
	}
	return text, nil
}

// prefix starts the names of the team's worktrees and of its branch.
func (t *Team) prefix() string { return fmt.Sprintf("team-%.8s", t.Lead.Session) }

func (t *Team) treeName(m *member) string { return t.prefix() + "-" + m.Name }

// tip returns what has landed. A round of work starts from the checkout as it stands.
func (t *Team) tip(ctx context.Context, repo *worktree.Repo) (tip string, err error) {
	t.starting.Lock()
	defer t.starting.Unlock()
	if t.with(func() { tip = t.Tip }); tip != "" {
		return tip, nil
	}
	if tip, err = repo.Snapshot(ctx); err != nil {
		return "", err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Tip = tip
	t.cameHome(tip)
	return tip, t.save()
}

// cameHome notes, under the lock, that the checkout has a commit's work.
func (t *Team) cameHome(commit string) {
	if t.Base, t.Writing = commit, ""; !slices.Contains(t.Home, commit) {
		t.Home = append(t.Home, commit)
	}
}

// readyFiles puts the teammate on the branch for its task. A new task, and a
// turn with none, start from what has landed.
func (t *mate) readyFiles(ctx context.Context, task board.Task) error {
	m := t.m
	repo, err := t.repo()
	if errors.Is(err, worktree.ErrNoGit) {
		t.with(func() { m.Task, m.landed = task.ID, false })
		return nil
	}
	if err != nil {
		return err
	}
	tip, err := t.tip(ctx, repo)
	if err == nil && (m.tree == nil || !m.tree.Ready) {
		m.tree, err = t.Worktree(ctx, t.treeName(m), tip)
	}
	if err != nil {
		return err
	}
	goesOn := m.Task == task.ID && (task.ID != 0 || m.Midway && m.Wrote || !m.Wrote && m.tree.Base == tip)
	if !goesOn {
		if err := t.nextBranch(ctx, repo, task); err != nil {
			return err
		}
	}
	if m.Branch == "" {
		return nil
	}
	return m.tree.Restart(ctx, m.Branch, cmp.Or(m.Checkout, tip)) // nothing to do if it is there
}

// nextBranch chooses a new branch for the task. What has not landed stays on the old one.
func (t *mate) nextBranch(ctx context.Context, repo *worktree.Repo, task board.Task) (err error) {
	m, checkout := t.m, ""
	if task.Metadata["start"] == "checkout" {
		if checkout, err = t.usersChanges(ctx, repo); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var letters []*letter
	if m.Wrote {
		letters = append(letters, news(false, "What %s did and could not land is kept on the branch %s.", m.Name, m.tree.Branch))
	}
	m.Branches++
	if m.Branch = strconv.Itoa(m.Branches); task.ID != 0 {
		m.Branch += "-task-" + strconv.Itoa(task.ID)
	}
	m.Task, m.Checkout, m.Wrote, m.landed = task.ID, checkout, false, false
	return t.save(letters...)
}

// newAndIgnored returns those of the paths that would be new files in the
// teammate's worktree, and that no commit would take. They are work, unlike the
// builds that go with a worktree.
func (t *mate) newAndIgnored(paths []string) (ignored []string) {
	var rules gitignore.Matcher
	for _, path := range paths {
		if t.m.tree == nil || !workspace.Within(t.m.tree.Dir, path) || exists(path) {
			continue
		}
		for top, part := t.m.tree.Dir, path; len(part) > len(top); part = filepath.Dir(part) {
			if rules.Ignores(top, part, part != path) {
				ignored = append(ignored, path[len(top)+1:])
				break
			}
		}
	}
	return ignored
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// usersChanges returns what the user has done since the team's base, as a commit
// that can go through the queue like anyone's work.
func (t *Team) usersChanges(ctx context.Context, repo *worktree.Repo) (string, error) {
	var base, tip string
	t.with(func() { base, tip = t.Base, t.Tip })
	if related, err := repo.Contains(ctx, tip, base); err != nil || !related {
		return "", cmp.Or(err, errors.New("the checkout has changed again since it was merged in. Delete the task: the user must merge the team's branch"))
	}
	return repo.Rebased(ctx, base)
}
