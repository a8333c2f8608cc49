//go:build unix

// Package mcp tests the real rein against the official conformance suite and
// reference servers of the Model Context Protocol.
package mcp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"rein/llm/llmtest"
)

type args = map[string]any

// TestMain also is the suite's client, and that client's browser.
func TestMain(m *testing.M) {
	var err error
	switch os.Getenv("ROLE") {
	case "client":
		err = drive(os.Args[len(os.Args)-1])
	case "browser":
		err = browse(os.Args[1])
	default:
		m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// onLoopback keeps the servers of a Node program, which name no host, off the network.
const onLoopback = `data:text/javascript,import net from "net"; const bind = net.Server.prototype._listen2;` +
	`net.Server.prototype._listen2 = function (host, port, family, ...rest) { return bind.call(this, "127.0.0.1", port, 4, ...rest) }`

// node returns the command line that runs one of the installed packages.
func node(name string, more ...string) []string {
	cache, _ := os.UserCacheDir()
	dir := filepath.Join(cmp.Or(os.Getenv("REIN_INTEROP_DIR"), filepath.Join(cache, "rein-interop")), "mcp")
	return append([]string{filepath.Join(dir, "node/bin/node"), "--import", onLoopback, filepath.Join(dir, "node_modules/@modelcontextprotocol", name, "dist/index.js")}, more...)
}

// user runs rein in a throw-away home, with a scripted model and one server, named s.
type user struct {
	home  string
	model *llmtest.Server
}

func newUser(home string) (*user, error) {
	model, err := llmtest.Start(llmtest.Steps())
	return &user{home, model}, cmp.Or(err, os.MkdirAll(filepath.Join(home, "project"), 0o755))
}

func (u *user) rein(args ...string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.CommandContext(context.Background(), os.Getenv("REIN"), args...)
	cmd.Dir, cmd.Env = filepath.Join(u.home, "project"), []string{"HOME=" + u.home, "PATH=" + os.Getenv("PATH"), "TERM=dumb",
		"ANTHROPIC_BASE_URL=" + u.model.URL, "ANTHROPIC_API_KEY=made-up-key", "BROWSER=" + self, "ROLE=browser",
		"MCP_TIMEOUT=120000"} // the suite runs all its scenarios at once
	return cmd
}

func (u *user) run(args ...string) error {
	if out, err := u.rein(args...).CombinedOutput(); err != nil {
		return fmt.Errorf("rein %q: %w\n%s", args, err, out)
	}
	return nil
}

// ask has the model make the calls, and returns its last request.
func (u *user) ask(prompt string, calls ...llmtest.Call) (*llmtest.Request, error) {
	u.model.Play(llmtest.Steps(llmtest.Use(calls...)))
	if err := u.run("-p", prompt, "--allowedTools", "mcp__s ReadMcpResourceTool"); err != nil {
		return nil, err
	}
	return u.model.Requests()[1], nil
}

func tool(name string, input args) llmtest.Call {
	return llmtest.Call{Name: "mcp__s__" + name, Input: input}
}

func search(query string) llmtest.Call {
	return llmtest.Call{Name: "ToolSearch", Input: args{"query": query, "max_results": 20}}
}

func read(uri string) llmtest.Call {
	return llmtest.Call{Name: "ReadMcpResourceTool", Input: args{"server": "s", "uri": uri}}
}
