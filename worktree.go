package rein

import (
	"context"
	"errors"

	"rein/agent"
	"rein/internal/config"
)

type worktreeParts struct{}

// configure reads the configuration of the checkout that the main agent works in.
func (p *parts) configure() (*config.Config, error) { return p.options.config() }

func (s *seat) worktrees() agent.Mechanism { return agent.Mechanism{Name: "worktrees"} }

// siteAt returns the worktree at dir, with the main checkout's rules and a
// sandbox that is confined to it. The caller closes its workspace.
func (p *parts) siteAt(string) (*site, error) { return nil, errors.ErrUnsupported }

// isolate is the main agent's [crew.Isolate].
func (s *seat) isolate(context.Context, string) (string, func() (string, error), error) {
	return "", nil, errors.ErrUnsupported
}
