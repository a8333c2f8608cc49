package stdio

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rein/internal/handle"
	"rein/internal/workspace"
	"rein/internal/workspace/undo"
	"rein/session"
)

// named follows a prompt in the log, with the id by which the host knows it.
const named session.Kind[promptName] = "prompt_name"

type promptName struct {
	UUID string `json:"uuid"`
	// Session owns the prompt's checkpoint. A fork copies the record, and not that.
	Session string `json:"session"`
}

// rewindFiles undoes what the agent has changed from a prompt on. Only a dry run
// reports a failure as a result: the Python SDK would take that for a success.
func (s *server) rewindFiles(r request) (result object, err error) {
	if !s.turns.Between(s.agent, func() { result, err = s.rewind(r.Prompt, r.DryRun) }) {
		err = errors.New("the agent is at work: wait for its result, or interrupt it")
	}
	if err != nil && r.DryRun {
		return object{"canRewind": false, "error": err.Error()}, nil
	}
	return result, err
}

func (s *server) rewind(uuid string, dryRun bool) (object, error) {
	h := handle.Of(s.agent)
	if err := undoCovers(h); err != nil {
		return nil, err
	}
	seq, err := s.findPrompt(uuid)
	if err != nil {
		return nil, err
	}
	history, err := undo.Open(s.ctx, h.Config)
	if err != nil {
		return nil, err
	}
	defer history.Close() // all that matters has been written by then
	changed, left := map[string]bool{}, map[string]string{}
	for _, c := range handle.InForce(history, s.agent.ID(), seq) {
		if dryRun {
			for _, path := range c.Files.Paths() {
				changed[path] = true
			}
		} else if err = s.takeBack(history, c, changed, left); err != nil {
			break
		}
	}
	files := append([]string{}, slices.Sorted(maps.Keys(changed))...)
	result := object{"canRewind": true, "filesChanged": files}
	if !dryRun && len(files) > 0 {
		handle.TellRewound(s.agent.Agent, strings.Join(files, "\n"))
	}
	for _, path := range slices.Sorted(maps.Keys(left)) {
		result["skippedLinks"] = len(left) // the SDK's count of files that stay
		s.notify(path + " is not rewound: " + left[path])
	}
	return result, err
}

// takeBack undoes a checkpoint, and notes the paths that change, and why others do not go all the way.
func (s *server) takeBack(history *undo.History, c *undo.Checkpoint, changed map[string]bool, left map[string]string) error {
	plan, err := history.Undo(s.ctx, undo.Request{ID: c.ID})
	if err != nil {
		return err
	}
	late, err := plan.Apply(s.ctx)
	for _, a := range slices.Concat(plan.Actions, late) {
		if a.Changes() {
			changed[a.Path] = true
		}
		if a.Left != "" {
			left[a.Path] = a.Left
		}
	}
	return err
}

// undoCovers fails where no checkpoints would not mean that nothing has changed.
func undoCovers(h *handle.Handle) error {
	settings := struct{ Enabled bool }{true}
	if err := h.Config.Get("undo", &settings); err != nil || !settings.Enabled {
		return errors.Join(err, errors.New("undo.enabled is false in the settings, so there are no checkpoints"))
	}
	ws := h.Workspace
	if !slices.ContainsFunc(ws.Boundary.Writable, func(dir string) bool { return workspace.Within(dir, ws.Root) }) {
		return fmt.Errorf("undo does not cover %s: start rein in a project's folder", ws.Root)
	}
	return nil
}

// findPrompt returns the place in the log of the last prompt with this id.
func (s *server) findPrompt(uuid string) (seq int, _ error) {
	last := 0
	for r, err := range session.Read(s.agent.LogPath()) {
		if err != nil {
			return 0, err
		}
		if r.From == session.FromUser {
			last = r.Seq
		}
		if name, ok := named.Of(r); ok && name == (promptName{uuid, s.agent.ID()}) {
			seq = last
		}
	}
	if seq == 0 {
		return 0, fmt.Errorf("this session has had no user message with the uuid %.100q: give each one a uuid, or use --replay-user-messages to learn it", uuid)
	}
	return seq, nil
}
