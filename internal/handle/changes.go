package handle

import (
	"slices"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/workspace/undo"
)

// InForce returns the checkpoints of a session, from the record seq on, that
// have changed files and are not undone. The newest is first.
func InForce(history *undo.History, session string, seq int) []*undo.Checkpoint {
	return slices.DeleteFunc(slices.Clone(history.Checkpoints), func(c *undo.Checkpoint) bool {
		return c.Session != session || c.Seq < seq || c.Files.Undone || len(c.Files.Paths()) == 0
	})
}

// TellRewound tells the model of files that have gone back while its conversation has not.
func TellRewound(a *agent.Agent, files string) {
	a.Tell("rewind", "The user has put files back to another point in this session. Read a file again before you rely on it:\n"+clip.Head(files, 2000))
}
