package skill

import (
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// command fills in a snippet so that each value stays text. How to quote one
// depends on where it stands, so the snippet is first parsed with a mark in
// each place. Where quoting would not hold, only a plain word is let in.
func (v *values) command(snippet string) (string, error) {
	var wanted []value
	mark := "REIN" + rand.Text()
	marked := v.replace(snippet, true, func(val value) string {
		wanted = append(wanted, val)
		return mark
	})
	if len(wanted) == 0 {
		return snippet, nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(marked), "")
	if err != nil {
		return "", fmt.Errorf("it is not valid bash: %w", err)
	}
	var command strings.Builder
	offset := 0
	for i, before := range strings.Split(marked, mark) {
		command.WriteString(before)
		if offset += len(before); i == len(wanted) {
			break
		}
		at := locate(file, offset, len(mark))
		text, err := at.fill(wanted[i])
		if err != nil {
			return "", err
		}
		v.used = v.used || wanted[i].argument && !wanted[i].missing && text != wanted[i].placeholder
		command.WriteString(text)
		offset += len(mark)
	}
	return command.String(), nil
}

// position is where in a command a placeholder stands.
type position struct {
	quote      string // that is open there, if any
	alone      bool   // it is a whole argument
	program    bool   // it says which program runs
	inFunction bool
	// evaluated means that quotes do not keep it text: in arithmetic, in a
	// here-document, in the argument of eval.
	evaluated bool
}

func locate(file *syntax.File, offset, size int) position {
	holds := func(n syntax.Node) bool { return int(n.Pos().Offset()) <= offset && offset < int(n.End().Offset()) }
	p, inWord := position{}, false
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			return false
		}
		// A here-document lies outside the nodes that it belongs to, so no branch is skipped.
		if r, ok := node.(*syntax.Redirect); ok && r.Hdoc != nil && holds(r.Hdoc) {
			p.evaluated = true
		}
		if !holds(node) {
			return true
		}
		switch n := node.(type) {
		case *syntax.CallExpr:
			if i := slices.IndexFunc(n.Args, func(w *syntax.Word) bool { return holds(w) }); i >= 0 {
				p.program, p.alone = i == 0, int(n.Args[i].End().Offset()-n.Args[i].Pos().Offset()) == size
				p.evaluated = p.evaluated || takesCode(n.Args[:i])
			}
		case *syntax.CmdSubst:
			p.quote, p.evaluated = "", p.evaluated || n.Backquotes || p.program
		case *syntax.DblQuoted:
			p.quote = `"`
		case *syntax.SglQuoted:
			p.quote, p.evaluated, inWord = "'", p.evaluated || n.Dollar, true
		case *syntax.Lit:
			inWord = true
		case *syntax.FuncDecl:
			p.inFunction = true
		case *syntax.Assign:
			p.evaluated = p.evaluated || n.Value == nil || !holds(n.Value)
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.ParamExp,
			*syntax.TestClause, *syntax.DeclClause, *syntax.ExtGlob:
			p.evaluated = true
		}
		return true
	})
	p.evaluated = p.evaluated || !inWord // a comment, which a newline would end
	return p
}

// takesCode reports whether the word after these is likely to be run as code.
func takesCode(before []*syntax.Word) bool {
	for _, word := range before {
		switch name := strings.TrimRight(path.Base(word.Lit()), "0123456789."); name {
		case "eval", "trap", "ssh", "watch", "awk", "gawk", "sed":
			return true
		case "sh", "bash", "zsh", "dash", "python", "node", "perl", "ruby", "php", "pwsh":
			last := before[len(before)-1].Lit()
			return strings.HasPrefix(last, "-") && strings.ContainsAny(last[len(last)-1:], "ceprl")
		}
	}
	return false
}

// fill returns the shell text that stands for the value at p.
func (p position) fill(val value) (string, error) {
	switch numbered := val.placeholder[1] <= '9'; {
	case numbered && (p.inFunction || p.quote == "'" && p.evaluated):
		return val.placeholder, nil // the function's own, or that of awk '{print $1}'
	case p.program && val.argument:
		return "", fmt.Errorf("%s would choose the program to run", val.placeholder)
	case plain(val.text):
		return val.text, nil
	case p.evaluated:
		return "", fmt.Errorf("%s stands where it would be read as code, so it may only hold letters, digits and _-./:@+", val.placeholder)
	case p.alone && val.words != nil:
		words := slices.Clone(val.words)
		for i, word := range words {
			if !plain(word) || word == "" {
				words[i] = quoted(word)
			}
		}
		return strings.Join(words, " "), nil
	default:
		return p.quote + quoted(val.text) + p.quote, nil
	}
}

// plain reports whether text means the same to the shell wherever it stands.
func plain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-./:@+", r)
	})
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
