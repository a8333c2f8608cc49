// Package puppet runs a script that drives the real rein, with a model that does
// as each prompt says.
package puppet

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

// obey makes the call that follows "CALL" as JSON and then repeats its result,
// never ends a reply to "STALL", and otherwise says who it is.
func obey(r *llmtest.Request) llmtest.Reply {
	var call llmtest.Call
	_, order, _ := strings.Cut(r.Said, "CALL ")
	switch {
	case json.NewDecoder(strings.NewReader(order)).Decode(&call) == nil:
		return llmtest.Use(call)
	case len(r.Results) > 0:
		return llmtest.Say("result: " + r.Result() + r.Said)
	case strings.Contains(r.Said, "STALL"):
		return llmtest.Reply{Text: "stalling", Fault: llmtest.Stall}
	default:
		persona, _, _ := strings.Cut(r.System, "\n")
		return llmtest.Reply{Thinking: "hm", Text: r.Model + " here. " + persona, Deltas: 3}
	}
}

// Installed is the folder that the install script with this name has filled.
func Installed(name string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("REIN_INTEROP_DIR"), filepath.Join(home, ".cache", "rein-interop")), name)
}

// Run runs a copy of script beside the node_modules of the folder installed, in
// a throw-away home. REIN in its environment is the program to test.
func Run(t *testing.T, installed, interpreter, script string) {
	t.Helper()
	home, err := os.MkdirTemp("", "host-") // short, for the sockets under it
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)
	text, err := os.ReadFile(script)
	if err := cmp.Or(err, os.WriteFile(filepath.Join(home, script), text, 0o600), os.Symlink(filepath.Join(installed, "node_modules"), filepath.Join(home, "node_modules"))); err != nil {
		t.Fatal(err)
	}
	model, err := llmtest.Start(obey)
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	cmd := exec.CommandContext(t.Context(), interpreter, script)
	cmd.Dir, cmd.Env = home, []string{
		"HOME=" + home, "PATH=" + os.Getenv("PATH"), "REIN=" + os.Getenv("REIN"), "ANTHROPIC_BASE_URL=" + model.URL, "ANTHROPIC_API_KEY=sk-made-up",
		"OLLAMA_HOST=127.0.0.1:0", "LLAMA_ARG_PORT=0", // so that no real local server is found
	}
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil || len(model.Requests()) == 0 || len(model.Refused()) > 0 {
		t.Fatalf("%v, after %d requests; invalid: %q", err, len(model.Requests()), model.Refused())
	}
}
