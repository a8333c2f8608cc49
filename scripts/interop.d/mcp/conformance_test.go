//go:build unix

package mcp

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"rein/llm/llmtest"
)

func TestConformance(t *testing.T) {
	self, _ := os.Executable()
	expected, _ := filepath.Abs("expected-failures.yml")
	line := node("conformance", "client", "--command", self, "--suite", "all", "--timeout", "120000", "--expected-failures", expected)
	cmd := exec.CommandContext(t.Context(), line[0], line[1:]...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "PATH=" + os.Getenv("PATH"), "REIN=" + os.Getenv("REIN"), "ROLE=client", "NO_COLOR=1"}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "tools_call") {
		t.Errorf("the suite failed: %v", err)
	}
	t.Logf("%s", out)
}

// given is what the suite tells its client of a scenario.
type given struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	ToolCalls    []struct {
		Name      string
		Arguments args
	}
}

// drive does, as rein's user and as its model, what a scenario wants of a client.
// All that the suite sees comes from rein.
func drive(url string) error {
	var g given
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "{}")), &g); err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "")
	if err != nil {
		return err
	}
	u, err := newUser(home)
	if err != nil {
		return err
	}
	entry, _ := json.Marshal(args{"type": "http", "url": url, "oauth": args{
		"clientId": g.ClientID, "clientSecret": g.ClientSecret, "clientMetadataUrl": "https://conformance-test.local/client-metadata.json", // a name, never fetched
	}})
	if err := u.run("mcp", "add-json", "s", string(entry)); err != nil {
		return err
	}
	switch scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO"); {
	case strings.HasPrefix(scenario, "auth/"):
		return u.logInAndCall()
	case scenario == "elicitation-sep1034-client-defaults":
		return u.agreeToAll(tool("test_client_elicitation_defaults", args{}))
	case scenario == "sep-2322-client-request-state":
		return u.agreeToAll(tool("test_mrtr_echo_state", args{}), tool("test_mrtr_no_state", args{}), tool("test_mrtr_unrelated", args{}), tool("test_mrtr_no_result_type", args{}))
	default:
		return u.useTools(scenario, g)
	}
}

func (u *user) useTools(scenario string, g given) error {
	out, err := u.rein("mcp", "get", "--json", "s").Output()
	var server struct {
		Error   string
		Tools   []string
		Prompts []struct{ Name string }
	}
	if err = cmp.Or(err, json.Unmarshal(out, &server)); err != nil || server.Error != "" {
		return fmt.Errorf("%s %w", server.Error, err)
	}
	prompt, calls := "go", []llmtest.Call{search("mcp__s__")}
	switch scenario {
	case "http-custom-headers":
		for _, c := range g.ToolCalls {
			calls = append(calls, tool(c.Name, c.Arguments))
		}
	case "json-schema-2020-12-preservation": // hands back the schema as the model was shown it
		r, err := u.ask(prompt, search("select:mcp__s__json_schema_2020_12_tool"))
		if err != nil {
			return err
		}
		var shown struct {
			Schema args `json:"input_schema"`
		}
		if err := json.Unmarshal([]byte(strings.Split(r.Result(), "\n")[1]), &shown); err != nil {
			return err
		}
		calls = append(calls, tool("json_schema_echo", args{"schema": shown.Schema}))
	case "http-standard-headers":
		r, err := u.ask(prompt, llmtest.Call{Name: "ListMcpResourcesTool"})
		if err != nil {
			return err
		}
		prompt, calls = "/"+server.Prompts[0].Name, append(calls, read(strings.Fields(r.Result())[1]))
		fallthrough
	default:
		for _, name := range server.Tools {
			calls = append(calls, llmtest.Call{Name: name, Input: args{"a": 5, "b": 3, "region": "us-west1"}})
		}
	}
	_, err = u.ask(prompt, calls...)
	return err
}

// logInAndCall logs in each time that rein asks for it, up to three times.
func (u *user) logInAndCall() error {
	for logins := 0; ; logins++ {
		r, err := u.ask("go", tool("test-tool", args{}))
		if err != nil || !r.Results[0].IsError {
			return err
		}
		if !r.Has("rein mcp login s") || logins == 3 {
			return fmt.Errorf("the call failed: %s", r.Result())
		}
		if err := u.run("mcp", "login", "s"); err != nil && !strings.Contains(err.Error(), "it needs a login") {
			return err
		}
	}
}

// browse follows a login page's redirects back to rein.
func browse(page string) error {
	resp, err := http.Get(page)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// agreeToAll makes the calls in a terminal, and gives each question its first answer.
func (u *user) agreeToAll(calls ...llmtest.Call) error {
	u.model.Play(llmtest.Steps(llmtest.Use(calls...), llmtest.Say("ALL DONE")))
	cmd := u.rein("go", "--screen", "plain", "--allowedTools", "mcp__s")
	terminal, err := pty.Start(cmd)
	if err != nil {
		return err
	}
	defer terminal.Close()
	for lines, done := bufio.NewScanner(terminal), false; lines.Scan(); {
		done = done || strings.Contains(lines.Text(), "ALL DONE")
		if fmt.Println(lines.Text()); strings.Contains(lines.Text(), "Answer with a number.") {
			fmt.Fprintln(terminal, "1")
		} else if done && strings.Contains(lines.Text(), "Ready:") {
			fmt.Fprint(terminal, "\x04")
		}
	}
	return cmd.Wait()
}
