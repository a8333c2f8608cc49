package textfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Imports returns the files that Markdown names as @path, outside code. A
// relative one is in the first of dirs that has it. What names no file is left
// out: most words after an @ are people and packages.
func Imports(markdown, home string, dirs ...string) (files []string) {
	for _, word := range mentions(markdown) {
		var candidates []string
		for _, name := range slices.Compact([]string{word, strings.TrimRight(word, ".,;:!?)")}) {
			if rest, atHome := strings.CutPrefix(name, "~/"); atHome {
				name = filepath.Join(home, rest)
			}
			for _, dir := range dirs {
				if filepath.IsAbs(name) {
					dir = ""
				}
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
		if i := slices.IndexFunc(candidates, isFile); i >= 0 {
			files = append(files, candidates[i])
		}
	}
	return files
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// mentions returns what follows each @ that starts a word, outside code.
func mentions(markdown string) []string {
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
