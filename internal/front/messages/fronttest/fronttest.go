// Package fronttest makes large projects for the fronts' benchmarks.
package fronttest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rein"
	"rein/internal/config"
	"rein/internal/jsonx"
	"rein/llm"
	"rein/llm/llmtest"
	"rein/session"
)

// Project is an empty folder, with a home and a scripted model of its own.
type Project struct {
	Options rein.Options
	Config  *config.Config
}

// New returns a project that ends with the test.
func New(tb testing.TB) Project {
	model, err := llmtest.Start(llmtest.Steps())
	must(tb, err)
	tb.Cleanup(func() { model.Close() })
	o := rein.Options{Dir: tb.TempDir(), Env: model.Env(tb.TempDir()), PermissionMode: "bypassPermissions"}
	cfg, err := config.Load(config.Options{Dir: o.Dir, Env: o.Env})
	must(tb, err)
	return Project{o, cfg}
}

// Sizes runs a benchmark at a tenth of a size and at all of it, which shows how its cost grows.
func Sizes(b *testing.B, size int, run func(b *testing.B, p Project, size int)) {
	for _, n := range []int{size / 10, size} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			run(b, New(b), n)
		})
	}
}

// Put writes a file of the project.
func (p Project) Put(tb testing.TB, name, content string) {
	path := filepath.Join(p.Config.Dir, name)
	must(tb, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

// AddSession stores a session of so many steps, each a call with 2 KB of output, and returns its id.
func (p Project) AddSession(tb testing.TB, steps int) string {
	log, err := p.Config.Sessions().Create(p.Config.Dir)
	must(tb, err)
	prompt := &llm.Prompt{Sections: []llm.Section{{Name: "system", Text: strings.Repeat("Be brief. ", 800)}}}
	records := []*session.Record{
		{Type: session.EpochType, Epoch: &session.Epoch{Reason: "start", Prompt: prompt}},
		session.NewMessage(session.FromUser, llm.UserMessage(llm.Text("Do the task."))),
	}
	output := []llm.Block{llm.Text(strings.Repeat("a line of what the tool gave, and 中文\n", 50))}
	for i := range steps {
		call := llm.Block{Type: llm.CallBlock, ID: fmt.Sprint("call", i), Name: "Bash", Input: jsonx.Encode(map[string]string{"command": fmt.Sprint("make ", i)})}
		if i%2 == 1 {
			call.Name, call.Input = "Read", jsonx.Encode(map[string]string{"file_path": fmt.Sprint("src/file", i)})
		}
		records = append(records,
			session.Spent.New(session.Spend{Model: llm.DefaultModel, USD: new(0.01)}),
			session.NewMessage(session.FromModel, &llm.Message{Role: llm.Assistant, Content: []llm.Block{llm.Text("Now for the **next** part."), call}}),
			session.NewMessage(session.FromTool, llm.UserMessage(llm.Block{Type: llm.ResultBlock, ID: call.ID, Content: output})))
	}
	must(tb, errors.Join(log.Append(records...), log.Close()))
	return log.ID
}

func must(tb testing.TB, err error) {
	if err != nil {
		tb.Helper()
		tb.Fatal(err)
	}
}
