package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rein/llm"
	"rein/llm/anthropic"
	"rein/llm/openai"
)

const window = 4096

// startLlama starts llama.cpp's server on a free port, and returns that port.
// The tests assert on the protocol, never on how clever the model is.
func startLlama(t *testing.T) string {
	t.Helper()
	if os.Getenv("LLAMA_SERVER") == "" {
		t.Skip("LLAMA_SERVER and LLAMA_MODEL are not set: scripts/interop sets them")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	port := fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
	check(t, free.Close())

	var log bytes.Buffer
	server := exec.CommandContext(t.Context(), os.Getenv("LLAMA_SERVER"), "--model", os.Getenv("LLAMA_MODEL"), "--alias", "smol",
		"--host", "127.0.0.1", "--port", port, "--ctx-size", fmt.Sprint(window), "--parallel", "1", "--n-predict", "60", "--temp", "0",
		"--no-warmup", "--chat-template-file", "tools.jinja")
	// Threads that spin while they wait are very slow on a busy machine.
	server.Env, server.Stderr = []string{"HOME=" + t.TempDir(), "OMP_WAIT_POLICY=passive"}, &log
	check(t, server.Start())
	ended := make(chan struct{})
	go func() {
		_ = server.Wait() // it is killed when the test ends
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	for {
		if res, err := http.Get("http://127.0.0.1:" + port + "/health"); err == nil && res.Body.Close() == nil && res.StatusCode == http.StatusOK {
			return port
		}
		select {
		case <-ended:
			t.Fatalf("llama-server ended:\n%s", &log)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func TestLlamaCpp(t *testing.T) {
	port := startLlama(t)
	url, info := "http://127.0.0.1:"+port, llm.Info{ID: "smol"}
	for name, open := range map[string]func() (llm.Served, error){
		"chat":      func() (llm.Served, error) { return openai.Chat(info, openai.Config{BaseURL: url}) },
		"responses": func() (llm.Served, error) { return openai.Responses(info, openai.Config{BaseURL: url}) },
		"messages":  func() (llm.Served, error) { return anthropic.New(info, anthropic.Config{BaseURL: url, Key: "made-up"}) },
	} {
		m, err := open()
		check(t, err)
		t.Run(name+"/call", func(t *testing.T) { callAndResult(t, m) })
		t.Run(name+"/overflow", func(t *testing.T) {
			_, err := m.Stream(t.Context(), llm.Request{Messages: []*llm.Message{llm.UserMessage(llm.Text(strings.Repeat("1 ", window)))}})
			if failure := llm.AsError(err); failure == nil || failure.Kind != llm.TooLong || failure.Limit != window {
				t.Errorf("got %#v", err)
			}
		})
	}
	t.Run("rein", func(t *testing.T) { wholeProgram(t, port) })
}

// callAndResult has the model make a call, which is as easy as can be, and takes the result back.
func callAndResult(t *testing.T, m llm.Model) {
	var streamed string
	req := llm.Request{
		Prompt: &llm.Prompt{Sections: []llm.Section{{Text: "You are an agent."}}, Tools: []llm.Tool{{
			Name: "Bash", Description: "Run a command", Schema: []byte(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
		}}},
		Messages: []*llm.Message{llm.UserMessage(llm.Text("Run the command: ls"))},
		OnDelta: func(d llm.Delta) {
			if d.Type != llm.CallBlock {
				streamed += d.Text
			}
		},
	}
	first, err := m.Stream(t.Context(), req)
	check(t, err)
	calls := first.Calls()
	if len(calls) == 0 || calls[0].Name != "Bash" || !bytes.HasPrefix(calls[0].Input, []byte(`{"command":`)) || first.Stop != llm.ToolUse {
		t.Fatalf("no whole call in %+v", first)
	}
	req.Messages = append(req.Messages, first)
	for _, call := range calls {
		req.Messages = append(req.Messages, llm.UserMessage(llm.Block{Type: llm.ResultBlock, ID: call.ID, Content: []llm.Block{llm.Text("notes.txt")}}))
	}
	req.Messages = append(req.Messages, llm.UserMessage(llm.Text("Now say in words which file there is.")))
	second, err := m.Stream(t.Context(), req)
	check(t, err)
	t.Logf("%s, then %q and %d calls; usage %+v", calls[0].Input, second.Text(), len(second.Calls()), second.Usage)
	// An estimate has no cached tokens, so these are the server's own, and the history has reached it unchanged.
	if u := second.Usage; u.CacheRead < first.Usage.Prompt()*9/10 || u.Prompt() <= first.Usage.Prompt() {
		t.Errorf("usage went from %+v to %+v", first.Usage, u)
	}
	if streamed != first.Text()+second.Text() || len(second.Content) == 0 {
		t.Errorf("%q was streamed of %+v", streamed, second)
	}
}

// wholeProgram runs rein with no configuration but the server's own variable for its port.
func wholeProgram(t *testing.T, port string) {
	home := t.TempDir()
	project := filepath.Join(home, "project")
	check(t, os.Mkdir(project, 0o700))
	rein := func(want []string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), os.Getenv("REIN"), args...)
		cmd.Dir, cmd.Env = project, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "LLAMA_ARG_PORT=" + port, "OLLAMA_HOST=127.0.0.1:0"}
		out, _ := cmd.CombinedOutput() // the status depends on the model's wits
		t.Logf("rein %s\n%.2000s", args[0], out)
		for _, part := range want {
			if !strings.Contains(strings.Join(strings.Fields(string(out)), " "), part) {
				t.Errorf("%q is missing", part)
			}
		}
		return string(out)
	}
	rein([]string{"llamacpp/smol 4096"}, "models")
	rein([]string{"smol replies. Window: 4096 tokens"}, "doctor")
	const patient = `{"idleTimeoutSeconds": 1800}`
	rein([]string{"Using llamacpp/smol", "window of only 4,096 tokens", "tokens in"}, "-p", "Run the command: ls", "--max-turns", "2", "--settings", patient)

	var context struct{ Window, Tokens int }
	check(t, json.Unmarshal([]byte(rein(nil, "context", "--json")), &context))
	if context.Window != window || context.Tokens > window*3/4 {
		t.Errorf("the prompt does not fit: %+v", context)
	}
	// Each digit is a token, so this overflows although rein's estimate says that it fits.
	digits := strings.Repeat("7", 3500)
	rein([]string{"Compacted the conversation", "tokens in"}, "-p", "--continue", digits, "--max-turns", "1", "--settings", patient)
	rein([]string{"no longer fits the model's window"}, "-p", digits, "--settings", patient)
}
