package rein

import (
	"context"
	"net/http"
	"path/filepath"

	"rein/agent"
	"rein/internal/tool/web"
	"rein/internal/workspace/sandbox/proxy"
)

func (s *seat) web() agent.Mechanism {
	return web.New(web.Options{
		Engine: s.engine, MayFetch: s.gate.MayFetch, SaveDir: filepath.Join(s.log.Folder(), "output"),
		Transport: func(may func(context.Context, string, int) error) http.RoundTripper {
			return proxy.Transport(proxy.Options{MayConnect: may, Getenv: s.cfg.Getenv})
		},
	})
}
