package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"rein/llm"
	"rein/llm/llmtest"
)

func TestProviderIsFoundAndNamed(tt *testing.T) {
	t := providerTrial(tt)
	nothing := t.run(llmtest.Steps()).exits(1).stderr
	t.has(nothing, "ANTHROPIC_API_KEY", "rein login", "rein demo")
	equal(t, strings.Count(nothing, "\n"), 3)

	host := strings.TrimPrefix(t.model.URL, "http://")
	t.model.Publish("/v1/models", `{"data": [{"id": "nomic-embed-text"}, {"id": "big:cloud"}, {"id": "small:1b"}, {"id": "other"}]}`)
	t.setenv("LLAMA_ARG_PORT=" + host[strings.Index(host, ":")+1:])
	t.has(t.play().stderr, "Using llamacpp/small:1b, which answers at "+host)
	t.setenv("OLLAMA_HOST=" + host)
	t.has(t.play().stderr, "Using ollama/small:1b")

	providerPresets(t, "deepseek")
	equal(t, t.playWith([]string{"--continue"}).last().Model, "small:1b") // a local session stays local
	t.has(t.play().stderr, "Using deepseek/deepseek-v4-pro, since TRIAL_KEY is set")

	t.setenv("OPENAI_BASE_URL=" + t.model.URL)
	t.has(t.run(llmtest.Steps()).exits(1).stderr, "--model openai-chat/small:1b")
}

func TestProviderOfASessionNeedsNoDefault(tt *testing.T) {
	t := providerTrial(tt)
	t.put("~/.config/rein/settings.json", fmt.Sprintf(`{"providers": {"lmstudio": {"baseUrl": %q}}}`, t.model.URL))
	t.playWith([]string{"--model", "lmstudio/m"}) // which lists no models, so it is not found unasked
	equal(t, t.playWith([]string{"--continue"}).last().Model, "m")
}

func TestProviderGatewayGetsItsOwnIDsWhole(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("ANTHROPIC_MODEL=deepseek/deepseek-v4-pro")
	equal(t, t.play().last().Model, "deepseek/deepseek-v4-pro")
	equal(t, t.playWith([]string{"--model", "anthropic/openai/gpt"}).last().Model, "openai/gpt")
}

func TestProviderOfYourOwn(tt *testing.T) {
	t := providerTrial(tt)
	t.put(".rein/settings.json", fmt.Sprintf(`{"model": "Work", "providers": {"work": {
		"baseUrl": %q, "keyEnv": "WORK_PASS", "model": "m", "headers": {"X-Team": "blue"}, "body": {"top_k": 3}}}}`, t.model.URL))
	t.put(".env", "WORK_PASS="+testKey+"\r\n")
	e := t.run(llmtest.Steps()).exits(1)
	equal(t, len(e.requests), 0)
	t.has(e.stderr, "providers", "rein trust")

	t.setenv("WORK_PASS=from-the-shell", "COPY=from-the-shell")
	last := t.playWith([]string{"--trust"}, llmtest.Use(bash("env"))).last()
	equal(t, last.Header.Get("Authorization")+last.Header.Get("X-Team"), "Bearer "+testKey+"blue")
	t.has(string(last.Body), `"top_k":3`, "HOME=")
	t.lacks(string(last.Body), testKey, "from-the-shell")
}

func TestProviderWindowComesFromTheServer(tt *testing.T) {
	for _, c := range [][3]string{
		{"vllm/m", "/v1/models", `{"data": [{"id": "other", "max_model_len": 1}, {"id": "m", "max_model_len": 12345}]}`},
		{"llamacpp/any", "/props", `{"default_generation_settings": {"n_ctx": 12345}}`},
		{"lmstudio/m", "/api/v0/models", `{"data": [{"id": "m", "max_context_length": 99999, "loaded_context_length": 12345}]}`},
		{"openai-chat/m", "/api/ps", `{"models": [{"name": "m:latest", "context_length": 12345}]}`},
	} {
		tt.Run(c[0], func(tt *testing.T) {
			t := providerTrial(tt)
			t.setenv("VLLM_BASE_URL="+t.model.URL, "LLAMA_ARG_HOST="+t.model.URL, "LMSTUDIO_BASE_URL="+t.model.URL, "OPENAI_BASE_URL="+t.model.URL)
			t.model.Publish(c[1], c[2])
			e := t.playWith([]string{"--model", c[0]}, llmtest.Use(bash("true")))
			equal(t, strings.Count(e.stderr, "window of only 12,345 tokens"), 1)
			t.has(t.rein("context", "--json").stdout, `"window":12345`)
		})
	}
}

