// Package wire is what the providers' adapters share: the HTTP client, request
// bodies made of kept pieces, and the sorting of failures.
package wire

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rein/llm"
)

// clients holds one HTTP client for each proxy, so that models share connections.
var clients sync.Map

// Client returns the endpoint's HTTP client. It follows no redirects, which
// would carry the key to a host that the user never named.
func (e Endpoint) Client() *http.Client {
	key := fmt.Sprint(e.proxy)
	client, ok := clients.Load(key)
	if !ok {
		client, _ = clients.LoadOrStore(key, newClient(e.proxy))
	}
	return client.(*http.Client)
}

func newClient(proxy *url.URL) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: redialer{&http.Transport{
			Proxy:                  http.ProxyURL(proxy),
			OnProxyConnectResponse: checkTunnel,
			DialContext:            (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
			TLSHandshakeTimeout:    15 * time.Second,
			ForceAttemptHTTP2:      true,
			// Without pings, each retry would queue up on the same dead connection.
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			IdleConnTimeout:     90 * time.Second,
			MaxIdleConnsPerHost: 32,
			WriteBufferSize:     64 << 10,
			ReadBufferSize:      32 << 10,
		}},
	}
}

// redialer sends a request again when a kept connection turns out to be closed.
// llama.cpp closes its own after each stream without saying so, and net/http
// resends no POST. That is no failure of the server's, to be shown and waited out.
type redialer struct{ *http.Transport }

func (t redialer) RoundTrip(req *http.Request) (*http.Response, error) {
	var reused atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(conn httptrace.GotConnInfo) { reused.Store(conn.Reused) }}
	res, err := t.Transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
	if err == nil || !reused.Load() || req.Context().Err() != nil || req.GetBody == nil {
		return res, err
	}
	t.CloseIdleConnections() // they are as likely to be closed
	again := req.Clone(req.Context())
	if again.Body, err = req.GetBody(); err != nil {
		return nil, err
	}
	return t.Transport.RoundTrip(again)
}

const proxyFix = "Check HTTPS_PROXY and HTTP_PROXY, with the user and password in them, or add the server to NO_PROXY."

// checkTunnel names a proxy that will not connect, which would else pass for a broken connection.
func checkTunnel(_ context.Context, proxy *url.URL, req *http.Request, res *http.Response) error {
	if res.StatusCode == http.StatusOK {
		return nil
	}
	return &llm.Error{
		Kind: llm.Unreachable, Status: res.StatusCode, Final: res.StatusCode < 500, Fix: proxyFix,
		Message: fmt.Sprintf("the proxy %s would not connect to %s", proxy.Host, req.Host),
	}
}

var loadRoots = sync.OnceFunc(func() { _, _ = x509.SystemCertPool() })

// Body is a request body in pieces, most of them kept from earlier requests.
// They are never joined.
type Body [][]byte

// Add appends pieces that the caller will not change.
func (b *Body) Add(pieces ...[]byte) { *b = append(*b, pieces...) }

// AddString appends a literal.
func (b *Body) AddString(s string) { b.Add([]byte(s)) }

// Attach makes b the body of req.
func (b Body) Attach(req *http.Request) {
	req.ContentLength = 0
	for _, piece := range b {
		req.ContentLength += int64(len(piece))
	}
	req.GetBody = func() (io.ReadCloser, error) {
		pieces := net.Buffers(slices.Clone(b))
		return io.NopCloser(&pieces), nil
	}
	req.Body, _ = req.GetBody()
	req.Header.Set("Content-Type", "application/json")
}

// Watchdog cancels a request whose server has gone quiet.
type Watchdog struct {
	timeout time.Duration
	timer   *time.Timer // nil without a timeout
	cancel  context.CancelCauseFunc
}

// Watch returns a context that ends, with a [llm.Stalled] error as its cause,
// once timeout passes with no bytes read through [Watchdog.Reader].
func Watch(ctx context.Context, timeout time.Duration) (context.Context, *Watchdog) {
	w := &Watchdog{timeout: timeout}
	ctx, w.cancel = context.WithCancelCause(ctx)
	if timeout > 0 {
		w.timer = time.AfterFunc(timeout, func() {
			w.cancel(&llm.Error{
				Kind: llm.Stalled, Message: fmt.Sprintf("the server sent nothing for %v", timeout),
				Fix: "If the server is only slow, raise idleTimeoutSeconds in the settings.",
			})
		})
	}
	return ctx, w
}

// Stop releases the watchdog and its context.
func (w *Watchdog) Stop() {
	if w.timer != nil {
		w.timer.Stop()
	}
	w.cancel(nil)
}

// maxReply bounds a response, so that a server gone wrong cannot fill the
// memory. The longest real reply takes a tenth of it.
const maxReply = 256 << 20

// Reader returns body with each read counted as a sign of life.
func (w *Watchdog) Reader(body io.ReadCloser) io.ReadCloser {
	return &watchedBody{ReadCloser: body, dog: w}
}

type watchedBody struct {
	io.ReadCloser
	dog  *Watchdog
	read int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.dog.timer != nil {
		b.dog.timer.Reset(b.dog.timeout)
	}
	if b.read += n; b.read > maxReply {
		return n, &llm.Error{Kind: llm.BadRequest, Message: fmt.Sprintf("the server's reply is larger than %d MiB", maxReply>>20)}
	}
	return n, err
}

// Finish reads the little that follows a reply's last event, so that the
// connection can serve the next request. It does not wait for a server that
// leaves the response open.
func (w *Watchdog) Finish(body io.Reader) {
	giveUp := time.AfterFunc(100*time.Millisecond, func() { w.cancel(nil) })
	defer giveUp.Stop()
	_, _ = io.Copy(io.Discard, body)
}
