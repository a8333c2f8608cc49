package cmdline

import (
	"errors"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Past these limits the rest of a line is taken to do anything.
const (
	maxFrames   = 4000 // of the parser's stack
	maxDepth    = 500  // of statements within statements
	maxWrappers = 12   // around one command, shells and eval included
	maxChoices  = 16   // directories that the shell may be in, values that a word may have
)

// walker collects the parts of a line, in the order in which they would run.
type walker struct {
	line   *Line
	source string // of the script being walked
	depth  int
	outer  wrapping
	// dirs are where the shell may be now, and strayed where else it is if a cd
	// has failed.
	dirs, strayed []string
	// variables holds the values that the line itself has assigned.
	variables map[string][]word
}

// shallowReader fails once its caller has recursed too far. The parser has no
// limit of its own, and a stack overflow cannot be recovered from.
type shallowReader struct{ text *strings.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if r.text.Size() > maxFrames/4 && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errors.New("nested too deeply")
	}
	return r.text.Read(p)
}

// script walks shell code. Bash runs what comes before a syntax error, and may
// accept what this parser does not.
func (w *walker) script(source string) {
	defer func(outer string) { w.source = outer }(w.source)
	w.source = source
	var stmts []*syntax.Stmt
	failed := strings.Contains(source, Unknown)
	if !failed {
		// Here-documents are filled in late, so nothing is walked before the end.
		for stmt, err := range syntax.NewParser().StmtsSeq(shallowReader{strings.NewReader(source)}) {
			if failed = failed || err != nil; !failed {
				stmts = append(stmts, stmt)
			}
		}
	}
	w.list(stmts)
	// To bash a carriage return is part of a word; to the parser it is a space.
	if failed || strings.Contains(source, "\r") {
		w.anything(source)
	}
}

// anything adds a part of which nothing is known.
func (w *walker) anything(text string) {
	w.line.changesDir = true
	w.add(Part{Text: text, Aliases: []string{Unknown}, Varies: true})
}

// construct adds a part for shell syntax that may have effects of its own.
func (w *walker) construct(text string) {
	w.add(Part{Text: text, Names: []string{text}, Aliases: []string{text}, Varies: true})
}

func (w *walker) text(n syntax.Node) string {
	end := min(int(n.End().Offset()), len(w.source))
	return w.source[min(int(n.Pos().Offset()), end):end]
}

func (w *walker) list(stmts []*syntax.Stmt) {
	for i, s := range stmts {
		if i > 0 {
			w.eitherWay()
		}
		w.stmt(s)
	}
}

// eitherWay notes that what comes next runs even if a cd before it failed.
func (w *walker) eitherWay() { w.dirs, w.strayed = union(w.dirs, w.strayed), nil }

func union(dirs, more []string) []string {
	for _, dir := range more {
		switch {
		case slices.Contains(dirs, dir):
		case len(dirs) < maxChoices:
			dirs = append(slices.Clip(dirs), dir)
		case !slices.Contains(dirs, Unknown):
			dirs = append(slices.Clip(dirs), Unknown)
		}
	}
	return dirs
}

// subshell runs walk, and forgets where it went.
func (w *walker) subshell(walk func()) {
	dirs, strayed := w.dirs, w.strayed
	walk()
	w.dirs, w.strayed = dirs, strayed
}

func (w *walker) stmt(s *syntax.Stmt) {
	if w.depth++; w.depth > maxDepth {
		w.anything("(nested too deeply)")
	} else if s.Background {
		w.subshell(func() { w.command(s) })
	} else {
		w.command(s)
	}
	if w.depth--; s.Negated {
		w.eitherWay()
	}
}

func (w *walker) command(s *syntax.Stmt) {
	var stdin *word
	for _, r := range s.Redirs {
		if text := w.redirect(r); text != nil {
			stdin = text
		}
	}
	if stdin != nil {
		defer w.fed()()
	}
	switch c := s.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		w.call(c, stdin)
	case *syntax.BinaryCmd:
		w.binary(c)
	case *syntax.Subshell:
		w.subshell(func() { w.list(c.Stmts) })
	case *syntax.Block:
		w.list(c.Stmts)
	default:
		// Any branch may be skipped, and a loop or a function may move again.
		before := w.dirs
		w.inside(c)
		if !slices.Equal(before, w.dirs) {
			w.dirs = union(w.dirs, append(slices.Clip(before), Unknown))
		}
	}
}

