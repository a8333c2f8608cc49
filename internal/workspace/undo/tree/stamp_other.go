//go:build !linux && !darwin

package tree

import "io/fs"

const noWait = 0

// fill leaves a stamp with its size and time of modification alone.
func (*Stamp) fill(fs.FileInfo) {}
