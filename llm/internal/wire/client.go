// Package wire is what the providers' adapters share: the HTTP client, request
// bodies made of kept pieces, and the sorting of failures.
package wire

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"rein/llm"
)

// clients holds one HTTP client for each server and proxy, so that models share connections.
var clients sync.Map

// client returns the endpoint's HTTP client. It follows no redirects, which
// would carry the key to a host that the user never named.
func (e Endpoint) client() *http.Client {
	key := fmt.Sprint(e.url.Host, " ", e.proxy)
	client, ok := clients.Load(key)
	if !ok {
		client, _ = clients.LoadOrStore(key, e.newClient())
	}
	return client.(*http.Client)
}

func (e Endpoint) newClient() *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: redialer{&http.Transport{
			Proxy:                  http.ProxyURL(e.proxy),
			TLSClientConfig:        e.tlsConfig(),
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
