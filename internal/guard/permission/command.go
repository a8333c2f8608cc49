package permission

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"rein/agent"
	"rein/internal/cmdline"
	"rein/internal/workspace"
)

// command judges a shell command part by part, and reports whether it is read-only.
func (j *judge) command() (readOnly bool) {
	text := strings.TrimSpace(j.effects.Command)
	line := cmdline.Parse(j.effects.Command)
	for _, r := range j.limits {
		if r.tool == bashTool && r.spec != "" {
			j.limitCommand(r, text, line)
		}
	}
	// A wildcard never approves a whole line: git * would cover git status && rm x.
	whole := cmp.Or(j.toolRule(), j.allowRule(func(r *rule) bool { return r.tool == bashTool && len(r.pattern) == 1 && r.pattern[0] == text }))
	for _, part := range line.Parts {
		if j.verdict() == agent.Deny {
			break
		}
		for _, f := range part.Files {
			j.limitFile(f)
			j.exposes(f)
			j.keepNamedInside(f)
		}
		if j.mode == Plan && !line.ReadOnly() {
			continue
		}
		j.part(part, whole)
	}
	return line.ReadOnly()
}

// limitCommand applies a deny or ask rule to every spelling of every part.
func (j *judge) limitCommand(r *rule, text string, line *cmdline.Line) {
	for _, part := range line.Parts {
		if slices.ContainsFunc(part.Aliases, r.pattern.matchesCommand) {
			j.limit(r, quote(cmp.Or(part.Text, text)))
			return
		}
	}
	if r.pattern.matchesCommand(text) {
		j.limit(r, quote(text))
		return
	}
	for _, part := range line.Parts {
		if slices.ContainsFunc(part.Aliases, r.pattern.mayMatch) {
			j.doubt(r, "what "+quote(part.Text)+" does")
			return
		}
	}
}

// part decides whether a part that no rule forbids may run unasked.
func (j *judge) part(part cmdline.Part, whole *rule) {
	text, grant := part.Text, part.Text
	if text == "" {
		text = "the redirection to " + strings.ReplaceAll(strings.TrimPrefix(part.Files[0].Path, "./"), cmdline.Unknown, "…")
	}
	if part.Varies || !slices.Contains(part.Names, part.Text) {
		grant = j.effects.Command
	}
	allowedBy := cmp.Or(whole, j.allowRule(func(r *rule) bool {
		return r.tool == bashTool && r.spec != "" && slices.ContainsFunc(part.Names, r.pattern.matchesCommand)
	}))
	switch {
	case j.mode == Bypass:
		j.pass(text, "bypassPermissions asks nothing")
	case allowedBy != nil:
		j.pass(text, allowedBy.Rule)
	case part.ReadOnly && (part.Indirect || slices.ContainsFunc(part.Files, unknown)) && !j.confined():
		j.ask(exactly(grant), "%s could show keys or start other programs, and no sandbox holds it", quote(text))
	case part.ReadOnly:
		j.pass(text, "read-only")
	case part.Risk != "" && !j.ownHistory(part):
		j.ask(exactly(grant), "%s %s", quote(text), part.Risk)
	case part.Text == "" && j.writesOnly(part, func(p place, z workspace.Zone) bool { return j.pathAllowed(editTool, p, z) }):
		j.pass(text, "an allow rule for Edit")
	default:
		j.change(part, text, exactly(grant))
	}
}

// change judges a part that changes things, and that no rule covers.
func (j *judge) change(part cmdline.Part, text, rule string) {
	asEdits := j.mode == AcceptEdits || j.mode == Sandbox && j.gate.commandsAsk
	edits := asEdits && j.writesOnly(part, func(_ place, z workspace.Zone) bool { return z == workspace.Writable })
	switch {
	case j.mode != Sandbox && !edits:
		j.ask(rule, "%s is not read-only, and %s mode asks before that", quote(text), j.mode)
	case asEdits && !edits:
		j.ask(rule, "%s is not read-only, and sandbox.autoAllowBashIfSandboxed is false", quote(text))
	case !j.confined():
		j.ask(rule, "%s is not read-only, and no sandbox holds it", quote(text))
	default:
		j.pass(text, "the sandbox holds it, and undo can take it back")
	}
	for _, f := range part.Files {
		if f.Access < cmdline.Overwrite {
			continue
		}
		for _, p := range j.places(f) {
			if f.Access == cmdline.Revert {
				j.ask(rule, "%s discards uncommitted work", quote(text))
			} else {
				j.loss(p.real, rule)
			}
		}
	}
}