func TestProviderSmallWindowGetsASmallPrompt(tt *testing.T) {
	t := providerTrial(tt)
	t.setenv("VLLM_BASE_URL=" + t.model.URL)
	t.model.Publish("/v1/models", `{"data": [{"id": "small", "max_model_len": 4096}, {"id": "large", "max_model_len": 128000}]}`)
	size := func(id string) int { return t.playWith([]string{"--model", "vllm/" + id}).requests[0].Usage.Prompt() }
	if small, large := size("small"), size("large"); small >= large || small > 4096/2 {
		t.Errorf("the first prompt has %d tokens for a small window, and %d for a large one", small, large)
	}
}

func TestProviderSilentTruncationIsNamed(tt *testing.T) {
	t := providerTrial(tt)
	t.setenv("OLLAMA_HOST=" + t.model.URL)
	t.model.Play(llmtest.Steps(llmtest.Reply{Calls: []llmtest.Call{bash("true")}, Usage: &llm.Usage{Input: 4096, Output: 1}}))
	e := t.rein("--model", "ollama/m", "-p", strings.Repeat("word ", 8000))
	t.has(e.stderr, "read only 4,096 of about 1", "real window is 4,096", "OLLAMA_CONTEXT_LENGTH")
	t.has(t.rein("context", "--json").stdout, `"window":4096`)
}

func TestProviderKeyFaultsAreNamed(tt *testing.T) {
	t := providerTrial(tt)
	t.setenv("OPENAI_BASE_URL=" + t.model.URL)
	for key, want := range map[string]string{
		"":                    "wants a key. Set OPENAI_API_KEY",
		"<your-api-key>":      "holds a placeholder",
		"sk-12345678":         "only 11 characters",
		"sk-1234...567890abc": "with its middle hidden",
		"sk-ant-api03-123456": "a key from Anthropic, but the server is 127.0.0.1",
		testKey:               "did not accept the key. Check OPENAI_API_KEY",
	} {
		t.setenv("OPENAI_API_KEY=" + key)
		e := t.run(llmtest.Steps(llmtest.Reply{Status: 401, Text: "Wrong key " + key}), "--model", "openai-chat/m").exits(1)
		t.has(e.stderr, want)
		if key != "" {
			t.lacks(e.stderr+t.sh("grep -rh . ~/.local/state/rein/sessions"), key)
		}
	}
	missing := llmtest.Reply{Status: 404, Code: "model_not_found", Text: "No access"}
	t.has(t.run(llmtest.Steps(missing), "--model", "openai/m").exits(1).stderr, "no model named m that this key can use", "rein models")
}

func TestProviderAddressWithOrWithoutV1(tt *testing.T) {
	t := providerTrial(tt)
	for _, path := range []string{"", "/", "/v1", "/v1/", "/v1/chat/completions"} {
		t.setenv("OPENAI_BASE_URL=" + t.model.URL + path)
		equal(t, t.playWith([]string{"--model", "openai-chat/m"}).last().Path, "/v1/chat/completions")
	}
	t.setenv("OPENAI_BASE_URL=" + t.model.URL + "/api")
	t.has(t.run(llmtest.Steps(), "--model", "openai/m").exits(1).stderr, "OPENAI_BASE_URL", "does not end in /v1", "--model openai-chat/m")
}

