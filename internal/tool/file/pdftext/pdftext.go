// Package pdftext gets the page count and the text of a PDF.
//
// A damaged file can make the parser loop, overflow its stack or fill the
// memory, and Go recovers from none of these. So the parser runs in a process
// of its own: this same program, started under another name.
package pdftext

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"time"

	"rein/internal/jsonx"
)

// Request asks for the text of the pages from First to Last, counted from 1,
// or of as many as fit in MaxBytes. A first page that does not fit is cut.
type Request struct{ First, Last, MaxBytes int }

// Document is the answer to a [Request].
type Document struct {
	Count     int // of all its pages
	Encrypted bool
	Pages     []Page
}

// Page is the text of a page, and why any is missing.
type Page struct {
	Text, Err string
	More      int // the bytes that were cut
}

type answer struct {
	Document
	Err string
}

const (
	childName = "rein-pdftext"
	maxTime   = 20 * time.Second
	maxMemory = 512 << 20
)

// Read parses an open PDF.
func Read(ctx context.Context, file *os.File, req Request) (Document, error) {
	self, err := executable()
	if err != nil {
		return Document{}, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Args, cmd.Env, cmd.Stdin = []string{childName, string(jsonx.Encode(req))}, []string{}, file
	out, err := cmd.Output()
	var a answer
	switch {
	case ctx.Err() != nil:
		return Document{}, ctx.Err()
	case errors.As(err, new(*exec.ExitError)):
		return Document{}, fmt.Errorf("it cannot be parsed within %v and %d MiB", maxTime, maxMemory>>20)
	case err != nil:
		return Document{}, err
	}
	if err := json.Unmarshal(out, &a); err != nil {
		return Document{}, err
	}
	if a.Err != "" {
		return Document{}, errors.New(a.Err)
	}
	return a.Document, nil
}

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // this very program, even if its path now holds another
	}
	return os.Executable()
}

// init makes any program that links this package able to be the child.
func init() {
	if len(os.Args) != 2 || os.Args[0] != childName {
		return
	}
	debug.SetMaxStack(32 << 20)
	go watch()
	var req Request
	var a answer
	err := json.Unmarshal([]byte(os.Args[1]), &req)
	if err == nil {
		a.Document, err = parse(os.Stdin, req)
	}
	if err != nil {
		a.Err = err.Error()
	}
	os.Stdout.Write(jsonx.Encode(a))
	os.Exit(0)
}

// watch ends the child once it has had its time or its memory, also if the
// parent is gone.
func watch() {
	var memory runtime.MemStats
	for began := time.Now(); time.Since(began) < maxTime && memory.HeapAlloc < maxMemory; runtime.ReadMemStats(&memory) {
		time.Sleep(20 * time.Millisecond)
	}
	os.Exit(1)
}
