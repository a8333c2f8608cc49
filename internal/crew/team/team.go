// Package team is a lead and its teammates: agents that stay, write to one
// another, and take tasks from the board. Each works in a worktree of its own,
// and a queue merges what they finish. docs/teams.md is the user's account.
//
// An idle teammate is only data. Whatever could give one work (a letter, a
// change on the board, the end of a turn) calls dispatch, which starts its turns.
package team

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/crew"
	"rein/internal/crew/board"
	"rein/internal/crew/worktree"
)

const (
	name = "team"
	// LeadName is the name by which the main agent is known.
	LeadName = "lead"
	// MaxSize is the most teammates that a team can have.
	MaxSize = 32
	maxName = 32
)

// Options are what a team needs from the rest of rein.
type Options struct {
	Settings
	Board *board.Board
	Lead  board.Actor
	// Folder is that of the lead's session.
	Folder string
	// Size, if not zero, makes the lead one that only delegates, to so many
	// teammates at most. A resumed session keeps its own otherwise.
	Size int
	// Standby says that the lead's runs may end while the team works on.
	Standby bool

	Open crew.Open
	// Tasks returns a teammate's task tools.
	Tasks func(as board.Actor, finish board.Finish) agent.Mechanism
	// Subagents reports whether any of the lead's are at work in the background.
	Subagents func() bool
	// Repo returns the project's repository.
	Repo func() (*worktree.Repo, error)
	// Worktree finds the worktree with this name, or makes it at commit, and sets it up.
	Worktree func(ctx context.Context, name, commit string) (*worktree.Tree, error)
	// Guards reports whether a file of the checkout needs an approval that others do not.
	Guards func(ctx context.Context, path string) bool
	// OwesCheck is the type of the record by which an edit makes its author owe a
	// run of the tests. The lead owes none for the team's result.
	OwesCheck string
	// Root and Start are those of the lead's workspace.
	Root, Start string
}

// Team is the team of one main agent. It is safe for concurrent use.
type Team struct {
	Options
	// repo is opened on first use. Without one, the teammates share the checkout.
	repo func() (*worktree.Repo, error)
	// queue has room for the one whose work is being landed or, in a shared
	// checkout, the one who may write. Others get their turn in order.
	queue    chan struct{}
	starting sync.Mutex // a round of work

	mu sync.Mutex
	db *sql.DB // nil until there is a team
	state
	mail []*letter // not yet delivered, oldest first
	lead mailbox

	// turns is the context of the teammates' turns. It is nil while the team is paused.
	turns    context.Context
	cancel   context.CancelFunc
	rested   sync.Cond // a turn has ended
	drafting bool      // the lead's latest reply works on the graph, so it may be half made
	// unsettled says that the team has worked since the lead last heard how things stand.
	unsettled bool
	warned    bool // the user, that there are no worktrees
}

// New returns a team with nobody in it. It reads and writes nothing yet.
func New(o Options) *Team {
	t := &Team{Options: o, queue: make(chan struct{}, 1)}
	t.repo = sync.OnceValues(func() (*worktree.Repo, error) {
		if !o.Worktrees {
			return nil, fmt.Errorf("%w, and team.worktrees in the settings turns them off", worktree.ErrNoGit)
		}
		return o.Repo()
	})
	t.rested.L = &t.mu
	o.Board.OnChange(func() { t.with(t.dispatch) })
	return t
}