// writesOnly reports whether all that the part does is change places that are ok.
func (j *judge) writesOnly(part cmdline.Part, ok func(place, workspace.Zone) bool) bool {
	return part.OnlyFiles && !slices.ContainsFunc(part.Files, func(f cmdline.File) bool {
		return unknown(f) || f.Access.Writes() && slices.ContainsFunc(j.places(f), func(p place) bool { return !ok(p, j.gate.writeZone(p)) })
	})
}

// limitFile applies the deny and ask rules for paths to a file that a command names.
func (j *judge) limitFile(f cmdline.File) {
	writes := f.Access.Writes()
	rules := slices.DeleteFunc(slices.Clone(j.limits), func(r *rule) bool { return r.paths == nil || r.tool == editTool && !writes })
	if len(rules) == 0 || f.Access == cmdline.List {
		return
	}
	// The sandbox keeps a denied read from whatever is not seen here, and nothing else.
	enforced := func(r *rule) bool { return r.tool == readTool && j.confined() }
	if unknown(f) && f.Access != cmdline.Mention {
		if i := slices.IndexFunc(rules, func(r *rule) bool { return !enforced(r) }); i >= 0 {
			j.doubt(rules[i], "the name of a file")
		}
	}
	for _, p := range j.places(f) {
		if j.limitPath(p, writes); f.Access != cmdline.Search && f.Access != cmdline.Remove {
			continue
		}
		for _, r := range rules {
			if enforced(r) {
				continue
			}
			if found := r.coveredUnder(p.real); found != "" {
				j.limit(r, j.gate.ws.Rel(found))
			}
		}
	}
}

// exposes asks before a command reads a secret with no sandbox to stop it.
func (j *judge) exposes(f cmdline.File) {
	if f.Access == cmdline.Mention || f.Access.Writes() || j.mode == Bypass || f.Glob && j.confined() {
		return
	}
	for _, p := range j.places(f) {
		if j.gate.zone(p) == workspace.Secret && !j.confined() {
			j.secret(p)
		}
		if f.Access != cmdline.Search {
			continue
		}
		for _, secret := range append(slices.Clip(j.gate.ws.Boundary.Secret), "/proc/1") { // one process stands for all
			if workspace.Within(p.real, secret) && !j.confined() && exists(secret) {
				j.secret(place{secret, secret})
			}
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func unknown(f cmdline.File) bool { return strings.Contains(f.Path, cmdline.Unknown) }

// places returns what a file in a command comes to on the disk now.
func (j *judge) places(f cmdline.File) (places []place) {
	for _, path := range j.expand(f) {
		if (f.Access == cmdline.Mention || f.Access == cmdline.Revert) && !exists(path) {
			continue // so it is no file's name
		}
		switch p := locate(path); {
		case f.Access == cmdline.Remove && !strings.HasSuffix(path, "/"): // a link goes, not its target
			dir, name := filepath.Split(path)
			places = append(places, place{p.written, filepath.Join(workspace.Real(dir), name)})
		case f.From != nil && isDir(p.real):
			for _, source := range j.expand(*f.From) {
				places = append(places, locate(filepath.Join(p.real, filepath.Base(source))))
			}
		default:
			places = append(places, p)
		}
	}
	return places
}

// expand returns the absolute paths that the shell would make of a file. They
// are not cleaned, since .. after a link leads elsewhere.
func (j *judge) expand(f cmdline.File) []string {
	start, rest := "", f.Path
	switch {
	case unknown(f):
		return nil
	case rest[0] == '~':
		start, rest = j.gate.ws.Home, rest[1:]
	case rest[0] == '.':
		start, rest = j.effects.Dir, rest[1:]
	}
	if !f.Glob {
		return []string{start + rest}
	}
	base, pattern := doublestar.SplitPattern(escapeGlob(start) + rest)
	options := []doublestar.GlobOption{doublestar.WithNoHidden()}
	if strings.Contains(pattern, "**") { // find's, which sees hidden files and follows no link
		options = []doublestar.GlobOption{doublestar.WithNoFollow()}
	}
	paths, _ := doublestar.Glob(os.DirFS(base), strings.TrimSuffix(pattern, "/"), options...) // a bad pattern matches nothing
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(base, "/") + "/" + path
	}
	if len(paths) == 0 { // the shell then takes it as it stands
		return []string{base + "/" + pattern}
	}
	return paths
}
