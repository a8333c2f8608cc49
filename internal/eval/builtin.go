package eval

import (
	"cmp"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// suite has an archive for each built-in task, whose comment is its task.md.
//
//go:embed suite/*.txtar
var suite embed.FS

// WriteBuiltin writes the built-in tasks as folders under dir, which must be empty or missing.
func WriteBuiltin(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 { // any other fault shows below
		return fmt.Errorf("%s is not empty: name a new folder", dir)
	}
	entries, err := suite.ReadDir("suite")
	for _, entry := range entries {
		text, unread := suite.ReadFile("suite/" + entry.Name())
		archive := txtar.Parse(text)
		for _, file := range append(archive.Files, txtar.File{Name: taskFile, Data: archive.Comment}) {
			err = cmp.Or(err, unread, writeFile(filepath.Join(dir, strings.TrimSuffix(entry.Name(), ".txtar"), file.Name), file.Data))
		}
	}
	return err
}

// writeFile makes a file, and the folders above it. One that starts with #! is executable.
func writeFile(path string, content []byte) error {
	mode := os.FileMode(0o644)
	if strings.HasPrefix(string(content), "#!") {
		mode = 0o755
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, mode))
}
