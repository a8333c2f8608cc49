package config

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"rein/internal/jsonx"
)

// The variables that rein itself reads. A project's .env may supply these and
// no others; the secrets are kept from commands.
var (
	anthropicKeys = []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS"}
	otherKeys     = []string{
		"OPENAI_API_KEY", "DEEPSEEK_API_KEY", "MOONSHOT_API_KEY", "MOONSHOT_CN_API_KEY", "ZAI_API_KEY", "ZHIPU_API_KEY",
		"MINIMAX_API_KEY", "MINIMAX_CN_API_KEY", "DASHSCOPE_API_KEY", "DASHSCOPE_CN_API_KEY", "GEMINI_API_KEY",
		"OPENROUTER_API_KEY", "LLAMA_API_KEY", "VLLM_API_KEY", "LMSTUDIO_API_KEY", "BRAVE_API_KEY",
	}
	ownSettings = []string{
		"ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", "MODEL_ID", "OPENAI_BASE_URL",
		"OLLAMA_HOST", "LLAMA_ARG_HOST", "LLAMA_ARG_PORT", "VLLM_BASE_URL", "LMSTUDIO_BASE_URL",
	}
)

// collectorKeys hold the key to an OpenTelemetry collector. They are secrets
// too, but in a .env they are the project's, for its own telemetry.
var collectorKeys = []string{
	"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_METRICS_HEADERS", "OTEL_EXPORTER_OTLP_LOGS_HEADERS",
}

func isOwnSecret(name string) bool {
	return slices.Contains(anthropicKeys, name) || slices.Contains(otherKeys, name) || slices.Contains(collectorKeys, name)
}

// environment is the process's variables, with those of the settings over them.
type environment struct {
	values map[string]string
	// secrets holds each value that one of rein's keys has had, in any source.
	secrets []string
	// customKeys are the variables that the providers setting names as keys.
	customKeys []string
	// fromDotenv is for rein alone: commands read .env themselves if they want it.
	fromDotenv map[string]string
}

func newEnvironment(pairs []string) environment {
	values := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		if name != "" {
			values[name] = value
		}
	}
	e := environment{values: map[string]string{}}
	e.overlay(values)
	return e
}

// overlay puts a stronger source over the weaker ones. One that brings its own
// key hides all of theirs, which were not meant for its server.
func (e *environment) overlay(values map[string]string) {
	if values["ANTHROPIC_API_KEY"] != "" || values["ANTHROPIC_AUTH_TOKEN"] != "" {
		maps.DeleteFunc(e.values, func(name, _ string) bool { return slices.Contains(anthropicKeys, name) })
	}
	if values["MODEL_ID"] != "" {
		delete(e.values, "ANTHROPIC_MODEL")
	}
	maps.Copy(e.values, values)
	e.noteSecrets(values, anthropicKeys, otherKeys, collectorKeys, e.customKeys)
}

func (e *environment) noteSecrets(values map[string]string, names ...[]string) {
	for _, name := range slices.Concat(names...) {
		if value := strings.TrimSpace(values[name]); len(value) >= 8 { // a shorter one is a placeholder, and may be a word
			e.secrets = append(e.secrets, value)
		}
	}
}

func (e *environment) isSecret(name string) bool {
	return isOwnSecret(name) || slices.Contains(e.customKeys, name)
}

// findCustomKeys adds the keys of the user's own providers to the secrets.
func (c *Config) findCustomKeys() {
	for _, l := range c.Layers {
		var providers map[string]struct{ KeyEnv string }
		_ = l.Get("providers", &providers) // whoever uses the setting reports its faults
		for _, p := range providers {
			if p.KeyEnv != "" {
				c.env.customKeys = append(c.env.customKeys, p.KeyEnv)
			}
		}
	}
	c.env.noteSecrets(c.env.values, c.env.customKeys)
}

// Getenv returns a variable without the white space around it, or "".
func (c *Config) Getenv(name string) string { return strings.TrimSpace(c.env.values[name]) }

// Proxy chooses the proxy for a request by the usual variables, as the settings
// may have changed them.
func (c *Config) Proxy() func(*url.URL) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(c.Getenv(name), c.Getenv(strings.ToLower(name))) }
	return (&httpproxy.Config{
		HTTPProxy: cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")), HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")), NoProxy: get("NO_PROXY"),
	}).ProxyFunc()
}

// Secrets returns rein's own keys, from every source, in use or not.
func (c *Config) Secrets() []string { return c.env.secrets }

// commandEnv is the environment without rein's keys, under whatever name.
func (c *Config) commandEnv() []string {
	var pairs []string
	for name, value := range c.env.values {
		_, private := c.env.fromDotenv[name]
		if !private && !c.env.isSecret(name) && !slices.ContainsFunc(c.env.secrets, func(s string) bool { return strings.Contains(value, s) }) {
			pairs = append(pairs, name+"="+value)
		}
	}
	slices.Sort(pairs)
	return pairs
}

func (c *Config) loadEnv() error {
	c.findCustomKeys()
	for _, l := range c.Layers {
		var raw map[string]any // people write numbers and booleans here too
		if err := l.Get("env", &raw); err != nil {
			return err
		}
		values := make(map[string]string, len(raw))
		for name, value := range raw {
			if text, ok := value.(string); ok {
				values[name] = text
			} else if value != nil {
				values[name] = string(jsonx.Encode(value))
			}
		}
		c.env.overlay(values)
	}
	if !c.Only.Reads(FromProject) {
		return nil
	}
	for _, dir := range c.ProjectDirs() {
		if err := c.loadDotenv(filepath.Join(dir, ".env")); err != nil {
			return err
		}
	}
	return nil
}
