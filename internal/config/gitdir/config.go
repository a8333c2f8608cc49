package gitdir

import (
	"slices"
	"strings"
)

// setting is one line as git config --list shows it.
type setting struct{ Key, Value string }

// parse reads a git configuration file as git does. Where git would refuse it,
// ok is false and the entries are those before the fault.
func parse(text string) (entries []setting, ok bool) {
	rest := strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n") + "\n"
	for section := ""; ; {
		switch rest = strings.TrimLeft(rest, " \t\r\n"); {
		case rest == "":
			return entries, !strings.Contains(text, "\x00")
		case rest[0] == '#' || rest[0] == ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case rest[0] == '[':
			if section, rest, ok = parseSection(rest[1:]); !ok {
				return entries, false
			}
		case strings.IndexByte(letters, rest[0]) >= 0:
			var e setting
			e.Key, rest = cutName(rest, "")
			if rest = strings.TrimLeft(rest, " \t"); rest[0] != '\n' {
				if e.Value, rest, ok = parseValue(rest); !ok {
					return entries, false
				}
			}
			entries = append(entries, setting{section + e.Key, e.Value})
		default:
			return entries, false
		}
	}
}

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

func cutName(s, also string) (name, rest string) {
	rest = strings.TrimLeft(s, letters+"0123456789-"+also)
	return strings.ToLower(s[:len(s)-len(rest)]), rest
}

// parseSection and parseValue rely on the text ending with a newline.
func parseSection(s string) (prefix, rest string, ok bool) {
	name, s := cutName(s, ".")
	if s[0] == ']' {
		return name + ".", s[1:], name != ""
	}
	quoted, ok := strings.CutPrefix(strings.TrimLeft(s, " \t\r"), `"`)
	if !ok || s[0] == '"' {
		return "", "", false
	}
	var sub []byte
	for i := 0; quoted[i] != '\n'; i++ {
		if quoted[i] == '"' {
			rest, ok = strings.CutPrefix(quoted[i+1:], "]")
			return name + "." + string(sub) + ".", rest, ok
		}
		if quoted[i] == '\\' && quoted[i+1] != '\n' {
			i++
		}
		sub = append(sub, quoted[i])
	}
	return "", "", false
}

func parseValue(s string) (value, rest string, ok bool) {
	var b []byte
	quoted, end := false, 0 // end leaves out the space at the end
	for i := 1; i < len(s) && s[0] == '='; i++ {
		switch c := s[i]; {
		case c == '\n' || !quoted && (c == '#' || c == ';'):
			return string(b[:end]), s[i:], !quoted
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(b) > 0 {
				b = append(b, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
			if escape := strings.IndexByte(`ntb\"`, s[i]); escape >= 0 {
				b = append(b, "\n\t\b\\\""[escape])
			} else if s[i] != '\n' {
				return "", "", false
			}
		default:
			b = append(b, c)
		}
		end = len(b)
	}
	return string(b[:end]), "", s[0] == '=' && !quoted
}

// inertKeys are what git init, clone and checkout write, with * for a
// subsection. None of them names a program.
const inertKeys = `core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase
	core.precomposeunicode core.symlinks core.autocrlf core.sparsecheckout core.sparsecheckoutcone index.sparse
	extensions.objectformat extensions.refstorage extensions.worktreeconfig lfs.repositoryformatversion
	user.name user.email commit.gpgsign init.defaultbranch pull.rebase
	branch.*.remote branch.*.merge branch.*.rebase branch.*.description branch.*.vscode-merge-base
	remote.*.url remote.*.fetch remote.*.tagopt remote.*.promisor remote.*.partialclonefilter
	submodule.*.url submodule.*.active submodule.active`

// Inert reports whether changing the configuration of the git folder dir from
// before to after neither makes git run a program nor sends an existing remote elsewhere.
func Inert(dir, before, after string) bool {
	old, _ := parse(before)
	now, ok := parse(after)
	ownCheckout := func(e setting) bool { // a submodule's folder names it, and it points back
		if e.Key != "core.worktree" {
			return false
		}
		repo, ok := Open(pointedAt(dir, e.Value))
		return ok && repo.Own == dir
	}
	old, now = slices.DeleteFunc(old, ownCheckout), slices.DeleteFunc(now, ownCheckout)
	for _, e := range now {
		if !slices.Contains(old, e) && (!e.inert() || e.isRemote() && slices.ContainsFunc(old, func(o setting) bool { return o.Key == e.Key })) {
			return false
		}
	}
	// The order of the others matters too: the last one counts.
	others := func(entries []setting) []setting {
		return slices.DeleteFunc(entries, func(e setting) bool { return e.inert() && (!e.isRemote() || !slices.Contains(old, e)) })
	}
	return ok && slices.Equal(others(slices.Clone(old)), others(now))
}

func (e setting) isRemote() bool { return strings.HasPrefix(e.Key, "remote.") }

func (e setting) inert() bool {
	key := e.Key
	if first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.'); first < last {
		key = key[:first] + ".*" + key[last:]
	}
	return slices.Contains(strings.Fields(inertKeys), key) && !strings.Contains(e.Value, "::") // as in ext::sh, a remote helper
}
