// Package browser opens the page of rein trace in Chromium. To keep the pages,
// with screenshots, name a folder in REIN_SCREENSHOTS.
package browser

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/front/trace"
	"rein/internal/jsonx"
	"rein/internal/telemetry/ledger"
	"rein/llm"
	"rein/llm/llmtest"
	"rein/session"
)

const (
	key = "made-up-key-of-no-known-shape"
	// markup would run, load or hide something if any of it were taken for HTML.
	markup = `</script><!--<script><img src=x onerror="window.broken=1"><style>*{display:none}</style> [a](javascript:window.broken=1)` + "\x1b[2J\u202e"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTracePage(t *testing.T) {
	tools := os.Getenv("REIN_INTEROP_DIR")
	if tools == "" {
		t.Skip("REIN_INTEROP_DIR is not set: scripts/interop sets it")
	}
	// The whole browser spends more on drawing its own window than on any page.
	chromium, err := exec.LookPath("chromium-headless-shell")
	check(t, err)
	out := cmp.Or(os.Getenv("REIN_SCREENSHOTS"), t.TempDir())
	for name, log := range map[string]string{"work": work(t), "markup": marked(t), "long": long(t, 5000), "empty": long(t, 0)} {
		page, err := os.Create(filepath.Join(out, name+".html"))
		check(t, err)
		check(t, cmp.Or(trace.WriteHTML(page, log, []string{key}), page.Close()))
	}
	node := exec.CommandContext(t.Context(), "node", "check.cjs", chromium, out, os.Getenv("REIN_SCREENSHOTS"))
	node.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "NODE_PATH=" + filepath.Join(tools, "browser", "node_modules")}
	said, err := node.CombinedOutput()
	t.Logf("%s", said)
	check(t, err)
}

type args = map[string]any

func use(text, tool string, input args) llmtest.Reply {
	return llmtest.Reply{Text: text, Calls: []llmtest.Call{{Name: tool, Input: input}}}
}

// play runs rein on each prompt in turn, with a user who takes a moment and says
// yes, and returns the log.
func play(t *testing.T, script llmtest.Script, files map[string]string, prompts ...string) string {
	home := t.TempDir()
	dir := filepath.Join(home, "shop")
	check(t, os.Mkdir(dir, 0o755))
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	model, err := llmtest.Start(script)
	check(t, err)
	defer model.Close()
	a, err := rein.New(rein.Options{Dir: dir, PermissionMode: "acceptEdits",
		Env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "ANTHROPIC_BASE_URL=" + model.URL, "ANTHROPIC_API_KEY=" + key}})
	check(t, err)
	a.Listen(func(e agent.Event) {
		if q, ok := e.What.(agent.Question); ok {
			time.AfterFunc(300*time.Millisecond, func() { _ = a.Answer(q.ID, agent.Answer{Keys: []string{"once"}}) })
		}
	})
	for _, prompt := range prompts {
		a.Send(agent.Prompt(prompt))
		if outcome := a.Run(t.Context()); outcome.Reason != agent.Completed {
			t.Fatal(outcome.Detail)
		}
	}
	check(t, a.Close())
	return a.LogPath()
}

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

