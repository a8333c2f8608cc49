package search

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// filter chooses the files that Grep reads, by its glob and type parameters.
type filter struct {
	include, exclude []string
	endings          []string
	// prefixes lead to the searched folder. A glob with a slash may start from
	// that folder, from the working directory or from the root.
	prefixes []string
}

func newFilter(p place, globs, fileType string) (f filter, err error) {
	f.prefixes = []string{"", filepath.ToSlash(p.ws.Rel(p.named)) + "/", filepath.ToSlash(p.named) + "/"}
	for _, glob := range splitGlobs(globs) {
		glob, excludes := strings.CutPrefix(glob, "!")
		if err := checkGlob(glob); err != nil {
			return f, err
		}
		if excludes {
			f.exclude = append(f.exclude, strings.TrimSuffix(glob, "/"))
		} else {
			f.include = append(f.include, glob)
		}
	}
	if fileType != "" {
		f.endings, err = endingsOf(strings.ToLower(fileType))
	}
	return f, err
}

// splitGlobs cuts at the spaces and commas that are not escaped or in brackets.
func splitGlobs(text string) (globs []string) {
	depth, start := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case depth <= 0 && (c == ' ' || c == ','):
			globs, start = append(globs, text[start:i]), i+1
		}
	}
	return slices.DeleteFunc(append(globs, text[start:]), func(glob string) bool { return glob == "" })
}

func (f *filter) enters(dir string) bool { return !f.matches(f.exclude, dir) }

func (f *filter) takes(file string) bool {
	hasEnding := func(ending string) bool { return strings.HasSuffix(strings.ToLower("/"+file), ending) }
	return (f.endings == nil || slices.ContainsFunc(f.endings, hasEnding)) &&
		(f.include == nil || f.matches(f.include, file)) && !f.matches(f.exclude, file)
}

func (f *filter) matches(globs []string, rel string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		if !strings.Contains(glob, "/") {
			return doublestar.MatchUnvalidated(glob, path.Base(rel))
		}
		if glob = strings.TrimPrefix(glob, "./"); strings.HasSuffix(glob, "/") {
			glob += "**"
		}
		return doublestar.MatchUnvalidated(glob, "/"+rel) ||
			slices.ContainsFunc(f.prefixes, func(prefix string) bool { return doublestar.MatchUnvalidated(glob, prefix+rel) })
	})
}

// endingsOf returns how the paths of a type of file end, in lower case.
func endingsOf(fileType string) ([]string, error) {
	types := map[string]string{
		"c": ".c .h", "clojure": ".clj .cljc .cljs", "cmake": ".cmake /cmakelists.txt",
		"cpp": ".cpp .cc .cxx .hpp .hh .hxx .h .inl", "csharp": ".cs", "css": ".css .scss", "dart": ".dart",
		"docker": "/dockerfile .dockerfile", "elixir": ".ex .exs .heex", "erlang": ".erl .hrl", "go": ".go",
		"haskell": ".hs .lhs", "html": ".html .htm", "java": ".java .jsp", "javascript": ".js .jsx .mjs .cjs .vue",
		"json": ".json", "kotlin": ".kt .kts", "lua": ".lua", "make": "/makefile /gnumakefile .mk .mak",
		"markdown": ".md .markdown .mdx", "objc": ".m .h", "ocaml": ".ml .mli", "perl": ".pl .pm", "php": ".php .phtml",
		"protobuf": ".proto", "python": ".py .pyi", "r": ".r .rmd", "ruby": ".rb .rake .gemspec /gemfile /rakefile",
		"rust": ".rs", "scala": ".scala .sbt", "shell": ".sh .bash .zsh .ksh", "sql": ".sql", "svelte": ".svelte",
		"swift": ".swift", "terraform": ".tf .tfvars", "toml": ".toml", "txt": ".txt", "typescript": ".ts .tsx .mts .cts",
		"vue": ".vue", "xml": ".xml .xsd .xsl", "yaml": ".yaml .yml", "zig": ".zig",
	}
	if endings, ok := types[fileType]; ok {
		return strings.Fields(endings), nil
	}
	for _, list := range types { // a type also goes by its first extension
		if endings := strings.Fields(list); endings[0] == "."+fileType {
			return endings, nil
		}
	}
	return nil, fmt.Errorf(`there is no type %q. Use glob, such as "*.%s", or one of: %s`,
		fileType, fileType, strings.Join(slices.Sorted(maps.Keys(types)), " "))
}
