//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/workspace"
)

const wayOut = " If it is needed, run the command again with dangerouslyDisableSandbox, which asks the user."

// explain says what the sandbox has to do with the errors in a command's
// output, or is "". The kernel tells only the command of a refused file.
func (c *cell) explain(output string, failed bool) string {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(output, part) })
	}
	named := func(hidden string) bool {
		if workspace.WithinAny(c.base.Writable, hidden) {
			hidden = filepath.Base(hidden)
		}
		return !workspace.Within(hidden, c.s.cfg.ProjectState) && has(hidden+"/", hidden+":", hidden+"'")
	}
	denied := has(": Permission denied", "] Permission denied", ": permission denied", "peration not permitted")
	switch {
	case (denied || has("No such file or directory")) && slices.ContainsFunc(c.hidden(), named):
		return "The sandbox hides keys, logins and what a rule denies from commands." + wayOut
	case has("pdate of config-file failed"):
		return "Git changed the branch all the same; only its config, which is read-only in the sandbox, was not tidied."
	case len(c.s.own) > 0 && has("cannot lock ref", "Cannot save the current status", "cannot update the ref"):
		return "Of the repository's branches, tags and stash, only this worktree's branch can be changed from here. To set work aside, commit it." + wayOut
	case has(": Read-only file system", "] Read-only file system", ": read-only file system", ": Device or resource busy"),
		denied && c.backend != backendNamespaces: // which refuses a write in other words
		return "The sandbox may be the cause: commands write only to the project and $TMPDIR, and not to git hooks or config, or to what a rule denies." + wayOut
	case failed && has("failure in name resolution", "ould not resolve host", "EAI_AGAIN", "UnknownHostException"):
		return "The sandbox resolves no names: a program reaches other hosts only if it uses $HTTPS_PROXY." + wayOut
	default:
		return ""
	}
}

// ownsInTmp reports whether commands have written a path in their own /tmp,
// where rein's tools do not see it.
func (c *cell) ownsInTmp(path string) bool {
	name, inTmp := strings.CutPrefix(path, "/tmp/")
	if !inTmp || c.backend != backendNamespaces || workspace.WithinAny(c.base.Writable, path) {
		return false
	}
	_, err := os.Lstat(filepath.Join(c.store.tmpLayer, "upper", name))
	return err == nil
}
