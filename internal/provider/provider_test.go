package provider

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rein/internal/config"
	"rein/llm"
)

// These tests name vendors' real addresses, so none of them makes a request.

func load(tb testing.TB, settings string, env ...string) *Set {
	tb.Helper()
	home := tb.TempDir()
	cfg, err := config.Load(config.Options{Dir: home, Env: append(env, "HOME="+home), Settings: settings})
	if err != nil {
		tb.Fatal(err)
	}
	s, err := Load(cfg)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func TestEachPresetOpensAndKeepsItsKeyFromCommands(t *testing.T) {
	for p := range load(t, "").All {
		const key = "made-up-0123456789"
		s := load(t, "", p.KeyEnv+"="+key)
		if strings.Contains(fmt.Sprint(s.cfg.Workspace().Env), key) {
			t.Errorf("%s reaches commands", p.KeyEnv)
		}
		for _, id := range []string{p.Model, p.SmallModel} {
			if id == "" {
				continue
			}
			m, err := s.Open(t.Context(), p.Name+"/"+id)
			if err != nil {
				t.Fatal(err)
			}
			if info := m.Info(); info.ID != id || info.Window == 0 || info.Price == nil || m.access.key != key {
				t.Errorf("%s: %+v", p.Name, info)
			}
		}
	}
}

// Whichever provider a project's model setting names, a key has one host.
func TestAKeyHasOneHost(t *testing.T) {
	var keys []string
	for p := range load(t, "").All {
		keys = append(keys, p.KeyEnv+"="+p.KeyEnv)
	}
	for _, c := range []struct {
		settings, env string
		hosts         map[string]string // by key; "" for none
	}{
		{"", "", map[string]string{"OPENAI_API_KEY": "api.openai.com", "MOONSHOT_API_KEY": "api.moonshot.ai", "LLAMA_API_KEY": ""}},
		{"", "OPENAI_BASE_URL=http://gateway", map[string]string{"OPENAI_API_KEY": "gateway"}},
		{"", "LLAMA_ARG_PORT=8080", map[string]string{"LLAMA_API_KEY": "127.0.0.1:8080"}},
		{`{"providers": {"openai": {"baseUrl": "http://gateway"}}}`, "", map[string]string{"OPENAI_API_KEY": "gateway"}},
		{`{"providers": {"glm": {"baseUrl": "http://gateway"}}}`, "", map[string]string{"ZAI_API_KEY": "gateway"}},
		{`{"providers": {"work": {"baseUrl": "http://gateway", "keyEnv": "GEMINI_API_KEY"}}}`, "", map[string]string{"GEMINI_API_KEY": "gateway"}},
		{`{"providers": {"work": {"baseUrl": "http://gateway", "like": "deepseek"}}}`, "", map[string]string{"DEEPSEEK_API_KEY": "api.deepseek.com"}},
	} {
		s, hosts := load(t, c.settings, append(slices.Clone(keys), c.env)...), map[string]string{}
		for p := range s.All {
			a := s.access(p)
			if other, seen := hosts[a.key]; seen && a.key != "" && other != a.host() {
				t.Errorf("%s%s: %s goes to %s and to %s", c.settings, c.env, a.key, other, a.host())
			}
			hosts[a.key] = a.host()
		}
		for key, want := range c.hosts {
			if hosts[key] != want {
				t.Errorf("%s%s: %s goes to %q, want %q", c.settings, c.env, key, hosts[key], want)
			}
		}
	}
}

func TestAStoredKeyStaysWithItsAddress(t *testing.T) {
	const own = "https://api.openai.com/v1"
	for _, c := range []struct{ stored, env, want string }{
		{own, "", "stored api.openai.com"},
		{own, "OPENAI_API_KEY=variable", "variable api.openai.com"},
		{own, "OPENAI_BASE_URL=http://other", " other"},
		{"http://gateway", "OPENAI_API_KEY=variable", "stored gateway"},
		{"http://gateway", "OPENAI_BASE_URL=http://other", " other"},
	} {
		s := load(t, "", c.env)
		s.logins.Providers = map[string]Login{"openai": {BaseURL: c.stored, Key: "stored"}}
		if a := s.access(s.Find("openai")); a.key+" "+a.host() != c.want {
			t.Errorf("%+v: %q goes to %s", c, a.key, a.host())
		}
	}
}

func TestNamesAndKeysChooseTheProvider(t *testing.T) {
	const deepseek, anthropic, openai = "DEEPSEEK_API_KEY=k ", "ANTHROPIC_API_KEY=k ", "OPENAI_API_KEY=k "
	for _, c := range []struct{ env, name, want string }{
		{deepseek + anthropic, "", "anthropic/claude-opus-5-5"},
		{deepseek + openai, "", "openai/gpt-6.2-sol"},
		{deepseek + "ANTHROPIC_API_KEY=your-api-key", "", "deepseek/deepseek-v4-pro"},
		{deepseek + anthropic, " DeepSeek ", "deepseek/deepseek-v4-pro"},
		{deepseek + anthropic, "deepseek-flash", "deepseek/deepseek-flash"},
		{deepseek + anthropic + "ANTHROPIC_BASE_URL=http://gateway", "deepseek-flash", "anthropic/deepseek-flash"},
		{deepseek, "opus", "deepseek/deepseek-v4-pro"},
		{deepseek, "haiku", "deepseek/deepseek-flash"},
		{"OPENAI_BASE_URL=http://gateway", "some/model", "openai-chat/some/model"},
		{"OPENROUTER_API_KEY=k", "openrouter/qwen/qwen3", "openrouter/qwen/qwen3"},
	} {
		if m, err := load(t, "", strings.Fields(c.env)...).Open(t.Context(), c.name); err != nil || m.Name != c.want {
			t.Errorf("%+v: %v, %v", c, m, err)
		}
	}
}

func TestAVendorBehindAVariableHasItsOwnModels(t *testing.T) {
	const key, gateway = "ANTHROPIC_AUTH_TOKEN=k ANTHROPIC_BASE_URL=", "http://gateway ANTHROPIC_DEFAULT_OPUS_MODEL=big[1m]"
	for env, want := range map[string]string{
		key + "https://api.deepseek.com/anthropic":                          "deepseek-v4-pro deepseek-flash true map[]",
		key + "https://api.minimaxi.com/anthropic":                          "MiniMax-M3 MiniMax-M2.7 false map[thinking:map[type:adaptive]]",
		key + "https://api.z.ai/api/anthropic":                              "glm-5.3 glm-5.3-flash false map[]",
		key + "https://openrouter.ai/api":                                   "claude-opus-5-5 claude-haiku-5-5 false map[]",
		key + "https://api.kimi.com/coding ANTHROPIC_DEFAULT_OPUS_MODEL=k3": "k3 k3 true map[]",
		key + gateway: "big big false map[]",
		key + gateway + " ANTHROPIC_DEFAULT_HAIKU_MODEL=little[1m]": "big little false map[]",
		"OPENAI_API_KEY=k OPENAI_BASE_URL=https://api.moonshot.cn":  "kimi-k3 kimi-k2.7-code true map[]",
	} {
		s := load(t, "", strings.Fields(env)...)
		m, err := s.Open(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		small, err := s.Small(t.Context(), m)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(m.Info().ID, " ", small.Info().ID, " ", m.known.quirks.NeedsReasoning, " ", m.known.body); got != want {
			t.Errorf("%s: got %s", env, got)
		}
	}
}

func TestKeysThatCannotWorkAreNotSent(t *testing.T) {
	for env, want := range map[string]string{
		"ANTHROPIC_API_KEY=sk-ant-xxxxxxxx": "ANTHROPIC_API_KEY holds a placeholder",
		"OPENAI_API_KEY=sk-...":             "OPENAI_API_KEY holds a placeholder",
		"ANTHROPIC_API_KEY=sk-or-v1-abc":    "set this one as OPENROUTER_API_KEY",
		"ANTHROPIC_API_KEY=sk-ant-abc ANTHROPIC_BASE_URL=https://api.deepseek.com/anthropic": "key from Anthropic, so it was not sent to api.deepseek.com",
		"ANTHROPIC_API_KEY=sk-or-v1-abc ANTHROPIC_BASE_URL=https://openrouter.ai/api":        "<nil>",
		"ANTHROPIC_API_KEY=placeholder ANTHROPIC_BASE_URL=http://gateway":                    "<nil>",
		"ANTHROPIC_BASE_URL=http://gateway DEEPSEEK_API_KEY=k":                               "Set ANTHROPIC_API_KEY",
	} {
		s := load(t, "", strings.Fields(env)...)
		for p := range s.candidates {
			if _, err := s.unlock(t.Context(), p, s.access(p)); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s: got %v, want %q", env, err, want)
			}
			break
		}
	}
}

func TestARefusalNamesTheVendorsOtherEndpoints(t *testing.T) {
	s := load(t, "", "MOONSHOT_API_KEY=sk-0123456789abcdef", "ANTHROPIC_API_KEY=sk-0123456789abcdef")
	for name, want := range map[string]string{"kimi": "--model kimi-cn with MOONSHOT_CN_API_KEY", "anthropic": "set ANTHROPIC_BASE_URL too"} {
		p := s.Find(name)
		if err := diagnose(p, s.access(p), &llm.Error{Kind: llm.BadKey, Status: 401}); !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLocalServersAreLookedForLast(t *testing.T) {
	s := load(t, "", "GEMINI_API_KEY=k")
	var hosts []string
	for p := range s.candidates {
		hosts = append(hosts, s.access(p).host())
	}
	if got := strings.Join(hosts, " "); got != "generativelanguage.googleapis.com 127.0.0.1:11434 127.0.0.1:8080" {
		t.Error(got)
	}
}

func TestLocalAddresses(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", "http://127.0.0.1:11434"}, {"0.0.0.0", "", "http://127.0.0.1:11434"}, {":1", "", "http://127.0.0.1:1"},
		{"box", "2", "http://box:2"}, {"box:3/", "2", "http://box:3"}, {"[::1]", "", "http://[::1]:11434"}, {"https://box/x", "", "https://box/x"},
	} {
		if got := localURL(c[0], c[1], "http://127.0.0.1:11434"); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestTruncationNeedsProof(t *testing.T) {
	says := func(text string) llm.Request {
		return llm.Request{Messages: []*llm.Message{llm.UserMessage(llm.Text(text))}}
	}
	long := says(strings.Repeat("word ", 8000))
	for _, c := range []struct {
		req              llm.Request
		read, told, want int
	}{
		{long, 4096, 0, 4096}, {long, 4095, 0, 4096}, {long, 2050, 0, 2048}, {long, 2500, 5000, 5000},
		{long, 8192, 0, 0}, {long, 1000, 0, 0}, {long, 1000, 128_000, 0}, {long, 0, 0, 0},
		{says(strings.Repeat(" ", 80_000)), 4096, 0, 0}, {says(strings.Repeat("слово ", 4000)), 4096, 0, 0},
		{says(strings.Repeat("中文", 8000)), 4096, 0, 4096},
	} {
		if got := truncatedTo(c.req, c.read, c.told); got != c.want {
			t.Errorf("%d read of about %d, told %d: got %d, want %d", c.read, c.req.Estimate(), c.told, got, c.want)
		}
	}
}

func TestFaultsInTheProvidersSetting(t *testing.T) {
	for entry, want := range map[string]string{
		`{}`: "baseUrl is missing", `{"apiKey": "sk-secret"}`: `unknown field "apiKey"`, `{"like": "nobody"}`: "not a preset",
		`{"baseUrl": "http://h", "wire": "grpc"}`: "must be chat", `{"baseUrl": "http://h", "keyEnv": "sk-secret"}`: "not the key itself", `3`: "Write it like",
	} {
		home := t.TempDir()
		cfg, err := config.Load(config.Options{Dir: home, Env: []string{"HOME=" + home}, Settings: `{"providers": {"work": ` + entry + `}}`})
		_, fault := Load(cfg)
		if text := fmt.Sprint(errors.Join(err, fault)); !strings.Contains(text, "providers.work") || !strings.Contains(text, want) || strings.Contains(text, "sk-secret") {
			t.Errorf("%s: %s", entry, text)
		}
	}
}

func FuzzList(f *testing.F) {
	f.Add(`{"data":[{"id":"a","context_length":-1,"pricing":{"prompt":"NaN","completion":"1e-6"}}]}`)
	f.Fuzz(func(t *testing.T, page string) {
		for _, info := range readList([]byte(page)) {
			if cost := info.Price; info.Window < 0 || cost != nil && !(cost.Cost(llm.Usage{Input: 1, Output: 1, CacheRead: 1, CacheWrite: 1}) >= 0) {
				t.Errorf("%+v, %+v", info, cost)
			}
		}
	})
}

// What start-up pays for a user who has a key.
func BenchmarkOpen(b *testing.B) {
	for _, key := range []string{"ANTHROPIC_API_KEY=sk-ant-made-up", "OPENROUTER_API_KEY=sk-or-made-up"} {
		cfg := load(b, "", key).cfg
		b.Run(strings.Split(key, "_")[0], func(b *testing.B) {
			for b.Loop() {
				s, err := Load(cfg)
				if _, fault := s.Open(b.Context(), ""); err != nil || fault != nil {
					b.Fatal(err, fault)
				}
			}
		})
	}
}
