package shift

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
	"rein/llm"
	"rein/session"
)

// A question ends the shift, so that the wait holds no worker. The call that
// asked gets the result of an interrupted one. The next shift makes that call
// again, in a reply of its own making, and has the answer ready.

const movedNote = "This job has moved to another machine. The checkout is now %s, with the files and commits that it had at the last result above. " +
	"Gone are the files that git ignores (install or build again if you need them), $TMPDIR, the staging area, and all that ran in the background. " +
	"A subagent that was at work has stopped, and can be resumed."

// resume prepares what the model is told of the move, and of any answer.
func (s *shift) resume(last *store.Checkpoint) error {
	s.news = []string{fmt.Sprintf(movedNote, s.folder.repo)}
	q := last.Report.Question
	if q == nil {
		return nil
	}
	answer := job.Answer{Denied: true, Text: "Nobody answered in time."}
	if s.Reply.Answer != "" {
		answer = job.Answer{}
		if err := s.Store.Load(s.work, s.Reply.Answer, &answer); err != nil {
			return err
		}
	}
	s.answers[q.Mark] = answer
	asked := fmt.Sprintf("The job was interrupted to ask the user: %s\n%s\n", q.Title, q.Detail)
	if answer.Denied { // the call is not made again, or a question that failed to come would let it run
		s.news = append(s.news, asked+strings.TrimSpace("The answer is no. Do not try to get around that. "+answer.Text))
		return nil
	}
	s.redo = q.CallID
	s.news = append(s.news, strings.TrimSpace(asked+"They have answered, and the same call will now get that answer. "+answer.Text))
	return nil
}

func (s *shift) beforeStep(context.Context, *agent.Agent) ([]*session.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	news := strings.Join(s.news, "\n\n")
	if s.news = nil; news == "" {
		return nil, nil
	}
	return []*session.Record{agent.Note(name, news)}, nil
}

// again returns a reply that repeats the approved call and those after it, or
// nil if the model is to be asked. Then the approvals that were used have lapsed.
func (s *shift) again(step *agent.Step) *llm.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.redo
	s.redo = ""
	for _, m := range slices.Backward(step.Request.Messages) {
		if id == "" {
			break
		}
		calls := m.Calls()
		i := slices.IndexFunc(calls, func(b llm.Block) bool { return b.ID == id })
		if i < 0 {
			continue
		}
		reply := &llm.Message{Role: llm.Assistant, ID: session.NewID(), Model: m.Model, Stop: m.Stop}
		for _, b := range calls[i:] {
			reply.Content = append(reply.Content, llm.Block{Type: b.Type, ID: session.NewID(), Name: b.Name, Input: b.Input, Malformed: b.Malformed})
		}
		return reply
	}
	for mark := range s.used {
		delete(s.answers, mark)
	}
	clear(s.used)
	return nil
}

// asked answers a question if it can, and otherwise ends the shift. The caller holds s.mu.
func (s *shift) asked(q agent.Question) {
	text := strings.ReplaceAll(strings.Join([]string{q.Title, q.Tool, string(q.Input)}, "\n"), s.folder.path, "")
	mark := fmt.Sprintf("%.16x", sha256.Sum256([]byte(text)))
	answer, known := s.answers[mark]
	_, used := s.used[mark]
	switch {
	case s.spec.Unattended != nil && *s.spec.Unattended:
		_ = s.agent.Answer(q.ID, agent.Answer{Unattended: true}) // it is open while we listen
	case known && !used:
		if !answer.Denied { // a no stands for the rest of the job
			s.used[mark] = q.CallID
		}
		_ = s.agent.Answer(q.ID, answer.ForAgent())
	case s.question == nil:
		s.question = &job.Question{Title: q.Title, Detail: q.Detail, Many: q.Many, CallID: q.CallID, Mark: mark}
		for _, c := range q.Choices {
			// A rule for the project would be saved on one worker, and lost with the next move.
			if c.Key != "project" || !s.question.IsPermission() {
				s.question.Choices = append(s.question.Choices, job.Choice{Key: c.Key, Label: c.Label})
			}
		}
		s.stop(errAsked)
	}
}
