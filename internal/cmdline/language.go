package cmdline

import (
	"slices"
	"strings"
)

// This file knows the programs whose arguments are a language of their own.

func (w *walker) find(c *invocation) {
	args := c.args
	for len(args) > 0 && among(args[0].text, "-H -L -P -E") {
		args = args[1:]
	}
	n := slices.IndexFunc(args, func(w word) bool { return strings.HasPrefix(w.text, "-") || among(w.text, "( !") })
	if n < 0 {
		n = len(args)
	}
	w.touch(c, List, args[:n]...)
	found, args := candidates(args[:n], args[n:]), args[n:]
	c.ReadOnly = !slices.ContainsFunc(c.args, word.mayBeOption)
	for i := 0; i < len(args); i++ {
		switch action := args[i].text; {
		case action == "-delete":
			c.ReadOnly, c.Names, c.Varies = false, nil, true // a rule for find is meant for searching
			w.touch(c, Remove, found...)
		case among(action, "-fprint -fprint0 -fprintf -fls"):
			c.ReadOnly, c.Names, c.Varies = false, nil, true
			w.touch(c, Overwrite, args[i+1:min(i+2, len(args))]...)
		case among(action, "-exec -execdir -ok -okdir"):
			start := i + 1
			for i = start; i < len(args) && args[i].text != ";" && (args[i].text != "+" || args[i-1].text != "{}"); {
				i++
			}
			w.subshell(func() {
				w.wrapped(Part{Text: c.Text}, false, func() { w.run(substitute(args[start:i], "{}", found), nil) })
			})
		}
	}
}

// candidates returns patterns for what find may find. Of its tests, only names
// that must match narrow that down.
func candidates(roots, expression []word) (found []word) {
	if len(roots) == 0 {
		roots = []word{literal(".")}
	}
	var names []string
	alternatives := 1
	for i, arg := range expression {
		switch {
		case among(arg.text, "-o -or ,"):
			alternatives++
		case arg.text == "-empty" && alternatives == 1:
			return []word{literal("")} // nothing is lost with them
		case arg.text == "-name" && i+1 < len(expression) && (i == 0 || !among(expression[i-1].text, "! -not")):
			names = append(names, expression[i+1].text)
		}
	}
	if len(names) < alternatives || len(names)*len(roots) > maxChoices {
		return roots
	}
	for _, root := range roots {
		for _, name := range names {
			for _, dir := range root.likely() {
				found = append(found, dir.then(word{text: "/**/" + name, pattern: "/**/" + name, glob: true}))
			}
		}
	}
	return found
}

func (w *walker) sed(c *invocation) {
	a := parseArgs(c.args, "-e -f --expression --file", false)
	scripts, files := a.values("-e --expression"), a.operands
	if len(scripts) == 0 && !a.has("-f --file") && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	plain := !slices.ContainsFunc(scripts, func(w word) bool { return w.glob || !plainSed(w.text) })
	const safe = "-n -e -E -r -s -u -z --quiet --silent --expression --regexp-extended"
	w.touch(c, Read, files...)
	if a.has("-i -I --in-place") {
		w.touch(c, Overwrite, files...)
		c.OnlyFiles = plain && !c.Varies && a.only(safe+" -i --in-place")
		return
	}
	c.ReadOnly, c.prints = plain && a.only(safe), fileText
}

// plainSed reports whether a sed script only selects, substitutes and prints.
func plainSed(s string) bool {
	for ok := !strings.Contains(s, Unknown); ok; {
		if s = strings.TrimLeft(s, "0123456789,$~+!;{} \t\npPdDqQnNgGhHx="); s == "" {
			return true
		}
		switch {
		case s[0] == '/':
			s, ok = pastDelimiter(s[1:], '/', true)
		case s[0] == 's' && len(s) > 1 && strings.IndexByte("/|#,:@!_", s[1]) >= 0:
			delimiter := s[1]
			if s, ok = pastDelimiter(s[2:], delimiter, true); ok {
				s, ok = pastDelimiter(s, delimiter, false)
			}
		default:
			return false
		}
		s = strings.TrimLeft(s, "I")
	}
	return false
}

// pastDelimiter returns what follows the next unescaped delimiter. It gives up
// on one between brackets, where seds disagree.
func pastDelimiter(s string, delimiter byte, regexp bool) (rest string, ok bool) {
	brackets := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\n', c == '\\' && brackets > 0:
			return "", false
		case c == '\\':
			i++
		case c == delimiter:
			return s[i+1:], brackets == 0
		case c == '[' && regexp:
			brackets++
		case c == ']' && brackets > 0 && s[i-1] != '[' && s[i-1] != '^':
			brackets--
		}
	}
	return "", false
}

func (w *walker) awk(c *invocation) {
	a := parseArgs(c.args, "-F -v -f", true)
	program := a.operand(0)
	_, output, _ := strings.Cut(program, "print") // before it, > can only compare
	c.ReadOnly = a.only("-F -v") && len(a.operands) > 0 && a.operands[0].known() && !a.operands[0].glob &&
		!strings.ContainsAny(strings.ReplaceAll(program, "||", ""), "|@") && !strings.Contains(output, ">") &&
		!slices.ContainsFunc([]string{"system", "getline", "ENVIRON", "ARGV", "\\\n"}, func(s string) bool { return strings.Contains(program, s) })
	w.touch(c, Read, a.after(1)...)
}
