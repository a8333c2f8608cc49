// Package openai speaks OpenAI's two APIs: Responses, which its own models
// need, and Chat Completions, which nearly every other server offers.
//
// It sends little beyond the conversation, since servers refuse different
// options, and reads leniently, since few keep to the letter of the format.
package openai

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	"github.com/tidwall/gjson"

	"rein/llm"
	"rein/llm/internal/wire"
)

// OfficialURL is OpenAI's own service.
const OfficialURL = "https://api.openai.com/v1"

// Config says where a model is served.
type Config struct {
	// BaseURL is the server's address. One with no path gets /v1. Empty means [OfficialURL].
	BaseURL string
	Key     string // empty for a server that needs none
	Header  http.Header
	// KeyName and URLName say where the user sets those, for error messages.
	KeyName, URLName string
	// Proxy, if not nil, chooses the proxy in place of the process's environment.
	Proxy func(*url.URL) (*url.URL, error)

	// Body holds more members for each request.
	Body map[string]any
	Quirks
}

// Quirks are what a Chat Completions server demands beyond the format.
type Quirks struct {
	// NeedsReasoning: each of the model's messages must have reasoning_content.
	NeedsReasoning bool
	// NeedsSignature: each of the model's messages with calls must have Gemini's thought signature.
	NeedsSignature bool
	// AskToCache: Claude models are cached only if the request has cache_control.
	AskToCache bool
	// MaxCompletionTokens: the limit on a reply goes by that name, and not by max_tokens.
	MaxCompletionTokens bool
}

// api is one of the two formats.
type api interface {
	encode(llm.Request) wire.Body
	newReply(onDelta func(llm.Delta)) replyBuilder
}

// replyBuilder folds a stream's events into a message, in time linear in their size.
type replyBuilder interface {
	take(event gjson.Result) progress
	// usable reports whether a stream that has ended here lost nothing that matters.
	usable() bool
	finish() *llm.Message
}

// progress is where a stream stands after an event.
type progress int

const (
	streaming progress = iota
	complete
	failed // the event is an error
)

type model struct {
	info     llm.Info
	endpoint wire.Endpoint
	path     string
	api      api
}

// Responses returns a model that is asked through the Responses API. Nothing
// is stored on the server: each request holds the whole conversation.
func Responses(info llm.Info, c Config) (llm.Served, error) {
	info.Searches = apiRoot(c.BaseURL) == OfficialURL
	return open(info, c, "responses", responses{info, c})
}

// Chat returns a model that is asked through the Chat Completions API.
func Chat(info llm.Info, c Config) (llm.Served, error) {
	c.MaxCompletionTokens = c.MaxCompletionTokens || apiRoot(c.BaseURL) == OfficialURL
	return open(info, c, "chat/completions", newChat(info, c))
}

func open(info llm.Info, c Config, path string, a api) (llm.Served, error) {
	e := wire.Endpoint{BaseURL: apiRoot(c.BaseURL), Model: info.ID, Key: c.Key, Header: c.Header, KeyName: c.KeyName, URLName: c.URLName, Proxy: c.Proxy}
	e.AddressHint = "It does not end in /v1, as most do."
	if strings.HasSuffix(e.BaseURL, "/v1") {
		e.AddressHint = "If this server's paths have no /v1, give the whole address, ending in /" + path + "."
	}
	if path == "responses" {
		e.AddressHint += " For a server that has Chat Completions only, use --model openai-chat/" + info.ID + "."
	}
	if err := e.Open(OfficialURL); err != nil {
		return nil, err
	}
	return &model{info, e, path, a}, nil
}

// apiRoot returns the address that the API's paths start from, in whichever
// way the user has written it.
func apiRoot(address string) string {
	u, err := url.Parse(cmp.Or(address, OfficialURL))
	if err != nil {
		return address // for Endpoint.Open to refuse
	}
	u.Path = cmp.Or(strings.TrimRight(u.Path, "/"), "/v1")
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/chat/completions"), "/responses")
	return u.String()
}

func (m *model) Info() llm.Info { return m.info }

func (m *model) Get(ctx context.Context, path string) ([]byte, error) {
	return m.endpoint.Get(ctx, path)
}

func (m *model) Stream(ctx context.Context, req llm.Request) (*llm.Message, error) {
	ctx, watchdog := wire.Watch(ctx, req.IdleTimeout)
	defer watchdog.Stop()
	res, err := m.endpoint.Send(ctx, m.path, m.api.encode(req))
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	res.Body = watchdog.Reader(res.Body)
	if err := m.endpoint.CheckStream(res, req); err != nil {
		return nil, err
	}

	reply, events, state := m.api.newReply(wire.Deltas(req)), ssestream.NewDecoder(res), streaming
	for state == streaming && events.Next() {
		state = reply.take(gjson.ParseBytes(events.Event().Data))
	}
	switch {
	case state == complete:
		watchdog.Finish(res.Body)
	case state == failed:
		err = m.endpoint.Refused(res, explain(events.Event().Data), req)
	case ctx.Err() != nil || !reply.usable():
		err = m.endpoint.Broken(ctx, events.Err())
	}
	message := reply.finish()
	message.Model = m.info.ID
	return wire.Settle(message, req), err
}

// settings returns the members that every request of either API has.
func (c Config) settings(info llm.Info) map[string]any {
	s := map[string]any{}
	maps.Copy(s, c.Body)
	s["model"], s["stream"] = info.ID, true
	return s
}

// readUsage splits a count of input, which in these APIs includes what was cached.
func readUsage(input, output, details gjson.Result) llm.Usage {
	count := func(r gjson.Result) int { return int(max(0, r.Int())) }
	u := llm.Usage{Output: count(output), CacheRead: count(details.Get("cached_tokens")), CacheWrite: count(details.Get("cache_write_tokens"))}
	u.Input = max(0, count(input)-u.CacheRead-u.CacheWrite)
	return u
}
