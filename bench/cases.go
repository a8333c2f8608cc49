//go:build linux

package main

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rein/llm"
	"rein/llm/llmtest"
)

type benchCase struct {
	name string
	run  func(*rig)
}

var cases = []benchCase{{"start", start}, {"tls", overTLS}, {"steps", steps}, {"output", output}, {"big-repo", bigRepo}, {"long", long}}

type args = map[string]any

func use(tool string, input args) llmtest.Reply {
	return llmtest.Use(llmtest.Call{Name: tool, Input: input})
}

func bash(format string, a ...any) llmtest.Reply {
	return use("Bash", args{"command": fmt.Sprintf(format, a...)})
}

func source(id, lines int) string {
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "\tvalue%d_%d := lookup(table, %d) // note\n", id, i, i)
	}
	return b.String()
}

func start(r *rig) {
	first, wall, peak := r.starts()
	r.report("start to first request", first)
	r.report("one question, start to exit", wall)
	r.report("one question, peak", peak)
	r.report("first request, bytes", len(r.run(llmtest.Steps()).last.Body))
}

// overTLS adds the server's certificate to the system's, so that all of them are loaded.
func overTLS(r *rig) {
	r.front.Close()
	r.front = httptest.NewUnstartedServer(r)
	r.front.EnableHTTP2 = true
	r.front.StartTLS()
	system, _ := os.ReadFile("/etc/ssl/certs/ca-certificates.crt") // elsewhere, the folder of certificates is still read
	r.put("../roots.pem", string(system)+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.front.Certificate().Raw})))
	r.env = append(r.env, "ANTHROPIC_BASE_URL="+r.front.URL, "SSL_CERT_FILE="+filepath.Join(r.home, "roots.pem"))
	first, _, peak := r.starts()
	r.report("start to first request", first)
	r.report("one question, peak", peak)
}

func steps(r *rig) {
	var replies []llmtest.Reply
	for i := range 60 {
		name := fmt.Sprintf("f%d.go", i)
		r.put(name, source(i, 40))
		replies = append(replies, bash("cat %s", name), use("Read", args{"file_path": name}),
			use("Edit", args{"file_path": name, "old_string": fmt.Sprintf("value%d_7 ", i), "new_string": "changed "}), bash("echo %d >> %s", i, name))
	}
	res := r.run(llmtest.Steps(replies...))
	for kind, name := range []string{"Bash, read-only", "Read", "Edit", "Bash, writing"} {
		var gaps []time.Duration
		for i := kind + 1; i <= len(replies); i += 4 {
			gaps = append(gaps, res.gaps[i])
		}
		r.report("a step: "+name, median(gaps))
	}
	r.report("240 steps, CPU", res.cpu)
	r.report("240 steps, peak", res.peakMB)
	first, _, _ := r.starts("--continue")
	r.report("resume 240 steps, to first request", first)
}

func output(r *rig) {
	var sleeps []llmtest.Call
	for i := range 8 {
		sleeps = append(sleeps, bash("sleep 0.2; echo %d", i).Calls...)
	}
	stream := use("Glob", args{"pattern": "*"})
	stream.Text, stream.Deltas = strings.Repeat("word ", 20_000), 20_000
	res := r.run(llmtest.Steps(bash("true"), stream, llmtest.Use(sleeps...)))
	r.report("20,000 deltas", res.gaps[2])
	r.report("8 commands at once, over their own time", res.gaps[3]-200*time.Millisecond)
	res = r.run(llmtest.Steps(bash("yes 'a line of a long log' | head -c 200000000")))
	r.report("200 MB of output", res.gaps[1])
	r.report("200 MB of output, peak", res.peakMB)
}

// bigRepo has a model that takes 300 ms a step, since checkpoints use that time.
func bigRepo(r *rig) {
	for i := range 12_000 {
		r.put(fmt.Sprintf("pkg%d/sub%d/f%d.go", i%40, i%600, i), source(i, 250))
	}
	r.commit()
	first, _, _ := r.starts()
	r.report("12,000 files: start to first request", first)
	res := r.run(func(req *llmtest.Request) llmtest.Reply {
		time.Sleep(300 * time.Millisecond)
		switch {
		case req.N < 9:
			return bash("echo '// %d' >> pkg1/sub1/f1.go", req.N)
		case req.N < 14:
			return use("Grep", args{"pattern": fmt.Sprintf(`value%d_\d+ :=`, 500*req.N)})
		}
		r.expect(strings.Contains(req.Result(), "f6500.go"), "the search to find its file")
		return llmtest.Say("done")
	})
	r.report("first writing step, with the first checkpoint", res.gaps[1])
	r.report("a later writing step", median(res.gaps[2:10]))
	r.report("a search", median(res.gaps[10:15]))
	r.report("peak", res.peakMB)
}

func long(r *rig) {
	const total, window = 3000, 32_000
	r.model.SetWindow(window)
	r.put("log.txt", source(0, 30))
	taken, compactions := 0, 0
	var usage llm.Usage
	res := r.run(func(req *llmtest.Request) llmtest.Reply {
		if usage = usage.Plus(req.Usage); strings.Contains(req.Said, "Write the summary") {
			compactions++
			return llmtest.Say(strings.Repeat("What was done so far. ", 150))
		}
		if taken++; taken > total {
			return llmtest.Say("done")
		}
		return bash("cat log.txt; echo %d", taken)
	}, "--max-turns", "5000", "--max-budget-usd", "1000", "--settings", fmt.Sprintf(`{"models": {%q: {"window": %d}}}`, llm.DefaultModel, window))
	r.expect(res.last.Has(firstWords), "the first request's words in the last")
	r.report("3,000 steps in 32,000 tokens: compactions", compactions)
	r.report("a step among the first 200", median(res.gaps[1:200]))
	r.report("a step among the last 200", median(res.gaps[len(res.gaps)-200:]))
	r.report("peak", res.peakMB)
	r.report("prompt tokens read from the cache, %", 100*usage.CacheRead/max(1, usage.Prompt()))
	first, _, _ := r.starts("--continue")
	r.report("resume, to first request", first)
}
