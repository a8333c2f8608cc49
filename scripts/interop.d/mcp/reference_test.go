//go:build unix

package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func userOf(t *testing.T, entry args) *user {
	u, err := newUser(t.TempDir())
	check(t, err)
	t.Cleanup(func() { u.model.Close() })
	text, err := json.Marshal(entry)
	check(t, err)
	check(t, u.run("mcp", "add-json", "s", string(text)))
	return u
}

func stdio(line []string) args { return args{"command": line[0], "args": line[1:]} }

type step struct {
	call llmtest.Call
	want string
}

func (u *user) expect(t *testing.T, prompt string, steps ...step) *llmtest.Request {
	t.Helper()
	var calls []llmtest.Call
	for _, s := range steps {
		calls = append(calls, s.call)
	}
	r, err := u.ask(prompt, calls...)
	check(t, err)
	for i, s := range steps {
		if !strings.Contains(r.Results[i].Text, s.want) {
			t.Errorf("%s: %q is missing from:\n%.1000s", s.call.Name, s.want, r.Results[i].Text)
		}
	}
	return r
}

// serveEverything starts the server on a free port, and returns its address.
func serveEverything(t *testing.T, mode string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	free.Close()
	line := node("server-everything", mode)
	cmd := exec.CommandContext(t.Context(), line[0], line[1:]...)
	port := fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
	cmd.Env = []string{"HOME=" + t.TempDir(), "PORT=" + port}
	said, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if strings.Contains(lines.Text(), "on port "+port) {
			return "http://" + free.Addr().String()
		}
	}
	t.Fatal("the server did not start")
	return ""
}

func TestEverything(t *testing.T) {
	for name, entry := range map[string]func(*testing.T) args{
		"stdio": func(*testing.T) args { return stdio(node("server-everything")) },
		"http": func(t *testing.T) args {
			return args{"type": "http", "url": serveEverything(t, "streamableHttp") + "/mcp"}
		},
		"sse": func(t *testing.T) args { return args{"type": "sse", "url": serveEverything(t, "sse") + "/sse"} },
	} {
		t.Run(name, func(t *testing.T) {
			r := userOf(t, entry(t)).expect(t, "/mcp__s__args-prompt Oslo",
				step{tool("get-tiny-image", args{}), "bytes of image/png are in"}, // its checksum is wrong, so it is only saved
				step{search("sum of two numbers"), "mcp__s__get-sum"},
				step{tool("echo", args{"message": "你好"}), "Echo: 你好"},
				step{tool("get-sum", args{"a": 2, "b": "x"}), "expected number"},
				step{tool("get-structured-content", args{"location": "Chicago"}), "temperature"},
				step{tool("trigger-long-running-operation", args{"duration": 0.2, "steps": 2}), "completed"},
				step{tool("trigger-elicitation-request", args{}), "cancel"},
				step{tool("get-resource-links", args{"count": 2}), "demo://resource/dynamic/text/2"},
				step{read("demo://resource/dynamic/text/2"), "Resource 2"},
				step{llmtest.Call{Name: "ListMcpResourcesTool"}, "demo://resource/static/document/"},
				step{tool("get-env", args{}), "HOME"})
			if !r.Has("weather in Oslo") || r.Has("made-up-key") {
				t.Errorf("the prompt should be in the request, and no key:\n%.5000s", r.Body)
			}
		})
	}
}

func TestFilesystem(t *testing.T) {
	dir := t.TempDir()
	note, log := filepath.Join(dir, "note.txt"), filepath.Join(dir, "big.log")
	check(t, os.WriteFile(log, []byte(strings.Repeat("request 1234 was served\n", 220_000)+"FATAL: the end\n"), 0o644))
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	check(t, os.WriteFile(filepath.Join(dir, "a.png"), picture.Bytes(), 0o644))
	r := userOf(t, stdio(node("server-filesystem", dir))).expect(t, "go",
		step{tool("read_text_file", args{"path": log}), "FATAL: the end"},
		step{tool("read_media_file", args{"path": filepath.Join(dir, "a.png")}), ""},
		step{tool("write_file", args{"path": note, "content": "one\n"}), "note.txt"},
		step{tool("edit_file", args{"path": note, "edits": []args{{"oldText": "one", "newText": "två"}}}), "+två"},
		step{tool("list_directory", args{"path": dir}), "[FILE] note.txt"},
		step{tool("list_directory", args{"path": t.TempDir()}), "Access denied"})
	if text, _ := os.ReadFile(note); string(text) != "två\n" || len(r.Results[0].Text) > 21_000 || len(r.Results[1].Media) != 1 {
		t.Errorf("the note holds %q, the log took %d bytes, and %d images came", text, len(r.Results[0].Text), len(r.Results[1].Media))
	}
}
