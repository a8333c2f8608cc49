//go:build !linux && !darwin

package file

import (
	"os"

	"rein/internal/workspace"
)

// These systems have no sandbox for a command to get out of by swapping a
// link, so it is enough to look just before acting.

func openNoLinks(path string, flag int) (*os.File, error) {
	if workspace.Real(path) != path {
		return nil, errLink
	}
	return os.OpenFile(path, flag, 0o666)
}

func mkdirNoLinks(path string) error {
	if workspace.Real(path) != path {
		return errLink
	}
	return os.Mkdir(path, 0o777)
}

func removeNoLinks(path string) error { return os.Remove(path) }
