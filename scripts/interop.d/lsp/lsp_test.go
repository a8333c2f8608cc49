// Package lsp tests rein's diagnostics against real language servers, in the sandbox.
package lsp

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rein/llm/llmtest"
)

type args = map[string]any

// Each project has an old error, and the edit causes a new one.
var projects = map[string]struct {
	files            map[string]string
	edited, from, to string
	want             string
}{
	"gopls": {map[string]string{
		"go.mod":     "module m\n\ngo 1.22\n",
		"lib/lib.go": "package lib\n\nfunc Add(a, b int) int { return a + b }\n",
		"old/old.go": "package old\n\nvar X = oldFault\n",
		"main.go":    "package main\n\nimport \"m/lib\"\n\nfunc main() { println(lib.Add(1, 2)) }\n",
	}, "lib/lib.go", "func Add", "func Sum", "main.go:5: undefined: lib.Add"},
	"pyright": {map[string]string{"a.py": "x = oldFault\ny = 1\n"}, "a.py", "y = 1", "y = newFault", `a.py:2: "newFault" is not defined`},
	"typescript": {map[string]string{"tsconfig.json": "{}", "a.ts": "const x = oldFault\nconst y = 1\n"},
		"a.ts", "y = 1", "y = newFault", "a.ts:2: Cannot find name 'newFault'"},
}

func TestRealServers(t *testing.T) {
	cache, _ := os.UserCacheDir()
	dir := filepath.Join(cmp.Or(os.Getenv("REIN_INTEROP_DIR"), filepath.Join(cache, "rein-interop")), "lsp")
	for name, p := range projects {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			project := filepath.Join(home, "project")
			for file, text := range p.files {
				path := filepath.Join(project, file)
				if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
					t.Fatal(err)
				}
			}
			var said strings.Builder
			began := time.Now()
			model, err := llmtest.Start(func(r *llmtest.Request) llmtest.Reply {
				switch said.WriteString(r.Said); {
				case r.N == 0:
					return llmtest.Use(llmtest.Call{Name: "Read", Input: args{"file_path": p.edited}})
				case r.N == 1:
					return llmtest.Use(llmtest.Call{Name: "Edit", Input: args{"file_path": p.edited, "old_string": p.from, "new_string": p.to}})
				case strings.Contains(r.Said, "language server") || time.Since(began) > time.Minute:
					return llmtest.Say("done")
				}
				return llmtest.Use(llmtest.Call{Name: "Bash", Input: args{"command": "sleep 1"}}) // as a model takes its time
			})
			if err != nil {
				t.Fatal(err)
			}
			defer model.Close()
			cmd := exec.CommandContext(t.Context(), os.Getenv("REIN"), "-p", "Do the task.")
			cmd.Dir, cmd.Env = project, []string{
				"HOME=" + home, "ANTHROPIC_BASE_URL=" + model.URL, "ANTHROPIC_API_KEY=made-up-key",
				"PATH=" + dir + "/bin:" + dir + "/node/node_modules/.bin:" + os.Getenv("PATH"),
			}
			out, err := cmd.CombinedOutput()
			if err != nil || !strings.Contains(said.String(), p.want) || strings.Contains(said.String(), "oldFault") {
				t.Errorf("%v\nThe model was told: %s\n%s", err, &said, out)
			}
		})
	}
}
