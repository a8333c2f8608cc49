package serve

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"rein/internal/clip"
	"rein/internal/crew/worktree"
	"rein/internal/guard/permission"
	"rein/internal/provider"
	"rein/session"
)

// This file has what a client can do to a session.

const maxQueued = 16

// order is a client's request for a session.
type order struct {
	Prompt   string `json:"prompt"`
	Title    string `json:"title"`
	Model    string `json:"model"`
	Mode     string `json:"permission_mode"`
	Worktree *bool  `json:"worktree"`
}

// create starts a session on its first message.
func (s *server) create(ctx context.Context, o order) (*hosted, error) {
	inWorktree := *cmp.Or(o.Worktree, &s.hasGit)
	switch {
	case strings.TrimSpace(o.Prompt) == "":
		return nil, invalid("prompt is empty: say what is to be done.")
	case o.Mode != "" && !slices.Contains(s.modes(), o.Mode):
		return nil, refuse(http.StatusForbidden, "mode_not_allowed", "This server allows only these modes: %s. --permission-mode sets the widest.", strings.Join(s.modes(), ", "))
	case inWorktree && !s.hasGit:
		return nil, invalid("A worktree needs git and a repository, which %s lacks. Leave worktree out.", s.cfg.Dir)
	}
	if err := s.spend.check(); err != nil {
		return nil, err
	}
	if err := s.tryModel(ctx, cmp.Or(o.Model, s.Agent.Model)); err != nil {
		return nil, cannotOpen(err)
	}
	h := &hosted{server: s, record: record{Version: recordVersion, AskedModel: o.Model}}
	if h.Mode = o.Mode; o.Mode != string(permission.Plan) { // which lasts only until the plan is approved
		h.AskedMode = o.Mode
	}
	h.Title, h.Created = clip.Line(cmp.Or(strings.TrimSpace(o.Title), o.Prompt), 120), time.Now().UTC()
	if inWorktree {
		words := strings.Fields(h.Title)
		h.Worktree = worktree.Slug(strings.Join(words[:min(4, len(words))], " ")) + "-" + strings.ToLower(rand.Text()[:6])
	}
	if err := s.reserve(); err != nil {
		return nil, err
	}
	err := h.begin(context.WithoutCancel(ctx), o.Prompt)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.making--; err == nil {
		s.sessions[h.ID] = h
	}
	return h, err
}

// tryModel finds a missing key or a mistyped name before a worktree is made for nothing.
func (s *server) tryModel(ctx context.Context, name string) error {
	providers, err := provider.Load(s.cfg)
	if err == nil {
		name, err = providers.Chosen(name)
	}
	if err == nil {
		_, err = providers.Open(ctx, name)
	}
	return err
}

func (s *server) reserve() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions)+s.making >= s.MaxSessions {
		return refuse(http.StatusTooManyRequests, "too_many_sessions",
			"The server holds its limit of %d sessions. Delete one, which keeps its log and its work, or raise --max-sessions.", s.MaxSessions)
	}
	s.making++
	return nil
}

// begin makes the session's log and worktree, and sets it going. If it fails, no worktree stays.
func (h *hosted) begin(ctx context.Context, prompt string) error {
	h.turn.Lock()
	defer h.turn.Unlock()
	discard := func(_ *worktree.Repo, t *worktree.Tree) error { return t.Discard(ctx) }
	a, err := h.open()
	if err != nil {
		_ = h.withTree(ctx, discard) // it may not have got that far
		return cannotOpen(err)
	}
	h.ID, h.Log, h.Dir, h.Updated, h.Model, h.Mode = a.ID(), a.LogPath(), a.Dir(), h.Created, a.Model().Info().ID, a.PermissionMode()
	h.Queued, h.Owed, h.busy = []message{{session.NewID(), prompt}}, true, true
	err = h.withTree(ctx, func(_ *worktree.Repo, t *worktree.Tree) error {
		h.Branch = t.Branch
		return nil
	})
	if err == nil {
		err = h.save()
	}
	if err != nil {
		return errors.Join(err, a.Close(), h.withTree(ctx, discard))
	}
	h.host(a)
	return nil
}

func cannotOpen(err error) error {
	return refuse(http.StatusConflict, "cannot_open", "The session cannot be opened: %v", err)
}

// send accepts a message. Once it has, the message outlasts a crash.
func (h *hosted) send(text string) (message, error) {
	m := message{session.NewID(), text}
	h.turn.Lock()
	defer h.turn.Unlock()
	before := h.stored()
	switch {
	case h.deleted:
		return m, errNoSession()
	case strings.TrimSpace(text) == "":
		return m, invalid("text is empty.")
	case len(before.Queued) >= maxQueued:
		return m, refuse(http.StatusTooManyRequests, "too_many_messages", "%d messages are waiting for the model already. Wait until it has read them, or interrupt.", maxQueued)
	}
	if err := h.server.spend.check(); err != nil {
		return m, err
	}
	wake := h.wake
	if before.Owed && h.agent == nil {
		wake = h.takeUp
	}
	if err := wake(); err != nil {
		return m, cannotOpen(err)
	}
	h.update(func() { h.Queued, h.Owed = append(h.Queued, m), true })
	if err := h.save(); err != nil {
		h.update(func() {
			h.Queued, h.Owed = slices.DeleteFunc(h.Queued, func(q message) bool { return q.ID == m.ID }), before.Owed
		})
		return m, err
	}
	h.update(func() { h.busy, h.notices, h.Updated = true, nil, time.Now().UTC() })
	h.agent.Send(m.input())
	return m, nil
}

// interrupt ends the run and the subagents, and returns the messages that the
// model has not read, and now will not.
func (h *hosted) interrupt() (unread []message, err error) {
	h.turn.Lock()
	defer h.turn.Unlock()
	if h.deleted {
		return nil, errNoSession()
	}
	taken := len(h.stored().Queued)
	if h.agent != nil {
		taken = len(h.agent.Retract())
		stopAgents(h.agent)
	}
	if h.stopRun != nil {
		h.stopRun()
	}
	h.update(func() {
		stay := len(h.Queued) - min(taken, len(h.Queued))
		unread, h.Queued, h.Owed = listOf(h.Queued[stay:]), h.Queued[:stay], false
		if h.busy {
			h.busy, h.Stop = h.agent != nil, interrupted() // attend says when it has come to a halt
		}
	})
	return unread, h.save()
}

// remove ends the session and forgets it. Its log stays. So does its worktree,
// if that has anything that is nowhere else, and kept says what.
func (h *hosted) remove(ctx context.Context) (kept string, err error) {
	h.turn.Lock()
	again := h.deleted
	h.deleted = true
	h.turn.Unlock()
	if again {
		return "", errNoSession()
	}
	h.rest()
	if err := os.Remove(h.server.recordFile(h.ID)); err != nil {
		h.turn.Lock()
		defer h.turn.Unlock()
		h.deleted = false
		return "", err
	}
	h.server.mu.Lock()
	delete(h.server.sessions, h.ID)
	h.server.mu.Unlock()
	h.update(func() { h.ended = true })

	h.commit(ctx)
	err = h.withTree(ctx, func(_ *worktree.Repo, t *worktree.Tree) (err error) {
		kept, err = t.Remove(ctx)
		return err
	})
	if err != nil && !errors.Is(err, worktree.ErrNotFound) {
		kept = "whatever is in it, which cannot be told: " + err.Error()
	}
	return kept, nil
}
