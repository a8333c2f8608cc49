package serve

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"rein/internal/crew/worktree"
	"rein/internal/workspace/undo"
)

// chore waits until few enough sessions are being opened, committed or compared.
func (s *server) chore(ctx context.Context) (done func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case s.chores <- struct{}{}:
		return func() { <-s.chores }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// withTree calls do if the session has a worktree.
func (h *hosted) withTree(ctx context.Context, do func(*worktree.Repo, *worktree.Tree) error) error {
	if h.Worktree == "" {
		return nil
	}
	h.tree.Lock()
	defer h.tree.Unlock()
	done, err := h.server.chore(ctx)
	if err != nil {
		return err
	}
	defer done()
	repo, err := worktree.Open(h.server.cfg, h.server.gate.MayRead)
	if err != nil {
		return err
	}
	t, err := repo.Find(ctx, h.Worktree)
	if err == nil {
		err = do(repo, t)
	}
	return errors.Join(err, repo.Close())
}

// commit puts the session's work on its branch, where it can be collected.
func (h *hosted) commit(ctx context.Context) {
	err := h.withTree(ctx, func(_ *worktree.Repo, t *worktree.Tree) error {
		tip, err := t.Commit(ctx, h.Title)
		if err == nil && tip != t.Base {
			h.update(func() { h.Take = t.TakeCommand(tip) })
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		h.warn("The work is in the worktree, but could not be committed: " + err.Error())
	}
}

// diff returns all that the session has changed so far, as a patch.
func (h *hosted) diff(ctx context.Context) (patch string, err error) {
	if h.Worktree == "" {
		return h.diffInPlace(ctx)
	}
	err = h.withTree(ctx, func(repo *worktree.Repo, t *worktree.Tree) error {
		status, err := t.Status(ctx)
		if err == nil {
			patch, err = repo.Diff(ctx, t.Base, status.Now)
		}
		return err
	})
	if errors.Is(err, worktree.ErrNotFound) {
		return "", refuse(http.StatusConflict, "no_worktree", "The session's worktree has been removed, so there is nothing to compare.")
	}
	if patch != "" {
		patch += "\n"
	}
	return patch, err
}

// diffInPlace asks undo, which can tell the session's changes from anyone else's.
func (h *hosted) diffInPlace(ctx context.Context) (string, error) {
	history, err := undo.Open(ctx, h.server.cfg)
	if err != nil {
		return "", err
	}
	var patch strings.Builder
	err = errors.Join(history.Diff(ctx, &patch, h.ID, h.server.cfg.Root), history.Close())
	return patch.String(), err
}
