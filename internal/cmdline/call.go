package cmdline

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// wrapping is what surrounds the command being walked.
type wrapping struct {
	depth          int
	names, aliases []string
	// opaque is the outermost wrapper that makes a difference, such as sudo or
	// a variable, as written. Only that can be approved, and it is not read-only.
	opaque string
	varies bool
}

func (w *walker) add(p Part) {
	p.Aliases = append(p.Aliases, w.outer.aliases...)
	p.Varies = p.Varies || w.outer.varies
	if w.outer.opaque != "" {
		p.Text, p.Names, p.ReadOnly, p.OnlyFiles = w.outer.opaque, nil, false, false
	}
	p.Names = append(p.Names, w.outer.names...)
	w.line.Parts = append(w.line.Parts, p)
}

// wrapped runs walk, for what the command p starts in its turn.
func (w *walker) wrapped(p Part, opaque bool, walk func()) {
	defer func(outer wrapping) { w.outer = outer }(w.outer)
	if w.outer.depth++; w.outer.depth > maxWrappers {
		w.anything(p.Text)
		return
	}
	w.outer.aliases = slices.Concat(w.outer.aliases, p.Aliases)
	if w.outer.opaque == "" {
		w.outer.names = slices.Concat(w.outer.names, p.Names)
		if opaque {
			w.outer.opaque, w.outer.varies = p.Text, w.outer.varies || p.Varies
		}
	}
	walk()
}

// call walks a simple command: assignments, then words.
func (w *walker) call(c *syntax.CallExpr, stdin *word) {
	w.inside(c)
	if len(c.Args) == 0 {
		for _, a := range c.Assigns {
			if w.remember(a); steers(a.Name.Value) || a.Index != nil || a.Array != nil {
				w.construct(w.text(a))
			}
		}
		return
	}
	words := w.words(c.Args)
	if len(c.Assigns) == 0 {
		w.run(words, stdin)
		return
	}
	text := w.text(c)
	matters := slices.ContainsFunc(c.Assigns, func(a *syntax.Assign) bool { return !harmless(a.Name.Value) })
	whole := Part{Text: text, Names: []string{text}, Aliases: []string{text}, Varies: strings.ContainsAny(text, "$`")}
	w.wrapped(whole, matters, func() { w.run(words, stdin) })
}

// invocation is a program with its arguments, and the part being made of them.
type invocation struct {
	Part
	name  string // without its folder
	args  []word
	stdin *word
	// foreign says that it was started by a path, so it may only share the name.
	foreign bool
}

func (w *walker) run(words []word, stdin *word) {
	if len(words) == 0 {
		return
	}
	program := words[0]
	dir, name := path.Split(program.text)
	c := &invocation{name: strings.TrimSuffix(strings.ToLower(name), ".exe"), args: words[1:], stdin: stdin}
	c.foreign = name != c.name || dir != "" && !among(dir, "/bin/ /usr/bin/ /sbin/ /usr/sbin/")
	c.Text = spell(program.source, c.args, true)
	c.Names, c.Aliases = []string{c.Text}, []string{spell(c.name, c.args, false), c.Text}
	c.Varies = slices.ContainsFunc(words, func(w word) bool { return !w.known() })
	if dir != "" && !c.foreign {
		c.Names = append(c.Names, spell(name, c.args, true))
	}
	if program.known() && program.text != c.name {
		c.Aliases = append(c.Aliases, spell(program.text, c.args, false))
	}
	if program.glob || program.splits || strings.Contains(name, Unknown) {
		w.unknownProgram(c, program)
		return
	}
	if !w.wrapper(c) {
		w.program(c)
		c.ReadOnly, c.OnlyFiles = c.ReadOnly && !c.foreign, c.OnlyFiles && !c.foreign
		c.Indirect = c.Indirect || slices.ContainsFunc(c.args, word.hasVariable) || stdin != nil && !stdin.known()
		w.add(c.Part)
	}
}

func (w *walker) unknownProgram(c *invocation, program word) {
	w.wrapped(c.Part, true, func() {
		w.anything(c.Text)
		if len(program.guesses) != 1 || !program.guesses[0].known() || program.guesses[0].glob {
			return
		}
		var words []word
		for field := range strings.FieldsSeq(program.guesses[0].text) {
			words = append(words, literal(field))
		}
		w.run(append(words, c.args...), c.stdin)
	})
}

// spell writes a command on one line, with its words as written or as meant.
func spell(program string, args []word, asWritten bool) string {
	var b strings.Builder
	b.WriteString(program)
	for _, arg := range args {
		if b.WriteByte(' '); asWritten {
			b.WriteString(arg.source)
		} else {
			b.WriteString(arg.text)
		}
	}
	return b.String()
}
