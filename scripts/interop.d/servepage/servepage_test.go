// Package servepage uses the page of rein serve in Chromium, and validates the
// description of its API. To keep the screenshots, name a folder in REIN_SCREENSHOTS.
package servepage

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"rein"
	"rein/internal/config"
	"rein/internal/front/serve"
	"rein/llm/llmtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// installed returns the path of something that an install script has put in place.
func installed(t *testing.T, path string) string {
	if os.Getenv("REIN_INTEROP_DIR") == "" {
		t.Skip("REIN_INTEROP_DIR is not set: scripts/interop sets it")
	}
	return filepath.Join(os.Getenv("REIN_INTEROP_DIR"), path)
}

func TestDescriptionIsValidOpenAPI(t *testing.T) {
	const description = "../../../internal/front/serve/openapi.yaml"
	validator := installed(t, "openapi/bin/openapi-spec-validator")
	if said, err := exec.CommandContext(t.Context(), validator, description).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, said)
	}
	broken := filepath.Join(t.TempDir(), "broken.yaml")
	must(0, os.WriteFile(broken, []byte(strings.Replace(string(must(os.ReadFile(description))), "name: question,", "name: other,", 1)), 0o600))
	if exec.CommandContext(t.Context(), validator, broken).Run() == nil {
		t.Error("the validator also accepts a path whose parameter is not described")
	}
}

func TestServePage(t *testing.T) {
	modules, home := installed(t, "browser/node_modules"), t.TempDir()
	model := must(llmtest.Start(script))
	defer model.Close()
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "ANTHROPIC_BASE_URL=" + model.URL, "ANTHROPIC_API_KEY=made-up-key"}
	o := serve.Options{Agent: rein.Options{Dir: filepath.Join(home, "shop"), Env: env}, Listen: "127.0.0.1:0", MaxSessions: 6, DailyUSD: 2, Idle: time.Minute}
	project := exec.CommandContext(t.Context(), "bash", "-ec", `git init -q shop; cd shop; printf %s "$0" >cart.go; printf %s "$1" >test.sh
		git add -A; git -c user.name=Test -c user.email=test@example.com commit -qm first`, cart, testScript)
	project.Dir, project.Env = home, env
	must(project.Output())
	token := must(serve.Token(must(config.Load(config.Options{Dir: o.Agent.Dir, Env: env}))))
	stop := start(t, &o)
	defer func() { stop() }()

	node := exec.CommandContext(t.Context(), "node", "use.cjs", must(exec.LookPath("chromium")), cmp.Or(os.Getenv("REIN_SCREENSHOTS"), t.TempDir()))
	node.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "NODE_PATH=" + modules, "SERVER=http://" + o.Listen, "TOKEN=" + token, "MARKUP=" + markup}
	node.Stderr = os.Stderr
	wishes := bufio.NewScanner(must(node.StdoutPipe()))
	must(0, node.Start())
	for wishes.Scan() {
		if wishes.Text() == "stop" {
			stop()
		} else {
			stop = start(t, &o)
		}
	}
	if err := node.Wait(); err != nil {
		t.Fatal(err)
	}
}

// start starts a server, and notes its address in o.
func start(t *testing.T, o *serve.Options) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	listening, ended := make(chan string, 1), make(chan struct{})
	o.Say = func(line string) {
		if address := regexp.MustCompile(`http://(\S+)`).FindStringSubmatch(line); address != nil {
			listening <- address[1]
		}
	}
	go func(o serve.Options) {
		defer close(ended)
		must(0, serve.Run(ctx, o))
	}(*o)
	o.Listen = <-listening
	return func() { cancel(); <-ended }
}

// markup would run, load or hide something if any of it were taken for HTML.
const markup = `<img src=x onerror="window.broken=1"></textarea><style>*{display:none}</style><script>window.broken=1</script>` + "\u202e"

const testScript = `grep -q nearest cart.go && echo ok || { echo 'FAIL: Total = 2697, want 2700'; exit 1; }`

const cart = `package shop

// Total returns the price of the items, in cents.
func Total(items []Item, percentOff int) int {
	sum := 0
	for _, item := range items {
		sum += item.Cents * (100 - percentOff) / 100
	}
	return sum
}
`

type args = map[string]any

func use(text, tool string, input args) llmtest.Reply {
	return llmtest.Reply{Text: text, Calls: []llmtest.Call{{Name: tool, Input: input}}}
}

func todos(done int) llmtest.Reply {
	var list []args
	for i, content := range []string{"Reproduce the failure", "Round once, on the sum", "Note it in the change log"} {
		list = append(list, args{"content": content, "status": []string{"completed", "in_progress", "pending"}[1+cmp.Compare(i, done)]})
	}
	return use("", "TodoWrite", args{"todos": list})
}

var edit = use("`Total` rounds **each item** down, so the cents that are lost add up. It should round once.", "Edit", args{"file_path": "cart.go",
	"old_string": " * (100 - percentOff) / 100\n\t}\n\treturn sum", "new_string": "\n\t}\n\treturn (sum*(100-percentOff) + 50) / 100 // to the nearest cent"})

// plays are the model's replies, by a part of the task.
var plays = map[string][]llmtest.Reply{
	"Orders are": {
		{Thinking: "An error of a few cents suggests rounding.", Text: "I'll start with the code and its test.", Calls: []llmtest.Call{
			{Name: "Read", Input: args{"file_path": "cart.go"}}, {Name: "Bash", Input: args{"command": "grep -c nearest cart.go test.sh missing.go"}},
		}},
		todos(1), edit, edit, // the second time, after the restart
		use("", "Bash", args{"command": "sh test.sh"}),
		use("", "Write", args{"file_path": "CHANGES.md", "content": "# Changes\n\n- Round a discount once.\n"}),
		todos(3),
		llmtest.Say("The discount is now taken once, from the sum:\n\n```go\nreturn (sum*(100-percentOff) + 50) / 100\n```\n\n`CHANGES.md` has a line on it. As you asked, I have not run the test."),
	},
	"Upgrade the": {
		use("", "AskUserQuestion", args{"questions": []args{{"question": "Which services should move first?", "multiSelect": true, "options": []args{
			{"label": "Checkout", "description": "Most of the traffic"}, {"label": "Refunds", "description": "Few callers"}, {"label": "Invoices"},
		}}}}),
		use("", "Bash", args{"command": "echo 'compiling checkout'; echo 'compiling refunds'; sleep 600"}),
	},
	"Explain how": {{Text: "Prices are kept in **cents**, so that no sum", Fault: llmtest.Stall}},
	"onerror": {
		{Thinking: markup, Text: markup, Calls: []llmtest.Call{{Name: "Write", Input: args{"file_path": "<img src=x>.js", "content": markup}}, {Name: "<b>", Input: args{markup: markup}}}},
		llmtest.Say("```" + markup + "\n" + markup),
	},
}

func script(r *llmtest.Request) llmtest.Reply {
	for task, replies := range plays {
		if step := strings.Count(string(r.Body), `"role":"assistant"`); r.Has(task) && step < len(replies) {
			return replies[step]
		}
	}
	return llmtest.Say(fmt.Sprintf("You said: %.40s", r.Said))
}