func TestProviderProxyInTheWayIsNamed(tt *testing.T) {
	t := providerTrial(tt)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			w.WriteHeader(http.StatusProxyAuthRequired)
		}
		fmt.Fprint(w, "<html>Sign in</html>")
	}))
	defer proxy.Close()
	// The proxy passes nothing on, and the name is one that cannot exist.
	address := strings.Replace(proxy.URL, "//", "//user:proxy-secret@", 1)
	t.setenv("HTTPS_PROXY="+address, "HTTP_PROXY="+address)
	for scheme, want := range map[string]string{"https": "would not connect to model.invalid:443 (HTTP 407)", "http": "may have answered in its place"} {
		t.setenv("OPENAI_BASE_URL=" + scheme + "://model.invalid")
		stderr := t.run(llmtest.Steps(), "--model", "openai/gpt-5.4").exits(1).stderr
		t.has(stderr, want, "NO_PROXY")
		t.lacks(stderr, "proxy-secret", "Retry")
	}
}

func TestProviderModelsAreListed(tt *testing.T) {
	t := providerTrial(tt)
	t.has(t.rein("models").exits(1).stderr, "rein login")
	providerPresets(t, "deepseek")
	row := func(out, name string) string {
		_, rest, _ := strings.Cut(out, name+" ")
		line, _, _ := strings.Cut(rest, "\n")
		return strings.Join(strings.Fields(line), " ")
	}
	equal(t, row(t.rein("models").exits(0).stdout, "deepseek/deepseek-flash"), "1000000 0.3 / 1.2")

	many := `{"id": "deepseek-flash", "context_length": 5}, {"id": "priced\u001b", "pricing": {"prompt": "0.000002", "completion": "0.00001"}}`
	t.model.Publish("/v1/models", `{"data": [`+many+strings.Repeat(`, {"id": "plain"}`, 20)+`]}`)
	e := t.rein("models").exits(0)
	equal(t, row(e.stdout, "deepseek/deepseek-flash"), "5 0.3 / 1.2")
	t.has(e.stderr, "21 more")
	all := t.rein("models", "--all").stdout
	equal(t, row(all, "deepseek/priced␛")+", "+row(all, "deepseek/plain"), "unknown 2 / 10, unknown unknown")
	equal(t, t.rein("models", "--json").stdout, `{"name":"deepseek/deepseek-flash","window":5,"input":0.3,"output":1.2}`+"\n")
}

func TestProviderDoctorNamesEachFault(tt *testing.T) {
	t := newTrial(tt)
	report := func(code int) string { return strings.Join(strings.Fields(t.rein("doctor").exits(code).stdout), " ") }
	t.has(report(0), "ok key ANTHROPIC_API_KEY", "ok model claude-opus-5-5 replies", "ok shell GNU bash", "ok git git version", " sandbox ")

	t.model.Play(llmtest.Steps(llmtest.Reply{Status: 404, Text: "model: claude-opus-5-5"}))
	t.put("~/.config/rein/settings.json", `{"maxTurns": 0, "sandbox": {"enabled": false}}`)
	t.put(".env", "MODEL_ID=x")
	t.has(report(1), "FAULT settings --max-turns", "ok key", "FAULT model", "warn sandbox", "switched off", ".env has no effect until you run rein trust")

	t.model.Play(llmtest.Steps(llmtest.Reply{Status: 401, Text: "bad " + testKey}))
	t.put("~/.config/rein/settings.json", `{"hooks": {"Stop": [{"command": "true"}]}, "permissions": {"deny": 3}}`)
	t.put(".claude/skills/broken/SKILL.md", "---\nname: [\n")
	t.setenv("PATH=" + t.dir)
	faults := report(1)
	t.has(faults, "FAULT hooks", "FAULT permissions", "FAULT skills", "ok endpoint", "FAULT key", "FAULT shell", "Install git")
	t.lacks(faults, testKey)

	t.setenv("ANTHROPIC_BASE_URL=http://127.0.0.1:0")
	t.has(report(1), "FAULT endpoint cannot reach")
	t.put(".rein/settings.json", "{\n,}")
	t.has(report(1), "FAULT settings", "settings.json:2")
}
