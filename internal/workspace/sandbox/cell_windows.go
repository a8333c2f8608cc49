package sandbox

import (
	"context"

	"rein/internal/workspace"
)

// cell confines nothing on Windows.
type cell struct {
	host workspace.Host
	why  error
}

func newCell(s *Sandbox) (*cell, error) { return newOpenCell(s, s.noBackend) }

func newOpenCell(_ *Sandbox, why error) (*cell, error) { return &cell{why: why}, nil }

func (c *cell) start(ctx context.Context, l workspace.Launch) (workspace.Process, error) {
	return c.host.Start(ctx, l)
}

func (c *cell) confines() bool              { return false }
func (c *cell) shortfall() error            { return c.why }
func (c *cell) canSubtract() bool           { return false }
func (c *cell) gone() bool                  { return false }
func (c *cell) settle()                     {}
func (c *cell) excuse() func(bool)          { return func(bool) {} }
func (c *cell) explain(string, bool) string { return "" }
func (c *cell) ownsInTmp(string) bool       { return false }
func (c *cell) close()                      { c.host.Close() }
