//go:build linux || darwin

package tree

import (
	"io/fs"
	"syscall"
)

// noWait keeps an open from waiting, if a pipe has taken a file's place.
const noWait = syscall.O_NONBLOCK

func (s *Stamp) fill(info fs.FileInfo) {
	stat := info.Sys().(*syscall.Stat_t)
	s.Ctime, s.Inode, s.UID, s.GID, s.Links = ctime(stat), stat.Ino, stat.Uid, stat.Gid, uint32(stat.Nlink)
}
