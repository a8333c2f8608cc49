package serve

import (
	"context"
	"net/http"
	"slices"

	"rein/agent"
)

func description(w http.ResponseWriter, _ *http.Request) error {
	return replyText(w, "application/yaml", embedded("openapi.yaml"))
}

func (s *server) about(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, map[string]any{
		"dir": s.cfg.Dir, "worktrees": s.hasGit, "permission_modes": s.modes(),
		"max_sessions": s.MaxSessions, "daily_budget_usd": s.DailyUSD, "spent_today_usd": s.spend.today(),
	})
}

func (s *server) list(w http.ResponseWriter, _ *http.Request) error {
	list := []summary{}
	for _, h := range s.all() {
		h.mu.Lock()
		list = append(list, h.summarize())
		h.mu.Unlock()
	}
	slices.SortFunc(list, func(a, b summary) int { return b.Created.Compare(a.Created) })
	return reply(w, http.StatusOK, map[string]any{"sessions": list})
}

func (s *server) post(w http.ResponseWriter, r *http.Request) error {
	var o order
	if err := decode(w, r, &o); err != nil {
		return err
	}
	h, err := s.create(r.Context(), o)
	if err != nil {
		return err
	}
	w.Header().Set("Location", "/v1/sessions/"+h.ID)
	return reply(w, http.StatusCreated, h.detail())
}

// withSession finds the session that a path names.
func (s *server) withSession(do func(http.ResponseWriter, *http.Request, *hosted) error) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		s.mu.Lock()
		h := s.sessions[r.PathValue("id")]
		s.mu.Unlock()
		if h == nil {
			return errNoSession()
		}
		return do(w, r, h)
	}
}

func show(w http.ResponseWriter, _ *http.Request, h *hosted) error {
	return reply(w, http.StatusOK, h.detail())
}

func remove(w http.ResponseWriter, r *http.Request, h *hosted) error {
	kept, err := h.remove(context.WithoutCancel(r.Context()))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string]string{"kept": kept})
}

func diff(w http.ResponseWriter, r *http.Request, h *hosted) error {
	patch, err := h.diff(r.Context())
	if err != nil {
		return err
	}
	return replyText(w, "text/plain", patch)
}

func send(w http.ResponseWriter, r *http.Request, h *hosted) error {
	var in struct {
		Text string `json:"text"`
	}
	if err := decode(w, r, &in); err != nil {
		return err
	}
	m, err := h.send(in.Text)
	if err != nil {
		return err
	}
	return reply(w, http.StatusAccepted, m)
}

func interrupt(w http.ResponseWriter, _ *http.Request, h *hosted) error {
	unread, err := h.interrupt()
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string]any{"unread": unread})
}

func answer(w http.ResponseWriter, r *http.Request, h *hosted) error {
	var in struct {
		Keys []string `json:"keys"`
		Text string   `json:"text"`
	}
	if err := decode(w, r, &in); err != nil {
		return err
	}
	if err := h.answer(r.PathValue("question"), agent.Answer{Keys: in.Keys, Text: in.Text}); err != nil {
		return err
	}
	return reply(w, http.StatusOK, h.detail())
}