// Hire is the lead's [crew.Hire].
func (t *Team) Hire(ctx context.Context, call *agent.Call, h crew.Hiring) (agent.Result, error) {
	h.Name = strings.ToLower(strings.TrimSpace(h.Name))
	if err := checkName(h.Name); err != nil {
		return agent.Result{}, err
	}
	place, err := t.workplace(call.Agent)
	if err != nil {
		return agent.Result{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.load(ctx); err != nil {
		return agent.Result{}, err
	}
	most := MaxSize
	if t.Size > 0 {
		most = t.Size
	}
	switch {
	case t.member(h.Name) != nil:
		return agent.Result{}, fmt.Errorf("%s is or was in the team. Write to it with SendMessage, or choose another name", h.Name)
	case len(t.present()) >= most:
		return agent.Result{}, fmt.Errorf("the team is full, with %s. Each takes the next ready task when it is free", t.names())
	}
	m := &member{standing: standing{
		Name: h.Name, About: clip.Line(h.Description, 100), Prompt: h.Prompt, Role: h.Role, CallID: call.ID, NeedsPlan: h.NeedsPlan,
	}}
	t.Members = append(t.Members, m)
	if err := t.save(welcome(m)); err != nil {
		t.Members = t.Members[:len(t.Members)-1]
		return agent.Result{}, err
	}
	t.dispatch()
	return agent.Text(fmt.Sprintf("Hired %s. It takes this session's ready tasks (TaskCreate) by itself, and SendMessage reaches it. %s "+
		"To wait for the team, end your turn: its news wakes you.", h.Name, place)), nil
}

func checkName(name string) error {
	other := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_' }
	switch {
	case name == "" || len(name) > maxName || name[0] == '-' || strings.ContainsFunc(name, other):
		return fmt.Errorf("a teammate's name is up to %d ASCII letters, digits, - and _, and does not start with -", maxName)
	case slices.Contains([]string{LeadName, leadAlias, board.AnyTeammate, "user", "rein", "all"}, name):
		return fmt.Errorf("%s cannot be a teammate's name, since it stands for someone else", name)
	}
	return nil
}

// The methods from here to pause are called under the lock.

// member returns the teammate with this name, also if it has gone, or nil.
func (t *Team) member(name string) *member {
	if i := slices.IndexFunc(t.Members, func(m *member) bool { return m.Name == name }); i >= 0 {
		return t.Members[i]
	}
	return nil
}

// present returns the teammates that have not shut down.
func (t *Team) present() []*member {
	return slices.DeleteFunc(slices.Clone(t.Members), func(m *member) bool { return m.Gone })
}

func (t *Team) names() string {
	names := []string{LeadName}
	for _, m := range t.present() {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ")
}

func (t *Team) busy() bool {
	return slices.ContainsFunc(t.Members, func(m *member) bool { return m.busy })
}

func (t *Team) actor(m *member) board.Actor {
	return board.Actor{Name: m.Name, Session: t.Lead.Session, Lease: t.Lead.Lease, OnlyAssigned: m.Role.ReadOnly}
}

// dispatch starts a turn for each idle teammate that has something to do.
func (t *Team) dispatch() {
	if t.turns == nil {
		return
	}
	for _, m := range t.Members {
		if m.busy || m.Gone || m.stalled || m.ID == "" && t.drafting {
			continue
		}
		task, err := t.nextTask(m)
		if err != nil {
			m.stalled = true
			t.note(news(true, "%s cannot look for a task: %v", m.Name, err))
		} else if m.claimed || task.ID != m.Task || m.Midway || m.Leaving || t.waiting(m.Name) > 0 {
			m.busy, t.unsettled = true, true
			go (&mate{Team: t, m: m}).turn(t.turns, task)
		}
	}
}

// nextTask returns the task that m holds or, if it is free, claims one. It
// returns the zero Task if there is none.
func (t *Team) nextTask(m *member) (board.Task, error) {
	ctx, as := context.Background(), t.actor(m)
	if m.Task != 0 {
		if task, err := t.Board.Get(ctx, as, m.Task); as.Holds(task) || err != nil && !gone(err) {
			return task, err
		}
	}
	if !m.claimed && (t.drafting || m.Leaving || m.Midway && m.Task == 0 && m.Wrote) {
		return board.Task{}, nil
	}
	task, claimed, err := t.Board.Claim(ctx, as)
	m.claimed = claimed
	return task, err
}

// resume lets the team work, and gives those who were stopped another go.
func (t *Team) resume() {
	if t.turns != nil {
		return
	}
	t.turns, t.cancel = context.WithCancel(context.Background())
	for _, m := range t.Members {
		m.stalled = false
	}
	for _, r := range t.Requests {
		t.watch(r)
	}
	t.dispatch()
}

// Pause interrupts the teammates and waits until they have stopped. They go on
// when the lead next runs.
func (t *Team) Pause() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.turns != nil {
		t.cancel()
		t.turns = nil
	}
	for _, r := range t.Requests {
		r.unwatch()
	}
	for t.busy() && t.turns == nil {
		t.rested.Wait()
	}
}

// Settings are those under the key team.
type Settings struct {
	// Check is a command that all work must pass before it lands.
	Check string `json:"check"`
	// Worktrees gives each teammate a worktree, where there is git.
	Worktrees bool `json:"worktrees"`
	// RequestSeconds is how long a request waits for its answer.
	RequestSeconds float64 `json:"requestTimeoutSeconds"`
}

// ReadSettings reads the settings through get.
func ReadSettings(get func(key string, v any) error) (Settings, error) {
	s := Settings{Worktrees: true, RequestSeconds: (10 * time.Minute).Seconds()}
	if err := get(name, &s); err != nil {
		return s, err
	}
	if s.RequestSeconds <= 0 || s.RequestSeconds > 86_400 {
		return s, fmt.Errorf("team.requestTimeoutSeconds in the settings is %g: it must be more than 0, and at most a day", s.RequestSeconds)
	}
	return s, nil
}
