package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestSDKAsksAboutAConnectionApartFromItsCommand(tt *testing.T) {
	t := newTrial(tt)
	if why := sandboxMissing["namespaces"](); why != "" {
		t.Skip(why)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "database") }))
	defer server.Close()
	port := server.Listener.Addr().(*net.TCPAddr).Port
	h := t.sdkAsking([]string{"--permission-mode=sandbox"}, bash(sandboxGet(port)))
	q := h.asked()
	equal(t, q.Get("request.tool_name").Str+q.Get("request.input").Raw, fmt.Sprintf(`SandboxNetworkAccess{"host":"localhost","port":%d}`, port))
	h.allow(q, "updatedInput", q.Get("request.input").Value())
	h.result()
	t.has(h.hangUp().exits(0).last().Result(), "database")
}
