// Package anthropic speaks the Anthropic Messages API, to Anthropic and to the
// gateways and other vendors that serve it.
//
// The official SDK does the authentication, the transport and the event
// stream. The request's body and the reply's blocks are made here, because the
// SDK's own types encode the whole history at each step.
package anthropic

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"rein/llm"
	"rein/llm/internal/wire"
)

// OfficialURL is Anthropic's own service.
const OfficialURL = "https://api.anthropic.com"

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
}

type model struct {
	info     llm.Info
	client   sdk.Client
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
	if base != OfficialURL {
		// What other servers were built against. Few pass deferred tools on.
		info.DefersTools = false
		e.Header.Set("anthropic-version", "2023-06-01")
		if !c.BearerOnly && c.Key != "" {
			e.Header.Set("x-api-key", c.Key)
		}
	}
	maps.Copy(e.Header, c.Header)
	if err := e.Open(OfficialURL); err != nil {
		return nil, err
	}
	options := []option.RequestOption{
		option.WithoutEnvironmentDefaults(), option.WithoutOpenTelemetry(), option.WithMaxRetries(0),
		option.WithHTTPClient(e.Client()), option.WithBaseURL(base), option.WithAPIKey(c.Key),
	}
	for name, values := range e.Header {
		options = append(options, option.WithHeader(name, strings.Join(values, ", ")))
	}
	e.Header.Set("anthropic-version", "2023-06-01") // for Get, which does without the SDK
	return &model{info, sdk.NewClient(options...), e}, nil
}

func (m *model) Get(ctx context.Context, path string) ([]byte, error) {
	return m.endpoint.Get(ctx, path)
}

func (m *model) Info() llm.Info { return m.info }

func (m *model) Stream(ctx context.Context, req llm.Request) (*llm.Message, error) {
	ctx, watchdog := wire.Watch(ctx, req.IdleTimeout)
	defer watchdog.Stop()

	body := encodeRequest(m.info, req)
	attach := option.WithMiddleware(func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		body.Attach(r)
		res, err := next(r)
		if err == nil {
			res.Body = watchdog.Reader(res.Body)
		}
		return res, err
	})
	var res *http.Response
	err := m.client.Post(ctx, "v1/messages", nil, &res, attach)
	if refusal, ok := errors.AsType[*sdk.Error](err); ok {
		return nil, m.endpoint.Refused(refusal.Response, []byte(refusal.RawJSON()), req)
	}
	if err != nil {
		return nil, m.endpoint.Broken(ctx, err)
	}
	defer res.Body.Close()
	if err := m.endpoint.CheckStream(res, req); err != nil {
		return nil, err
	}

	reply := replyBuilder{message: &llm.Message{Role: llm.Assistant, Model: m.info.ID}, onDelta: req.OnDelta}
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
