// Package manual is for the tests that hold the documentation to the programs:
// it reads the Markdown pages, checks their command lines against a command
// tree, and writes a man page from one. No program links it.
package manual

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"unicode"
)

// Page is a Markdown file.
type Page struct {
	Path    string // from the top of the repository
	Scripts []Text // the fenced blocks of shell commands
	Code    []Text // code in running text and tables, and the lines of YAML blocks that run rein
	Links   []Text // the targets
	Anchors []string
}

// Text is a part of a page.
type Text struct {
	Where string // as in docs/cli.md:12
	Text  string
}

// Pages reads the manual of the repository at top.
func Pages(top fs.FS) (pages []Page, err error) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md"} {
		paths, _ := fs.Glob(top, pattern) // the patterns are well-formed
		for _, path := range paths {
			text, err := fs.ReadFile(top, path)
			if err != nil {
				return nil, err
			}
			pages = append(pages, parse(path, string(text)))
		}
	}
	return pages, nil
}

var (
	fence       = regexp.MustCompile("^ *(```+)(\\w*)")
	heading     = regexp.MustCompile(`^#+ +(.*)`)
	codeSpan    = regexp.MustCompile("``(.+?)``|`([^`]+)`")
	link        = regexp.MustCompile(`\]\(([^) ]+)\)`)
	commandLine = regexp.MustCompile(`^\s*(?:(?:- )?run: )?(rein(?:-fleet)? .*)`)
)

func parse(path, text string) Page {
	p, lines := Page{Path: path}, strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		where := fmt.Sprintf("%s:%d", path, i+1)
		open := fence.FindStringSubmatch(lines[i])
		if open == nil {
			p.addProse(where, lines[i])
			continue
		}
		first := i + 1
		for i++; i < len(lines) && strings.TrimSpace(lines[i]) != open[1]; {
			i++
		}
		p.addBlock(where, open[2], lines[first:i])
	}
	return p
}

func (p *Page) addProse(where, line string) {
	if m := heading.FindStringSubmatch(line); m != nil {
		p.Anchors = append(p.Anchors, anchor(m[1]))
	}
	for _, m := range codeSpan.FindAllStringSubmatch(line, -1) {
		p.Code = append(p.Code, Text{where, strings.ReplaceAll(strings.TrimSpace(m[1]+m[2]), `\|`, "|")})
	}
	for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
		p.Links = append(p.Links, Text{where, m[1]})
	}
}

// addBlock takes a whole block of shell, and of any other the lines after a $ prompt.
func (p *Page) addBlock(where, language string, lines []string) {
	var script []string
	for _, line := range lines {
		command, prompted := strings.CutPrefix(line, "$ ")
		if prompted || language == "sh" || language == "bash" || language == "shell" {
			script = append(script, command)
		} else if m := commandLine.FindStringSubmatch(line); m != nil && language == "yaml" {
			p.Code = append(p.Code, Text{where, strings.TrimSuffix(m[1], `\`)})
		}
	}
	if script != nil {
		p.Scripts = append(p.Scripts, Text{where, strings.Join(script, "\n") + "\n"})
	}
}

// anchor is the name that GitHub gives a heading.
func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, strings.TrimSpace(heading))
}
