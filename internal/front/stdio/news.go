package stdio

import (
	"os"
	"sync"

	"rein"
	"rein/agent"
	"rein/session"
)

// news is what the host was last told of the agent's state.
type news struct {
	mu      sync.Mutex
	mode    string
	running map[string]bool // by job, while the agent lists it
	busy    bool            // for the goroutine of Run
}

func (s *server) show(e agent.Event) {
	s.stream.Show(e)
	switch what := e.What.(type) {
	case agent.Notice:
		s.notify(string(what))
	case *session.Record:
		if what.Message != nil && e.Child == nil {
			s.report()
		}
	}
}

// report tells the host of a new mode, and of the jobs that have begun or ended.
func (s *server) report() {
	n := &s.news
	n.mu.Lock()
	defer n.mu.Unlock()
	if mode := s.agent.PermissionMode(); mode != n.mode {
		n.mode = mode
		s.stream.Send("system", object{"subtype": "status", "status": nil, "permissionMode": mode})
	}
	running := map[string]bool{}
	for _, job := range s.agent.Jobs() {
		was, known := n.running[job.ID]
		if !known {
			kind := "local_agent"
			if job.Command {
				kind = "local_bash"
			}
			s.stream.Send("system", object{"subtype": "task_started", "task_id": job.ID, "task_type": kind, "description": job.Label})
		}
		if running[job.ID] = job.State == rein.JobRunning; !running[job.ID] && (was || !known) {
			s.stream.Send("system", object{"subtype": "task_notification", "task_id": job.ID, "status": job.State, "summary": job.Label, "output_file": ""})
		}
	}
	n.running = running
}

func (s *server) begin() {
	s.stream.Begin()
	if s.setBusy(true); s.last == nil {
		s.awaitServers()
	}
}

func (s *server) rest(working bool) {
	s.report()
	s.setBusy(working)
}

// setBusy tells a host that asks for it whether more is to come. The SDKs keep
// the input open until then, for the questions of agents in the background.
func (s *server) setBusy(busy bool) {
	shown := os.Getenv("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS") != ""
	if busy == s.news.busy || !shown && os.Getenv("CLAUDE_CODE_SDK_READS_SESSION_STATE") == "" {
		return
	}
	state := "idle"
	if s.news.busy = busy; busy {
		state = "running"
	}
	s.stream.Send("system", object{"subtype": "session_state_changed", "state": state, "sdk_host_only": !shown})
}
