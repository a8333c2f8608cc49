// Package proxy is the HTTP proxy through which confined commands reach other
// hosts. It decides by host and port, and does not look into tunnels.
package proxy

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strconv"
	"sync"
	"time"
)

// Options configure a proxy.
type Options struct {
	// MayConnect decides, and says why not. This machine has the host "localhost".
	MayConnect func(ctx context.Context, host string, port int) error
	// Blocked is told of each refusal.
	Blocked func(address string, why error)
	// Getenv gives the user's own proxy settings.
	Getenv func(string) string
	// Mirrors returns the user's settings for package managers, in any format.
	// The URLs in them may lead to private addresses.
	Mirrors func() string
	// Password, if not "", is what clients must give, for the user rein.
	Password string
	// Lookup is nil for the system's resolver.
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

type proxy struct {
	Options
	plain *httputil.ReverseProxy
}

// Serve serves until ctx ends, which also ends all connections.
func Serve(ctx context.Context, listener net.Listener, o Options) {
	if o.Lookup == nil {
		o.Lookup = net.DefaultResolver.LookupNetIP
	}
	quiet := log.New(io.Discard, "", 0)
	transport := routed()
	transport.DisableCompression, transport.IdleConnTimeout = true, time.Minute
	defer transport.CloseIdleConnections()
	server := &http.Server{
		Handler: &proxy{o, &httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery }, Transport: transport, FlushInterval: -1, ErrorLog: quiet,
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, http.StatusBadGateway, err) },
		}},
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: quiet, ReadHeaderTimeout: time.Minute,
	}
	context.AfterFunc(ctx, func() { server.Close() })
	_ = server.Serve(listener) // it ends with ctx
}

func fail(w http.ResponseWriter, status int, err error) {
	http.Error(w, "rein's sandbox: "+err.Error(), status)
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.Password != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(basic("rein", p.Password))) != 1 {
		w.Header().Set("Proxy-Authenticate", `Basic realm="rein"`)
		fail(w, http.StatusProxyAuthRequired, errors.New("give the user and the password that are in HTTP_PROXY"))
		return
	}
	scheme := r.URL.Scheme
	if r.Method == http.MethodConnect {
		scheme = "https"
	}
	to, err := parseTarget(scheme, r.URL)
	if err != nil {
		fail(w, http.StatusBadRequest, err)
		return
	}
	way, err := p.route(r.Context(), to)
	if refused, ok := errors.AsType[refusal](err); ok {
		p.Blocked(to.String(), refused.error)
		fail(w, http.StatusForbidden, err)
		return
	}
	switch {
	case err != nil:
		fail(w, http.StatusBadGateway, err)
	case r.Method == http.MethodConnect:
		tunnel(w, r, way)
	default:
		p.plain.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), routeKey{}, way)))
	}
}

func tunnel(w http.ResponseWriter, r *http.Request, way route) {
	far, err := way.dial(r.Context())
	if err != nil {
		fail(w, http.StatusBadGateway, err)
		return
	}
	defer far.Close()
	near, early, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	defer context.AfterFunc(r.Context(), func() { near.Close(); far.Close() })()
	_, err = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	if _, copyErr := io.CopyN(far, early, int64(early.Reader.Buffered())); cmp.Or(err, copyErr) == nil {
		Splice(near, far)
	}
}

// Splice copies both ways until both have ended. Either end may finish sending
// and still receive.
func Splice(a, b net.Conn) {
	var both sync.WaitGroup
	for _, way := range [][2]net.Conn{{a, b}, {b, a}} {
		both.Go(func() {
			_, err := io.Copy(way[0], way[1])
			if half, ok := way[0].(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
				way[0].Close()
			}
		})
	}
	both.Wait()
}

func joinPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
