// Package demo sets the stage for rein demo: a folder with a bug in it, and a
// scripted model that fixes it.
package demo

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"rein/llm/llmtest"
)

// Prompt is what the user asks for.
const Prompt = "test.sh fails; fix the bug"

// Settings name the model for what it is, and say that it is free.
const Settings = `{"model": "scripted-demo", "models": {"scripted-demo": {"input": 0, "output": 0}},
	"permissions": {"allow": ["Bash(bash test.sh)"]}}`

var files = map[string]string{
	"leap.sh": `# is_leap succeeds if its argument is a leap year.
is_leap() {
  (( $1 % 4 == 0 && $1 % 100 != 0 ))
}
`,
	"test.sh": `source ./leap.sh
for year in 2000 2024; do is_leap $year || { echo "FAIL: $year is a leap year"; exit 1; }; done
for year in 1900 2027; do is_leap $year && { echo "FAIL: $year is not a leap year"; exit 1; }; done
echo "ok: 4 cases"
`,
}

// Demo is the folder and the model.
type Demo struct {
	Dir string
	// Env has a home of its own, so that the user's settings, keys and
	// sessions are neither read nor written.
	Env    []string
	home   string
	server *llmtest.Server
	passed atomic.Bool
}

// Start makes the folder and starts the model.
func Start() (*Demo, error) {
	home, err := os.MkdirTemp("", "rein-demo-")
	if err != nil {
		return nil, err
	}
	d := &Demo{Dir: filepath.Join(home, "project"), home: home}
	err = os.Mkdir(d.Dir, 0o700)
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(d.Dir, name), []byte(text), 0o600))
	}
	if err == nil {
		d.server, err = llmtest.Start(d.reply)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(home))
	}
	d.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return !slices.Contains([]string{"PATH", "LANG", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR"}, name)
	})
	d.Env = append(d.Env, "HOME="+home, "ANTHROPIC_BASE_URL="+d.server.URL, "ANTHROPIC_API_KEY=none")
	return d, nil
}

func (d *Demo) reply(r *llmtest.Request) llmtest.Reply {
	type args = map[string]string
	runTest := llmtest.Call{Name: "Bash", Input: args{"command": "bash test.sh"}}
	switch r.N {
	case 0:
		return llmtest.Reply{Text: "I'll run the test and read the code.", Calls: []llmtest.Call{runTest, {Name: "Read", Input: args{"file_path": "leap.sh"}}}}
	case 1:
		return llmtest.Reply{Text: "A century is a leap year if 400 divides it, and is_leap lacks that case.", Calls: []llmtest.Call{{Name: "Edit", Input: args{
			"file_path": "leap.sh", "old_string": "$1 % 100 != 0 ))", "new_string": "$1 % 100 != 0 || $1 % 400 == 0 ))",
		}}}}
	case 2:
		return llmtest.Use(runTest)
	}
	if len(r.Results) != 1 || r.Results[0].IsError {
		return llmtest.Say("The test still fails: " + r.Result())
	}
	d.passed.Store(true)
	return llmtest.Say("Fixed leap.sh:3, which missed the years that 400 divides. test.sh now prints: " + r.Result())
}

// Check returns an error unless the model saw the test pass.
func (d *Demo) Check() error {
	if !d.passed.Load() {
		return errors.New("the demo's test did not pass; the lines above say why")
	}
	return nil
}

// Close stops the model and removes the folder.
func (d *Demo) Close() error { return errors.Join(d.server.Close(), os.RemoveAll(d.home)) }
