package prompt

import (
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// imports returns each path that Markdown names as @path, outside code.
func imports(markdown string) []string {
	if !strings.Contains(markdown, "@") {
		return nil
	}
	var paths []string
	const space = "\x00" // stands in for an escaped one
	for word := range strings.FieldsFuncSeq(strings.ReplaceAll(prose(markdown), `\ `, space), endsPath) {
		if path, ok := strings.CutPrefix(strings.TrimPrefix(word, "("), "@"); ok && path != "" {
			paths = append(paths, strings.ReplaceAll(path, space, " "))
		}
	}
	return paths
}

// endsPath is true of white space and of the punctuation that Chinese puts
// right beside a word.
func endsPath(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("，。；：、（）！？", r)
}

// prose returns Markdown without its code spans and code blocks.
func prose(markdown string) string {
	source := []byte(markdown)
	spansOnly := util.Prioritized(parser.NewCodeSpanParser(), 100) // emphasis would split a_file_name
	document := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...), parser.WithInlineParsers(spansOnly)).Parse(text.NewReader(source))
	var out strings.Builder
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // the visitor never fails
		if t, ok := node.(*ast.Text); !ok {
			out.WriteByte('\n')
		} else if entering {
			out.Write(t.Segment.Value(source))
			if t.SoftLineBreak() || t.HardLineBreak() {
				out.WriteByte('\n')
			}
		}
		if node.Kind() == ast.KindCodeSpan {
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
	return out.String()
}
