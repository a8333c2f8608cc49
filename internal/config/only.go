package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Only narrows what a run starts with. A nil list stands for everything.
type Only struct {
	Sources []string // of files that count
	Tools   []string // that are built in
}

// The sources of files, as --setting-sources names them.
const (
	FromUser    = "user"
	FromProject = "project"
	FromLocal   = "local" // the user's own for one project
)

func (o Only) check() error {
	for _, name := range o.Sources {
		if !slices.Contains([]string{FromUser, FromProject, FromLocal}, name) {
			return fmt.Errorf("--setting-sources has %q: the sources are user, project and local", name)
		}
	}
	for _, name := range o.Tools {
		if strings.ContainsAny(name, "()*") {
			return fmt.Errorf("--tools has %q: it takes plain names, and --disallowedTools takes rules", name)
		}
	}
	return nil
}

// Reads reports whether the files of a source count.
func (o Only) Reads(source string) bool {
	return o.Sources == nil || slices.Contains(o.Sources, source)
}

// Has reports whether a tool is kept. Those of MCP servers always are.
func (o Only) Has(tool string) bool {
	return o.Tools == nil || strings.HasPrefix(tool, "mcp__") || slices.ContainsFunc(o.Tools, func(name string) bool { return strings.EqualFold(name, tool) })
}

// counts reports whether a layer is read. The flag's and the administrator's always are.
func (o Only) counts(l Layer) bool {
	switch {
	case l.Scope == User:
		return o.Reads(FromUser)
	case l.Scope == Saved, l.Scope == Project && filepath.Base(l.Path) == "settings.local.json":
		return o.Reads(FromLocal)
	default:
		return l.Scope != Project || o.Reads(FromProject)
	}
}
