package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// refusedError is said as it is, without the words that the SDK puts around it.
type refusedError struct{ error }

// connectHTTP also tries the older SSE transport, where the entry names none.
func (s *server) connectHTTP(wire context.Context, client *sdk.Client) (session *sdk.ClientSession, err error) {
	origin, err := url.Parse(s.entry.URL)
	if err != nil {
		return nil, err
	}
	c := &courier{wire: wire, origin: origin, header: http.Header{}, next: s.set.newTransport(), login: s.login()}
	context.AfterFunc(wire, c.next.CloseIdleConnections)
	for name, value := range s.entry.Headers {
		c.header.Set(name, value)
	}
	web := &http.Client{Transport: c}
	if s.entry.transport() == HTTP {
		session, err = client.Connect(wire, &sdk.StreamableClientTransport{Endpoint: s.entry.URL, HTTPClient: web, MaxEventSize: maxMessage}, nil)
		if err != nil && c.turnedAway.Load() { // the SDK reports only on the last opening that it tried
			return nil, errLogin
		}
		if err == nil || s.entry.Type != "" {
			return session, err
		}
	}
	session, older := client.Connect(wire, &sdk.SSEClientTransport{Endpoint: s.entry.URL, HTTPClient: web, MaxEventSize: maxMessage},
		&sdk.ClientSessionOptions{ProtocolVersion: lastHandshake})
	if older != nil && err != nil && !errors.Is(older, errLogin) {
		return nil, err
	}
	return session, older
}

// newTransport drops an idle connection before the 5 seconds after which Node
// and uvicorn do. A POST that crossed their close would fail, and cannot be repeated.
func (set *Servers) newTransport() *http.Transport {
	proxy := set.cfg.Proxy()
	return &http.Transport{IdleConnTimeout: 3 * time.Second, Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }}
}

// courier takes requests to one server, with its headers or its login. Neither
// a redirect nor an SSE endpoint can lead it anywhere else.
type courier struct {
	wire   context.Context
	origin *url.URL
	header http.Header
	login  login
	next   *http.Transport
	// turnedAway says that some request has lacked a login.
	turnedAway atomic.Bool
}

// RoundTrip implements [http.RoundTripper].
func (c *courier) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != c.origin.Scheme || !strings.EqualFold(req.URL.Host, c.origin.Host) {
		return nil, refusedError{fmt.Errorf("it points on to %s://%s: if that is right, put that address in its entry", req.URL.Scheme, req.URL.Host)}
	}
	if c.header.Get("Authorization") != "" || req.Header.Get("Authorization") != "" {
		return c.send(req, "")
	}
	refused := ""
	for {
		token, err := c.login.token(req.Context(), refused)
		if err != nil {
			return nil, err
		}
		resp, err := c.send(req, token)
		if err != nil || !wantsLogin(resp) {
			return resp, err
		}
		if resp.Body.Close(); token == "" || refused != "" || resp.StatusCode != http.StatusUnauthorized {
			c.turnedAway.Store(true)
			return nil, errors.Join(errLogin, c.login.noteChallenge(resp.Header.Values("WWW-Authenticate")))
		}
		refused = token
	}
}

func wantsLogin(resp *http.Response) bool {
	return resp.StatusCode == http.StatusUnauthorized ||
		resp.StatusCode == http.StatusForbidden && strings.Contains(strings.Join(resp.Header.Values("WWW-Authenticate"), ","), "insufficient_scope")
}

func (c *courier) send(original *http.Request, token string) (resp *http.Response, err error) {
	ctx, cancel := context.WithCancel(original.Context())
	unhook := context.AfterFunc(c.wire, cancel)
	release := func() { unhook(); cancel() }
	req := original.Clone(ctx)
	for name, values := range c.header {
		req.Header[name] = values
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	if req.GetBody != nil {
		req.Body, _ = req.GetBody() // of bytes in memory
	}
	if resp, err = c.next.RoundTrip(req); err != nil {
		release()
		return nil, refusedError{fmt.Errorf("the request to %s failed: %w", c.origin.Host, err)}
	}
	b := newBody(resp, release)
	if resp.Body = b; req.Method == http.MethodPost && req.Header.Get("Mcp-Session-Id") != "" && b.saysSessionLost(resp.StatusCode) {
		b.Close()
		return nil, errUndelivered
	}
	return resp, nil
}

// body hands on a response piece by piece, each through [keepExact]: the lines
// of an event stream, or all of any other.
type body struct {
	source  io.Closer
	release func()
	limit   *io.LimitedReader // on one piece
	pieces  *bufio.Reader
	ending  byte // of a piece; no JSON holds a zero
	piece   []byte
	err     error
}

func newBody(resp *http.Response, release func()) *body {
	b := &body{source: resp.Body, release: release, limit: &io.LimitedReader{R: resp.Body}}
	b.pieces = bufio.NewReader(b.limit)
	if resp.Request.Method == http.MethodGet || strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream") {
		b.ending = '\n'
	}
	return b
}

// fill reads the next piece, if the last is used up.
func (b *body) fill() {
	if len(b.piece) > 0 || b.err != nil {
		return
	}
	b.limit.N = maxMessage + 1
	if b.piece, b.err = b.pieces.ReadBytes(b.ending); b.err != nil && b.limit.N == 0 {
		b.err = errTooLarge
	} else {
		b.piece = keepExact(b.piece)
	}
}

func (b *body) Read(p []byte) (int, error) {
	if b.fill(); len(b.piece) == 0 {
		return 0, b.err
	}
	n := copy(p, b.piece)
	b.piece = b.piece[n:]
	return n, nil
}

func (b *body) Close() error {
	defer b.release()
	return b.source.Close()
}

// saysSessionLost knows the status that the protocol gives for it, and the
// one that servers copy from the SDKs' examples.
func (b *body) saysSessionLost(status int) bool {
	if status != http.StatusBadRequest {
		return status == http.StatusNotFound
	}
	b.fill()
	return bytes.Contains(bytes.ToLower(b.piece[:min(len(b.piece), 1000)]), []byte("session"))
}