// fed notes that the line gives commands their input, until the result is
// called. What they do then depends on more than their own words.
func (w *walker) fed() (end func()) {
	varies := w.outer.varies
	w.outer.varies = true
	return func() { w.outer.varies = varies }
}

func (w *walker) binary(c *syntax.BinaryCmd) {
	if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
		w.subshell(func() { w.stmt(c.X) })
		defer w.fed()()
		w.subshell(func() { w.stmt(c.Y) })
		return
	}
	w.stmt(c.X)
	if c.Op == syntax.OrStmt {
		w.eitherWay()
	}
	before := w.dirs
	if w.stmt(c.Y); c.Op == syntax.OrStmt {
		w.dirs = union(w.dirs, before)
	}
}

// inside finds the commands, and the other effects, in any piece of syntax.
func (w *walker) inside(node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			w.eitherWay()
			w.stmt(n)
			return false
		case *syntax.CmdSubst:
			w.subshell(func() { w.list(n.Stmts) })
			return false
		case *syntax.ProcSubst:
			w.subshell(func() { w.list(n.Stmts) })
			return false
		case *syntax.WordIter:
			w.assign(n.Name.Value, w.words(n.Items), n.Name.Value)
		case *syntax.DeclClause:
			for _, a := range n.Args {
				w.remember(a)
			}
			w.construct(w.text(n))
		case *syntax.FuncDecl, *syntax.CoprocClause, *syntax.LetClause, *syntax.CStyleLoop:
			w.construct(w.text(n))
		case *syntax.ExtGlob: // the parser keeps its pattern as plain text
			if strings.ContainsAny(n.Pattern.Value, "$`<>") {
				w.anything(w.text(n))
			}
		default:
			if evaluates(node) {
				w.construct(w.text(node))
			}
		}
		return true
	})
}

// evaluates reports whether bash may assign a variable here, or treat a
// variable's value as code, as arithmetic does with x='a[$(date)]'.
func evaluates(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.ArithmExp:
		return !constant(n.X)
	case *syntax.ArithmCmd:
		return !constant(n.X)
	case *syntax.ParamExp:
		return n.Excl || !constant(n.Index) || n.Slice != nil && (!constant(n.Slice.Offset) || !constant(n.Slice.Length)) ||
			n.Exp != nil && (n.Exp.Op == syntax.OtherParamOps || n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull)
	case *syntax.UnaryTest:
		return n.Op == syntax.TsVarSet || n.Op == syntax.TsRefVar
	case *syntax.BinaryTest:
		return among(n.Op.String(), "-eq -ne -lt -le -gt -ge")
	}
	return false
}

func constant(expr syntax.ArithmExpr) bool {
	switch e := expr.(type) {
	case nil:
		return true
	case *syntax.Word:
		return e.Lit() != "" && strings.Trim(e.Lit(), "0123456789@*") == ""
	case *syntax.BinaryArithm:
		return constant(e.Y) && constant(e.X)
	case *syntax.UnaryArithm:
		return constant(e.X)
	case *syntax.ParenArithm:
		return constant(e.X)
	}
	return false
}

// redirect adds the part for a redirection, and returns the text that it feeds
// to the command, if any.
func (w *walker) redirect(r *syntax.Redirect) *word {
	if r.N != nil && strings.HasPrefix(r.N.Value, "{") { // {name}>file assigns a variable
		w.construct(w.text(r.N))
	}
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		return w.hereDocument(r)
	}
	w.inside(r.Word)
	for _, target := range w.words([]*syntax.Word{r.Word}) {
		access := Overwrite
		switch r.Op {
		case syntax.WordHdoc:
			return &target
		case syntax.DplIn, syntax.DplOut:
			if strings.Trim(target.text, "0123456789-") == "" {
				continue
			}
		case syntax.RdrIn:
			access = Read
		case syntax.AppOut, syntax.AppAll:
			access = Change
		}
		if files := w.files(access, target); len(files) > 0 {
			// Bash itself connects for /dev/tcp/host/port.
			local := target.known() && !strings.HasPrefix(target.text, "/dev/tcp/") && !strings.HasPrefix(target.text, "/dev/udp/")
			w.line.Parts = append(w.line.Parts, Part{Files: files, ReadOnly: access == Read && local, OnlyFiles: local, Varies: true, prints: silent})
		}
	}
	return nil
}
