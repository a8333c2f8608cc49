package undo

import (
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/config/gitdir"
	"rein/internal/textfile"
	"rein/internal/workspace"
	"rein/internal/workspace/undo/tree"
)

// reinsBranches is the folder of the branches of rein's worktrees, NAME/LABEL.
const reinsBranches = "refs/heads/rein/"

// dropOthersWork takes out of the checkpoints what other worktrees have written
// to the history that they share with the checkout at root. Agents commit there
// while a command runs here, and that is not the command's work. A deletion
// stays in, since to take one back loses nothing.
func dropOthersWork(checkpoints []*Checkpoint, root string) {
	repo, _ := gitdir.Open(root)
	head, _ := textfile.Read(filepath.Join(repo.Own, "HEAD")) // with none, no branch is this checkout's
	linked := repo.Own != repo.Common
	others := func(c tree.Change) bool {
		_, name := tree.SplitGit(c.Path)
		branch, reins := strings.CutPrefix(strings.TrimPrefix(name, "logs/"), reinsBranches)
		switch {
		case c.After.Kind == tree.Absent:
			return false
		case reins:
			return strings.TrimSpace(head) != "ref: "+reinsBranches+branch && (!linked || !strings.HasPrefix(branch, filepath.Base(root)+"/"))
		default:
			return strings.HasPrefix(name, "worktrees/") && (!linked || !workspace.Within(repo.Own, c.Path))
		}
	}
	for _, c := range checkpoints {
		for _, changes := range []*[]tree.Change{&c.Git.steps, &c.Git.seen, &c.late} {
			*changes = slices.DeleteFunc(*changes, others)
		}
	}
}