// work is a run with some of everything.
func work(t *testing.T) string {
	first := use("I'll run the tests to see the failure.", "Bash", args{"command": "sh test.sh"})
	first.Thinking = "An error of a few cents suggests rounding."
	replies := []llmtest.Reply{
		first,
		{Text: "Two agents can look for other uses while I wait.", Calls: []llmtest.Call{
			{Name: "Agent", Input: args{"description": "Find callers", "prompt": "Look for the callers of Total.", "subagent_type": "Explore", "run_in_background": false}},
			{Name: "Agent", Input: args{"description": "Check the docs", "prompt": "Look for what the docs say of rounding.", "subagent_type": "Explore", "run_in_background": false}},
		}},
		{Status: 529, Text: "Overloaded"},
		use("", "Read", args{"file_path": "cart.go"}),
		use("`Total` rounds **each item** down. It should round once.", "Edit", args{"file_path": "cart.go",
			"old_string": " * (100 - percentOff) / 100\n\t}\n\treturn sum", "new_string": "\n\t}\n\treturn (sum*(100-percentOff) + 50) / 100 // to the nearest cent"}),
		use("", "Bash", args{"command": "sh test.sh"}),
		llmtest.Say("The discount is now taken once, from the sum:\n\n```go\nreturn (sum*(100-percentOff) + 50) / 100\n```\n\nThe tests pass."),
		llmtest.Say("Total rounded each item down; it now rounds the sum."),
		use("", "Write", args{"file_path": "CHANGES.md", "content": "# Changes\n\n- Round a discount once. 折扣只舍入一次。\n"}),
		llmtest.Say("Added to `CHANGES.md`."),
	}
	var taken atomic.Int32
	script := func(r *llmtest.Request) llmtest.Reply {
		time.Sleep(time.Duration(150+r.N%4*70) * time.Millisecond) // so that the timeline has something to show
		switch {
		case r.Has("Orders are"):
			return replies[min(int(taken.Add(1)), len(replies))-1]
		case len(r.Results) == 0:
			return use("", "Grep", args{"pattern": "Total", "output_mode": "content"})
		default:
			return llmtest.Say("Only cart.go names it.")
		}
	}
	files := map[string]string{"cart.go": cart, "test.sh": "sleep 0.4; grep -q nearest cart.go && echo ok || { echo 'FAIL: Total = 2697, want 2700'; exit 1; }"}
	return play(t, script, files, "Orders are a few cents short when a discount applies. Find out why, and fix it.", "/compact", "Note it in the change log.")
}

// marked is a run with markup, and rein's key, wherever text can go.
func marked(t *testing.T) string {
	text := markup + " " + key
	first := use(text+"\n```"+text+"\n"+text, "Write", args{"file_path": "<b>.js", "content": text})
	first.Thinking = text
	return play(t, llmtest.Steps(first, llmtest.Reply{Status: 529, Text: text}, use("", "Read", args{"file_path": "<b>.js"}),
		use("", "<i>", args{markup: args{"__proto__": text}}), use("", "Agent", args{"description": text, "prompt": text, "run_in_background": false})), nil, text)
}

// long writes the log of a run with so many steps, and a night in the middle.
func long(t *testing.T, steps int) string {
	at, seq := time.Date(2027, 1, 1, 9, 0, 0, 0, time.UTC), 0
	log := jsonx.Line(session.Header{Type: "session", Version: session.Version, ID: session.NewID(), Time: at, Dir: "/shop"})
	add := func(after time.Duration, r *session.Record) {
		at, seq = at.Add(after), seq+1
		r.Seq, r.Time = seq, at
		log = append(log, jsonx.Line(r)...)
	}
	for i := range steps {
		if i%(steps/2) == 0 {
			add(14*time.Hour, session.NewMessage(session.FromUser, llm.UserMessage(llm.Text("Move every package to the new API."))))
		}
		usage := llm.Usage{Input: 4, Output: 80 + i*37%400, CacheWrite: 700, CacheRead: 6000 + i%200*700}
		if i%200 == 0 && i > 0 {
			add(0, &session.Record{Type: session.EpochType, Epoch: &session.Epoch{Reason: "compaction", Drop: 400, Prompt: new(llm.Prompt)}})
			usage.CacheWrite, usage.CacheRead = 6700, 0
		}
		id, cost := fmt.Sprint("call", i), llm.Lookup(llm.DefaultModel).Price.Cost(usage)
		add(2*time.Second, session.Spent.New(session.Spend{Model: llm.DefaultModel, Usage: usage, USD: &cost, Millis: 2000}))
		add(0, session.NewMessage(session.FromModel, &llm.Message{Role: llm.Assistant, Stop: llm.ToolUse, Usage: usage, Content: []llm.Block{
			llm.Text("Now the next package."), {Type: llm.CallBlock, ID: id, Name: "Bash", Input: jsonx.Encode(args{"command": fmt.Sprint("go test ./pkg", i)})},
		}}))
		output := llm.Text(strings.Repeat(cart, 10) + fmt.Sprintf("needle-%d.", i))
		add(time.Second, session.NewMessage(session.FromTool, llm.UserMessage(llm.Block{Type: llm.ResultBlock, ID: id, IsError: i%1000 == 7, Content: []llm.Block{output}})))
		add(0, ledger.Called.New(ledger.Call{ID: id, Tool: "Bash", Span: ledger.Span{Began: at.Add(-time.Second), Millis: 1000}}))
	}
	path := filepath.Join(t.TempDir(), "log.jsonl")
	check(t, os.WriteFile(path, log, 0o600))
	return path
}
