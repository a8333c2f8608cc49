//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/cmd/internal/manual"
	"rein/llm/llmtest"
)

// manualNotRun has a pattern for each command of the manual that is not run
// here, and the reason. Its subcommand and flags are checked all the same.
var manualNotRun = map[string]string{
	`^(\w+=\S+ )?go (test|run \./bench) |^go run \./bench$`: "it is this test suite, or the benchmark",
	`^scripts/|^\.ci/run`:                  "CI runs it",
	`^go run \./examples/`:                 "each example has a test, and -live needs a hosted model",
	`^go install \./cmd/rein`:              "scripts/try-release does it, from a clone",
	`^go mod edit `:                        "it changes the reader's own module",
	`^(goreleaser|sudo apt|tar|install) `:  "it makes or needs a release, which scripts/try-release builds and tries",
	`rein-fleet |^git fetch rein-results/`: "it needs Temporal, with which scripts/interop.d/fleet runs it",
	`^rein eval$|--model llamacpp/smol`:    "the built-in tasks are slow, and have a test of their own",
	`^rein mcp login `:                     "it needs a browser",
	`^api[ (]|^id=\$\(api `:                "it needs curl, jq and a server on the usual port",
	`^python3 -c 'from cart `:              "it is a task's check.sh",
	`^bash <<<`:                            "it is an example of what a model might run",
}

// manualDialogues are the commands that wait for a person: what each shows, and
// what is then typed. One that only opens the terminal front, or asks for a yes, needs no entry.
var manualDialogues = map[string][][2]string{
	"rein login":    {{"by number or name", "deepseek\r"}, {"not shown", testKey + "\r"}},
	"rein --resume": {{"1 of ", tuiEnter}, {"\nIt is finished.", tuiCtrl('d')}},
	"rein cron run": {{"Ctrl-C stops", tuiCtrl('c')}},
	"rein serve":    {{"http://127.0.0.1:", tuiCtrl('c')}},
}

// TestManualCommandsSucceed runs each block of shell in a project of its own.
func TestManualCommandsSucceed(tt *testing.T) {
	for _, page := range manualPages(tt) {
		for _, script := range page.Scripts {
			statements, err := manual.Statements(script.Text)
			if err != nil {
				tt.Errorf("%s: %v", script.Where, err)
			}
			if statements = slices.DeleteFunc(statements, manualListed); len(statements) > 0 {
				tt.Run(script.Where, func(tt *testing.T) {
					r := newManualReader(tt)
					for _, s := range statements {
						r.enter(s)
					}
				})
			}
		}
	}
}

func manualListed(s manual.Statement) bool {
	for pattern := range manualNotRun {
		if regexp.MustCompile(pattern).MatchString(s.Text) {
			return true
		}
	}
	return false
}

// manualReader is someone who follows the manual, in a project where rein has fixed a bug.
type manualReader struct {
	*trial
	fillIn *strings.Replacer // for what the manual leaves to the reader
	before string            // the commands so far that change the shell itself
}

func newManualReader(tt *testing.T) *manualReader {
	t := newTrial(tt)
	t.put("app.py", "print(1 - 1)\n")
	t.put("test.sh", "grep -q '1 + 1' app.py\n")
	t.put("evals/one/task.md", "Do nothing.\n")
	t.put("evals/one/check.sh", "true\n")
	t.put("key.txt", testKey)
	t.put("review.schema.json", `{"type": "array"}`)
	for name, script := range map[string]string{ // the reader's own programs
		"go": "", "make": "", "npm": "bash test.sh", "other-agent": "echo done", "npx": "exec rein mcp-sample-server",
		"secret-tool": "exit 1", "security": "exit 1",
	} {
		t.put("~/bin/"+name, "#!/bin/sh\n"+script+"\n")
	}
	t.sh("chmod +x ~/bin/*; mkdir project; git init -q; git add -A; git commit -qm start")

	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a command tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(outside.Close)
	tracker := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return mcpSample() }, nil))
	t.Cleanup(tracker.Close)
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(collector.Close)
	providerPresets(t, "deepseek", "kimi-cn", "glm-cn", "minimax-cn", "qwen-cn")
	t.setenv("PATH="+t.path("~/bin")+":"+os.Getenv("PATH"), "HTTP_PROXY="+outside.URL, "HTTPS_PROXY="+outside.URL,
		"OLLAMA_HOST="+t.model.URL, "OTHER_API_KEY=made-up")
	t.model.Publish("/v1/models", `{"data": [{"id": "qwen3-coder"}]}`)

	t.model.Play(llmtest.Steps(llmtest.Use(bash("echo 'print(1 + 1)' >app.py")), llmtest.Say("It is finished.")))
	id, _ := t.rein("-p", "Fix the bug.", "--output-format", "json").exits(0).result()["session_id"].(string)
	t.model.Play(manualModel)
	return &manualReader{trial: t, fillIn: strings.NewReplacer(
		"go run ./cmd/rein", "rein", " ID ", " "+id+" ", "_KEY=...", "_KEY="+testKey, "rein serve\n", "rein serve --listen 127.0.0.1:0\n",
		"https://example.com", t.model.URL, "https://mcp.example.com", tracker.URL, "http://localhost:4318", collector.URL,
	)}
}

// manualModel says that it is done, in whatever form is asked for.
func manualModel(r *llmtest.Request) llmtest.Reply {
	switch {
	case strings.Contains(r.System, "You judge"):
		return llmtest.Say("VERDICT: MET")
	case slices.Contains(r.Tools, "StructuredOutput"):
		return llmtest.Say("[]")
	}
	return llmtest.Say("It is finished.")
}

// manualPrograms are the commands that can do no harm here. Any other must be in manualNotRun.
var manualPrograms = regexp.MustCompile(`^(rein|cd|echo|printf|cat|mkdir|source|git (diff|status|log|add)|go run \./cmd/rein)( |$)`)

func (r *manualReader) enter(s manual.Statement) {
	for _, words := range s.Calls {
		if !manualPrograms.MatchString(strings.Join(words, " ")) {
			r.Fatalf("%s: %s is not run here: give the reason in manualNotRun", s.Text, words[0])
		}
	}
	r.Log(s.Text)
	script := r.before + r.fillIn.Replace(s.Text+"\n")
	if len(s.Calls) == 0 || s.Calls[0][0] == "cd" {
		r.before = script
	}
	if dialogue, ok := manualDialogues[s.Text]; ok {
		r.atTerminal(script, dialogue)
		return
	}
	p := r.command()
	p.Path, p.Args = "/usr/bin/env", []string{"env", "bash", "-e", "-o", "pipefail", "-c", script}
	r.must(p.Start())
	switch e := p.wait(); {
	case strings.Contains(e.stderr, "[y/N]"):
		r.atTerminal(script, [][2]string{{"[y/N]", "y\r"}})
	case !strings.Contains(e.stderr, "there is no terminal"):
		e.exits(0)
	case strings.HasSuffix(s.Text, `"`): // a first prompt
		r.atTerminal(script, [][2]string{{"It is finished.", tuiCtrl('d')}})
	default:
		r.atTerminal(script, [][2]string{{"sandbox o", tuiCtrl('d')}})
	}
}

func (r *manualReader) atTerminal(script string, dialogue [][2]string) {
	last := strings.LastIndex(strings.TrimSuffix(script, "\n"), "\n") + 1
	s := tuiStart(r.trial, "", "bash", "-ec", script[:last]+"exec env "+script[last:])
	for _, step := range dialogue {
		s.idle(step[0])
		s.press(step[1])
	}
	s.ends(0)
}
