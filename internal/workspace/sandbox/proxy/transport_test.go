package proxy

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestTransportChecksWhereANameLeads(t *testing.T) {
	reached := false
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached = true }))
	defer server.Close()
	for _, allowed := range [][]string{{"site.test"}, {"site.test", "localhost"}} {
		transport := Transport(Options{
			Getenv: func(string) string { return "" },
			Lookup: func(context.Context, string, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
			},
			MayConnect: func(_ context.Context, host string, _ int) error {
				if !slices.Contains(allowed, host) {
					return errors.New("not approved")
				}
				return nil
			},
		})
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.Replace(server.URL, "127.0.0.1", "site.test", 1), nil)
		res, err := transport.RoundTrip(req)
		if err == nil {
			res.Body.Close()
		}
		if want := len(allowed) == 2; reached != want || (err == nil) != want {
			t.Errorf("with %v: reached is %v, %v", allowed, reached, err)
		}
	}
}
