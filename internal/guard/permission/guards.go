package permission

import (
	"context"

	"rein/agent"
)

// Guards reports whether writing the file at an absolute path is refused or
// asked about for that file's own sake: for a rule, or for where it lies, and not
// because the mode asks before any change.
func (g *Gate) Guards(ctx context.Context, path string) bool {
	j := g.newJudge(ctx, "", agent.Effects{})
	if j.mode != Bypass {
		j.mode = Sandbox
	}
	j.write(locate(path))
	return j.verdict() != agent.Allow
}
