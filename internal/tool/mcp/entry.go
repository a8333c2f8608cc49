package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// The transports, as an entry's type names them.
const (
	Stdio = "stdio"
	HTTP  = "http"
	SSE   = "sse"
)

// Entry is how a server is started or reached, as the configuration has it.
type Entry struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Dir     string            `json:"cwd,omitempty"`
	// Sandbox overrules the default, which is to confine a project's servers only.
	Sandbox  *bool             `json:"sandbox,omitempty"`
	URL      string            `json:"url,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	OAuth    OAuth             `json:"oauth,omitzero"`
	Disabled bool              `json:"disabled,omitempty"`
	// Timeout bounds a call, in milliseconds. Under 1000 it has no effect: other clients count in seconds.
	Timeout float64 `json:"timeout,omitempty"`
	// Tools lists policies for single tools. Other clients have plain names here.
	Tools json.RawMessage `json:"tools,omitempty"`
	// HeadersHelper is only read in order to refuse it.
	HeadersHelper string `json:"headersHelper,omitempty"`
}

// OAuth names the client, for a server that does not let one register itself.
type OAuth struct {
	ClientID          string `json:"clientId,omitempty"`
	ClientSecret      string `json:"clientSecret,omitempty"`
	ClientMetadataURL string `json:"clientMetadataUrl,omitempty"`
	CallbackPort      int    `json:"callbackPort,omitempty"`
	// Scopes, between spaces, are all that a login asks for.
	Scopes string `json:"scopes,omitempty"`
}

func (e Entry) transport() string {
	switch kind := strings.ToLower(strings.TrimSpace(e.Type)); {
	case kind == "" && e.URL == "":
		return Stdio
	case kind == "", kind == "streamable-http", kind == "streamablehttp":
		return HTTP
	default:
		return kind
	}
}

// target says where the server is, without the parts of a URL that may hold keys.
func (e Entry) target() string {
	if e.transport() == Stdio {
		return strings.Join(append([]string{e.Command}, e.Args...), " ")
	}
	address, _, _ := strings.Cut(e.URL, "?")
	if u, err := url.Parse(address); err == nil && u.User != nil {
		return u.Redacted()
	}
	return address
}

func (e Entry) check() error {
	switch e.transport() {
	case Stdio:
		if strings.TrimSpace(e.Command) == "" {
			return errors.New(`it needs a "command", or a "url"`)
		}
	case HTTP, SSE:
		if e.HeadersHelper != "" {
			return errors.New(`rein runs no "headersHelper": give "headers", which may refer to variables`)
		}
		if !isWebAddress(e.URL) && !strings.Contains(e.URL, "${") {
			return errors.New(`its "url" must start with https:// or http://, and name a host`)
		}
	default:
		return fmt.Errorf(`its "type" is %q: it must be stdio, http or sse`, e.Type)
	}
	return nil
}

func isWebAddress(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
}

// expanded returns the entry with its variables filled in, and what in it may be a key.
func (e Entry) expanded(getenv func(string) string) (_ Entry, private []string, err error) {
	fill := func(text string) string {
		text, unset := expand(text, func(name string) string {
			private = append(private, getenv(name))
			return getenv(name)
		})
		if unset != "" {
			err = fmt.Errorf("the variable %s is not set: set it, or give a default, as in ${%[1]s:-value}", unset)
		}
		return text
	}
	e.Args, e.Env, e.Headers = slices.Clone(e.Args), maps.Clone(e.Env), maps.Clone(e.Headers)
	for _, field := range []*string{&e.Command, &e.Dir, &e.URL, &e.OAuth.ClientID, &e.OAuth.ClientSecret} {
		*field = fill(*field)
	}
	for i, arg := range e.Args {
		e.Args[i] = fill(arg)
	}
	for _, values := range []map[string]string{e.Env, e.Headers} {
		for name, value := range values {
			values[name] = fill(value)
			private = append(private, values[name])
		}
	}
	_, query, _ := strings.Cut(e.URL, "?")
	return e, append(private, query, e.OAuth.ClientSecret), cmp.Or(err, e.check())
}

// expand fills in ${NAME} and ${NAME:-default}. It returns the name of a
// variable that has neither a value nor a default, if there is one.
func expand(text string, getenv func(string) string) (expanded, unset string) {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		reference, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + text, unset
		}
		name, fallback, hasFallback := strings.Cut(reference, ":-")
		value := cmp.Or(getenv(name), fallback)
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == '-' || !isNameChar(r) }) {
			value = "${" + reference + "}" // some shell's syntax
		} else if value == "" && !hasFallback {
			unset = name
		}
		out.WriteString(before + value)
		text = after
	}
}
