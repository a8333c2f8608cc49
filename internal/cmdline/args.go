package cmdline

import (
	"path"
	"slices"
	"strings"
)

// arguments are a command's words, sorted the way getopt would.
type arguments struct {
	options  []option
	operands []word
	// dashes is how many operands came before a "--", or -1.
	dashes int
	// unsure says that there may be more options at run time.
	unsure bool
}

type option struct {
	name  string // as "-x" or "--long"
	value word
}

// parseArgs sorts words. valued lists the options that take a value. With
// stop, the first operand ends the options, as it does for a wrapper.
func parseArgs(words []word, valued string, stop bool) arguments {
	a := arguments{dashes: -1}
	for i := 0; i < len(words); i++ {
		w := words[i]
		a.unsure = a.unsure || w.mayBeOption()
		switch {
		case w.text == "--":
			// It may be the value of an option that is not known to take one.
			if i > 0 && strings.HasPrefix(words[i-1].text, "-") {
				a.unsure = a.unsure || slices.ContainsFunc(words[i+1:], func(w word) bool { return w.mayBeOption() || strings.HasPrefix(w.text, "-") })
			}
			a.dashes, a.operands = len(a.operands), append(a.operands, words[i+1:]...)
			return a
		case len(w.text) < 2 || w.text[0] != '-':
			if stop {
				a.operands = words[i:]
				return a
			}
			a.operands = append(a.operands, w)
		case a.addOptions(w, valued) && i+1 < len(words):
			i++
			a.options[len(a.options)-1].value = words[i]
			a.unsure = a.unsure || words[i].splits || words[i].glob
		}
	}
	return a
}

// addOptions adds the options in one word, and reports whether the last of
// them takes the next word as its value.
func (a *arguments) addOptions(w word, valued string) bool {
	if w.text[1] == '-' {
		name, _, attached := strings.Cut(w.text, "=")
		a.options = append(a.options, option{name, w.from(min(len(name)+1, len(w.text)))})
		return !attached && among(name, valued)
	}
	for i := 1; i < len(w.text); i++ {
		name := "-" + w.text[i:i+1]
		if among(name, valued) {
			a.options = append(a.options, option{name, w.from(i + 1)})
			return i+1 == len(w.text)
		}
		a.options = append(a.options, option{name: name})
	}
	return false
}

// is reports whether the option is one of names. A long one may be cut short.
func (o option) is(names string) bool {
	for name := range strings.SplitSeq(names, " ") {
		if name == o.name || len(o.name) > 2 && strings.HasPrefix(name, o.name) {
			return true
		}
	}
	return false
}

func (a arguments) has(names string) bool {
	return slices.ContainsFunc(a.options, func(o option) bool { return o.is(names) })
}

// lacks reports whether none of the options can be there, even at run time.
func (a arguments) lacks(names string) bool { return !a.unsure && !a.has(names) }

// only reports whether there can be no options but these, spelled in full.
func (a arguments) only(names string) bool {
	return !a.unsure && !slices.ContainsFunc(a.options, func(o option) bool { return !among(o.name, names) })
}

func (a arguments) values(names string) (values []word) {
	for _, o := range a.options {
		if o.is(names) {
			values = append(values, o.value)
		}
	}
	return values
}

// operand returns the text of the ith operand, or "".
func (a arguments) operand(i int) string {
	if i < len(a.operands) {
		return a.operands[i].text
	}
	return ""
}

// after returns the operands past the first n.
func (a arguments) after(n int) []word { return a.operands[min(n, len(a.operands)):] }

// files returns the paths that words name from each place where the shell may be.
func (w *walker) files(access Access, words ...word) (files []File) {
	for _, arg := range words {
		// A guess may name other files, but never says that there is none.
		if guessed := w.files(access, arg.guesses...); len(guessed) > 0 {
			files = append(files, guessed...)
			continue
		}
		if isStream(arg.text) {
			continue
		}
		text := arg.text
		if arg.glob {
			text = arg.pattern
		}
		if arg.home || isAbs(arg.text) {
			files = append(files, File{Path: text, Glob: arg.glob, Access: access})
			continue
		}
		for _, dir := range w.dirs {
			if arg.glob {
				dir = EscapeGlob(dir)
			}
			files = append(files, File{Path: dir + "/" + text, Glob: arg.glob, Access: access})
		}
	}
	return files
}

// isAbs knows drive letters too, since the line may run in Git for Windows.
func isAbs(name string) bool {
	return path.IsAbs(name) || len(name) > 2 && name[1] == ':' && (name[2] == '/' || name[2] == '\\')
}

// isStream reports whether a name has no file behind it.
func isStream(name string) bool {
	descriptor, isDescriptor := strings.CutPrefix(name, "/dev/fd/")
	return name == "" || isDescriptor && strings.Trim(descriptor, "0123456789") == "" ||
		among(name, "/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/zero /dev/random /dev/urandom")
}

// maxPath bounds the directory, which each cd in a line can make longer.
const maxPath = 1024

// enter moves the shell to a directory.
func (w *walker) enter(dir word) {
	var dirs []string
	for _, f := range w.files(Mention, dir) {
		if f.Glob || dir.text == "-" || len(f.Path) > maxPath {
			f.Path = Unknown
		}
		dirs = union(dirs, []string{f.Path})
	}
	if len(dirs) > 0 {
		w.dirs, w.strayed = dirs, union(w.strayed, w.dirs)
	}
}
