package mcp

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/internal/config"
)

// callerOf returns a function that calls the tools of the server that handler serves.
func callerOf(t *testing.T, handler http.HandlerFunc) func(tool string) error {
	web := httptest.NewServer(handler)
	set := &Servers{cfg: &config.Config{StateDir: t.TempDir()}, denied: func(string) bool { return false },
		startTimeout: time.Minute, callTimeout: time.Minute, noticed: map[string]bool{}}
	set.life, set.end = context.WithCancelCause(context.Background())
	t.Cleanup(func() { set.Close(); web.CloseClientConnections(); web.Close() })
	s := &server{set: set, key: "s", entry: Entry{Type: HTTP, URL: web.URL}}
	return func(tool string) error {
		_, err := request(t.Context(), s, new(use), func(ctx context.Context, session *sdk.ClientSession) (*sdk.CallToolResult, error) {
			return session.CallTool(ctx, &sdk.CallToolParams{Name: tool})
		})
		return err
	}
}

func TestCallUnderWayIsNotRepeatedWhenAnotherFindsTheSessionLost(t *testing.T) {
	var paid atomic.Int32
	var forget, drop atomic.Bool
	arrived, over := make(chan struct{}), make(chan struct{})
	defer close(over)
	shop := sdk.NewServer(&sdk.Implementation{Name: "shop"}, nil)
	shop.AddTool(&sdk.Tool{Name: "pay", InputSchema: map[string]any{"type": "object"}}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if paid.Add(1) == 1 {
			close(arrived)
			<-over
		}
		return new(sdk.CallToolResult), nil
	})
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return shop }, nil)
	call := callerOf(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost && forget.Swap(false):
			http.NotFound(w, r)
		case r.Method == http.MethodPost && drop.Load():
			panic(http.ErrAbortHandler)
		default:
			handler.ServeHTTP(w, r)
		}
	})
	warns := func(err error) bool { return err != nil && strings.Contains(err.Error(), "may have had its effect") }

	first := make(chan error)
	go func() { first <- call("pay") }()
	<-arrived
	forget.Store(true)
	if err := call("unknown"); err == nil || warns(err) {
		t.Errorf("a call that the server refused gives %v", err)
	}
	if err := <-first; paid.Load() != 1 || !warns(err) {
		t.Errorf("paid %d times: %v", paid.Load(), err)
	}
	drop.Store(true)
	if err := call("pay"); !warns(err) {
		t.Errorf("a call whose connection broke gives %v", err)
	}
}
