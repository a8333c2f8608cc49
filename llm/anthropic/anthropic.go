// Package anthropic speaks the Anthropic Messages API, to Anthropic and to the
// gateways and other vendors that serve it.
//
// The official SDK decodes the event stream. The request and the reply's blocks
// are made here, and tested against the SDK's: its types encode the whole
// history at each step, and its client would add a quarter to the program.
package anthropic

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"rein/llm"
	"rein/llm/internal/wire"
)

// OfficialURL is Anthropic's own service.
const OfficialURL = "https://api.anthropic.com"

// The versions of the API: the current one, and what other servers were built against.
const (
	officialVersion = "2026-10-21"
	commonVersion   = "2023-06-01"
)

// Config says where a model is served.
type Config struct {
	// BaseURL is the server's address, with or without /v1. Empty means [OfficialURL].
	BaseURL string
	// Key is sent as a bearer token and, to other servers than Anthropic's, as
	// x-api-key too, unless BearerOnly is set.
	Key        string
	BearerOnly bool
	Header     http.Header
	// KeyName and URLName say where the user sets those, for error messages.
	KeyName, URLName string
	// Proxy, if not nil, chooses the proxy in place of the process's environment.
	Proxy func(*url.URL) (*url.URL, error)

	// Body holds more members for each request.
	Body map[string]any
	// NeedsThinking says that each of the model's messages with calls must have
	// thinking, as DeepSeek and Kimi demand.
	NeedsThinking bool
}

type model struct {
	encoder
	endpoint wire.Endpoint
}

// New returns the model that info describes; [llm.Lookup] gives one. A Claude
// model gets caching and thinking wherever it is served. Any other gets a
// plain request.
func New(info llm.Info, c Config) (llm.Served, error) {
	base := strings.TrimRight(cmp.Or(c.BaseURL, OfficialURL), "/")
	base = strings.TrimSuffix(strings.TrimSuffix(base, "/v1/messages"), "/v1")
	e := wire.Endpoint{BaseURL: base + "/v1", Model: info.ID, Key: c.Key, KeyName: c.KeyName, URLName: c.URLName, Proxy: c.Proxy, Header: http.Header{}}
	e.AddressHint = "Many vendors serve the Anthropic API under /anthropic."
	e.Header.Set("Accept", "application/json")
	e.Header.Set("anthropic-version", officialVersion)
	if info.Searches = base == OfficialURL; base != OfficialURL {
		info.DefersTools = false // few pass them on
		e.Header.Set("anthropic-version", commonVersion)
		if !c.BearerOnly && c.Key != "" {
			e.Header.Set("x-api-key", c.Key)
		}
	}
	maps.Copy(e.Header, c.Header)
	if err := e.Open(OfficialURL); err != nil {
		return nil, err
	}
	return &model{newEncoder(info, c), e}, nil
}

func (m *model) Get(ctx context.Context, path string) ([]byte, error) {
	return m.endpoint.Get(ctx, path)
}

func (m *model) Info() llm.Info { return m.info }

func (m *model) Stream(ctx context.Context, req llm.Request) (*llm.Message, error) {
	ctx, watchdog := wire.Watch(ctx, req.IdleTimeout)
	defer watchdog.Stop()

	res, err := m.endpoint.Send(ctx, "messages", m.encode(req))
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	res.Body = watchdog.Reader(res.Body)
	if err := m.endpoint.CheckStream(res, req); err != nil {
		return nil, err
	}

	reply := replyBuilder{message: &llm.Message{Role: llm.Assistant, Model: m.info.ID}, onDelta: wire.Deltas(req)}
	events := ssestream.NewDecoder(res)
	for !reply.stopped && events.Next() {
		if event := events.Event(); !reply.take(event) {
			return wire.Settle(reply.finish(), req), m.endpoint.Refused(res, event.Data, req)
		}
	}
	if reply.stopped {
		watchdog.Finish(res.Body)
	} else if ctx.Err() != nil || !reply.usable() {
		return wire.Settle(reply.finish(), req), m.endpoint.Broken(ctx, events.Err())
	}
	return wire.Settle(reply.finish(), req), nil
}
