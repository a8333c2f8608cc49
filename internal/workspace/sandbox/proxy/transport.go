package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
)

// Transport holds rein's own requests to the checks that the proxy makes of
// commands'. Blocked, Mirrors and Password do not apply. It keeps no connection,
// so each request is checked where it goes.
func Transport(o Options) http.RoundTripper {
	if o.Mirrors = func() string { return "" }; o.Lookup == nil {
		o.Lookup = net.DefaultResolver.LookupNetIP
	}
	t := routed()
	t.DisableKeepAlives, t.ForceAttemptHTTP2 = true, true
	return checked{&proxy{Options: o}, t}
}

type routeKey struct{}

// routed sends each request by the route in its context.
func routed() *http.Transport {
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return r.Context().Value(routeKey{}).(route).via, nil },
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return ctx.Value(routeKey{}).(route).firstHop(ctx)
		},
	}
}

type checked struct {
	*proxy
	next http.RoundTripper
}

func (c checked) RoundTrip(r *http.Request) (*http.Response, error) {
	to, err := parseTarget(r.URL.Scheme, r.URL)
	if err != nil {
		return nil, errNotWeb
	}
	way, err := c.route(r.Context(), to)
	if err != nil {
		return nil, err
	}
	return c.next.RoundTrip(r.WithContext(context.WithValue(r.Context(), routeKey{}, way)))
}

var errNotWeb = errors.New("that is not an http or https address with a host in ASCII")
