//go:build linux || darwin

package main

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestFileXattrsSurvive(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "one")
	if err := unix.Setxattr(t.path("f"), "user.origin", []byte("kept"), 0); err != nil {
		t.Skip("no extended attributes here: ", err)
	}
	fileTry(t, fileEdit("f", "one", "two"))
	value := make([]byte, 4)
	_, err := unix.Getxattr(t.path("f"), "user.origin", value)
	t.must(err)
	equal(t, t.get("f")+" "+string(value), "two kept")
}
