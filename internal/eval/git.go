package eval

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rein/internal/config/gitdir"
	"rein/internal/workspace"
)

// plainGit makes git act the same for everyone.
var plainGit = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_LAZY_FETCH=1",
	"GIT_AUTHOR_NAME=rein", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=rein", "GIT_COMMITTER_EMAIL=",
}

// git runs git outside any sandbox. So it is never for a folder that an agent
// has had, nor for a command that runs what a repository configures.
func (l *Lab) git(ctx context.Context, dir string, args ...string) (string, error) {
	ws := workspace.New(dir, dir, l.cfg.Home, withoutGit(l.cfg.Workspace().Env))
	defer ws.Close()
	var out, complaint output
	exit, err := ws.Run(ctx, workspace.Command{Args: append([]string{"git"}, args...), Env: plainGit, Stdout: &out, Stderr: &complaint})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("git %s: %s", args[0], cmp.Or(complaint.gist(), "it failed"))
	}
	return strings.TrimSpace(out.String()), err
}

// hideHistory hides the git folder that has a copy of what is in dir.
func (l *Lab) hideHistory(dir string) {
	if repo, ok := gitdir.Open(workspace.FindRoot(dir, "")); ok {
		l.hide(repo.Common)
	}
}

// pin resolves a task's commit, and hides what came after it: the repository
// and each of its checkouts.
func (l *Lab) pin(ctx context.Context, t *Task) error {
	if workspace.WithinAny(l.secrets, t.repo) {
		return fmt.Errorf("the repository %s is among the paths that are hidden from agents", t.repo)
	}
	commit, err := l.git(ctx, t.repo, "rev-parse", "--verify", "--end-of-options", t.commit+"^{commit}")
	if err != nil {
		return fmt.Errorf("the commit %s cannot be found in %s: %w", t.commit, t.repo, err)
	}
	common, err := l.git(ctx, t.repo, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	checkouts, err := l.git(ctx, t.repo, "worktree", "list", "--porcelain", "-z")
	for line := range strings.SplitSeq(checkouts, "\x00") {
		if path, ok := strings.CutPrefix(line, "worktree "); ok {
			l.hide(path)
		}
	}
	root := workspace.FindRoot(t.repo, l.cfg.Home)
	if rel, err := filepath.Rel(root, t.Dir); err == nil && rel != "." && filepath.IsLocal(rel) {
		t.place = rel
	}
	l.hide(root) // git lists a submodule under its git folder
	l.hide(common)
	t.commit, t.repo = commit, common
	return err
}

// dropTask removes a task's own folder from the files of its commit.
func dropTask(t *Task, dir string) error {
	if t.place == "" {
		return nil
	}
	root, err := os.OpenRoot(dir) // the commit may have links
	if err != nil {
		return err
	}
	defer root.Close()
	return root.RemoveAll(t.place)
}

// export writes the files of a commit to the empty folder dir, and nothing of git's own.
func (l *Lab) export(ctx context.Context, repo, commit, dir string) error {
	format := "sha1"
	if len(commit) > 40 {
		format = "sha256"
	}
	for _, args := range [][]string{
		{"init", "-q", "--template=", "--object-format=" + format},
		{"fetch", "-q", "--depth=1", "--no-tags", "--no-auto-gc", repo, commit},
		{"checkout", "-q", commit},
	} {
		if _, err := l.git(ctx, dir, args...); err != nil {
			return err
		}
	}
	return os.RemoveAll(filepath.Join(dir, ".git"))
}
