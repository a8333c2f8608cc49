package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/config"
	"rein/internal/jsonx"
)

const recordVersion = 1

// facts are what is both stored and shown of a session.
type facts struct {
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	Dir     string    `json:"dir"`
	Branch  string    `json:"branch,omitempty"`
	// Take is the command that brings the branch's work into the checkout.
	Take  string      `json:"take,omitempty"`
	Model string      `json:"model"`
	Mode  string      `json:"permission_mode"`
	USD   float64     `json:"usd"`
	Stop  *agent.Stop `json:"stop,omitempty"` // of the last run, unless another is under way
}

// record is what the server stores of a session, beside its log.
type record struct {
	Version int `json:"version"`
	facts
	Log      string `json:"log"`
	Worktree string `json:"worktree,omitempty"`
	// AskedModel and AskedMode are the client's choices, if it made any.
	AskedModel string `json:"asked_model,omitempty"`
	AskedMode  string `json:"asked_mode,omitempty"`
	// Queued are the messages that were accepted, and may not be in the log yet.
	Queued []message `json:"queued,omitempty"`
	// Owed says that there is work to take up after a restart, and Crashes how
	// often in a row the server has died at it.
	Owed    bool `json:"owed,omitempty"`
	Crashes int  `json:"crashes,omitempty"`
	// Timed says that it has scheduled jobs, which need an agent to wake.
	Timed bool `json:"timed,omitempty"`
}

type message struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// hosted is one session.
type hosted struct {
	server *server

	// turn is held to open or close the agent, to touch its inbox, and to save.
	// That may take long, so the agent's own goroutines never wait for it.
	turn    sync.Mutex
	dismiss context.CancelFunc // ends attend
	gone    chan struct{}      // closed when attend has ended
	stopRun context.CancelFunc // nil between runs
	deleted bool

	tree sync.Mutex // held while the server runs git in the worktree

	// mu guards the rest, and is held only for a moment. The agent's events need
	// it, so nothing that may cause one is called under it.
	mu    sync.Mutex
	agent *rein.Agent // nil while it rests; changed under turn too
	record
	live
}

// update changes the session, and tells its clients.
func (h *hosted) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	h.edition++
	h.signal()
}

func (h *hosted) stored() record {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.record
	r.Queued = slices.Clone(r.Queued)
	return r
}

func (s *server) recordFile(id string) string {
	return filepath.Join(folder(s.cfg), "sessions", id+".json")
}

// save needs turn.
func (h *hosted) save() error {
	r := h.stored()
	return config.WritePrivate(h.server.recordFile(r.ID), jsonx.Line(r))
}

// keep is save for when no client is waiting to hear of a failure.
func (h *hosted) keep() {
	if err := h.save(); err != nil {
		h.warn("The session's state cannot be saved, so it may not go on after a restart: " + err.Error())
	}
}

// load reads the records. One that is damaged does not take the others with it.
func (s *server) load() {
	s.sessions = map[string]*hosted{}
	entries, _ := os.ReadDir(filepath.Dir(s.recordFile(""))) // there are none before the first
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok {
			continue
		}
		h := &hosted{server: s}
		text, err := os.ReadFile(s.recordFile(id))
		if err = cmp.Or(err, json.Unmarshal(text, &h.record)); err == nil && (h.Version != recordVersion || h.ID != id) {
			err = errors.New("another version of rein wrote it")
		}
		if err != nil {
			s.say("%s cannot be read (%v), so that session is not served. Its log and its branch are still there.", s.recordFile(id), err)
			continue
		}
		h.busy, s.sessions[id] = h.Owed, h
	}
}

// summary is a session in a list.
type summary struct {
	facts
	State string `json:"state"`
}

// detail is all that is true of a session now. What has happened in it is in its log.
type detail struct {
	summary
	Queued    []message  `json:"queued"`
	Questions []question `json:"questions"`
	Agents    []child    `json:"agents"`
	Notices   []string   `json:"notices"`
	Retrying  string     `json:"retrying,omitempty"`
}

// summarize needs mu.
func (h *hosted) summarize() summary {
	s := summary{h.facts, "idle"}
	if h.busy {
		s.State, s.Stop = "running", nil
	}
	if len(h.questions) > 0 {
		s.State = "waiting"
	}
	return s
}

// describe needs mu.
func (h *hosted) describe() *detail {
	return &detail{h.summarize(), listOf(h.Queued), listOf(h.questions), listOf(h.children), listOf(h.notices), h.retrying}
}

func (h *hosted) detail() *detail {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.describe()
}

// listOf returns a copy that is never null in JSON.
func listOf[T any](items []T) []T { return append([]T{}, items...) }
