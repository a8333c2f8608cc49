// Package cmdline says what a shell command will do, from a real parse of it.
//
// It goes by the text alone and touches no file. What it calls read-only is
// so; the rest of what it reports is what can be recognised, since any script
// or program may do more than its name says.
package cmdline

import (
	"slices"
	"strings"
)

// Unknown stands, in a spelling or a path, for text that only exists at run
// time. No command can hold this byte itself.
const Unknown = "\x00"

// Line is a parsed command line.
type Line struct {
	// Parts are the commands that it may run, however deeply they are nested.
	Parts []Part

	changesDir, waits bool
}

// Part is one command of a line, or one redirection.
type Part struct {
	// Text is the command as written, less the wrappers that change nothing,
	// such as timeout. It is empty for a redirection.
	Text string
	// Names are the spellings by which the command can be approved: Text, and
	// the same inside each wrapper.
	Names []string
	// Aliases are all the spellings that mean this command, for rules that
	// forbid it: with quotes, paths and wrappers taken off. They may hold [Unknown].
	Aliases []string
	// Varies says that the same Text may do something else the next time.
	Varies bool

	// ReadOnly says that it changes no file and reaches no host.
	ReadOnly bool
	// Indirect marks a read-only command that may show more than its Files, or
	// run what a repository has configured.
	Indirect bool
	// OnlyFiles says that it does nothing but change its Files.
	OnlyFiles bool
	// Risk, if not empty, says what it does that cannot be taken back, as in
	// "publishes a package".
	Risk  string
	Files []File

	prints printing
}

// File is a path that a command names.
type File struct {
	// Path is absolute, or starts with "~", or with "." for where the line
	// starts. It has forward slashes, is not cleaned, and may hold [Unknown].
	Path string
	// Glob says that Path is a pattern, in which ** crosses folders.
	Glob   bool
	Access Access
	// From, if set, is what is copied or moved to Path. If Path is a folder,
	// what changes is the entry of that name in it.
	From *File
}

// Access is what a command does to a file.
type Access int

// The kinds of access.
const (
	Mention   Access = iota // an argument that may or may not be a file
	List                    // its name and size are read, or those of its entries
	Read                    // its content is read
	Search                  // so is all that is under it
	Change                  // it is made, added to or renamed; no content is lost
	Overwrite               // its content is replaced
	Remove                  // it is deleted, with all that is under it
	Revert                  // if there is such a file, git discards its uncommitted changes
)

// Writes reports whether the access changes the file.
func (a Access) Writes() bool { return a >= Change }

// Parse never fails: what cannot be parsed becomes a part that may do anything.
func Parse(command string) *Line {
	w := walker{line: new(Line), dirs: []string{"."}}
	w.script(command)
	return w.line
}

// ReadOnly reports whether the line is known to change no file and reach no host.
func (l *Line) ReadOnly() bool {
	return !slices.ContainsFunc(l.Parts, func(p Part) bool { return !p.ReadOnly })
}

// ChangesDir reports whether the shell may end up in another directory.
func (l *Line) ChangesDir() bool { return l.changesDir }

// Waits reports whether the line means to let time pass, as polling does.
func (l *Line) Waits() bool { return l.waits }

// among reports whether word is in a list that has spaces between its items.
// Such lists cost nothing at start-up.
func among(word, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == word {
			return word != ""
		}
	}
	return false
}
