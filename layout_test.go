package rein

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// layers is the tree from the bottom up. A package may import those of lower
// layers and, of its own layer, only what is in its own folder.
var layers = []string{
	`internal/(clip|jsonx|parallel|proptest|textfile|cmdline|statedb|reduce|secret)`,
	`llm`,
	`llm/internal/wire`,
	`llm/\w+|session`,
	`agent|internal/workspace`,
	`internal/(config|gitignore)`,
	`internal/crew/(board|worktree)|internal/crew`,                             // what the crew's mechanisms share
	`internal/(tool|guard|window|crew|workspace)/\w+|internal/(provider|demo)`, // the mechanisms
	`internal/(telemetry|handle)`,                                              // which report on them
	``,                                                                         // package rein
	`internal/front/(page|messages)`,                                           // what fronts share
	`internal/front/\w+`,
	`internal/(eval|fleet)`,
	`cmd/[\w-]+|bench|examples`,
}

// place returns a package's layer, and the folder that it belongs to there.
func place(path string) (layer int, folder string) {
	layer, path = -1, strings.TrimPrefix(strings.TrimPrefix(path, "rein"), "/")
	for i, pattern := range layers {
		m := regexp.MustCompile(`^(` + pattern + `)(/|$)`).FindStringSubmatch(path)
		if m != nil && (layer < 0 || len(m[1]) > len(folder)) {
			layer, folder = i, m[1]
		}
	}
	return layer, folder
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		layer, folder := place(paths[0])
		if layer < 0 {
			t.Errorf("%s has no place in the layers", paths[0])
		}
		for _, imported := range paths[1:] {
			if imported != "rein" && !strings.HasPrefix(imported, "rein/") {
				continue
			}
			if l, f := place(imported); l > layer || l == layer && f != folder && l > 0 {
				t.Errorf("%s must not import %s", paths[0], imported)
			}
		}
	}
}

func TestLoopFitsOnAScreen(t *testing.T) {
	loop, err := os.ReadFile("agent/loop.go")
	if lines := strings.Count(string(loop), "\n"); err != nil || lines > 50 {
		t.Errorf("agent/loop.go has %d lines, %v", lines, err)
	}
}
