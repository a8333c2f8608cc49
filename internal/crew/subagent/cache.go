package subagent

import (
	"context"
	"hash/maphash"
	"net/http/httptrace"
	"sync"
	"time"

	"rein/agent"
	"rein/llm"
)

const (
	// cacheLife is safely less than the time for which providers keep a prefix.
	cacheLife = 4 * time.Minute
	// longestLead is how long siblings wait for the first of them.
	longestLead = 5 * time.Second
)

// prefixCache has siblings pay once for the prompt that they share. A provider
// can serve a prefix from its cache only when it has begun to answer the request
// that wrote it, so the first sibling goes ahead and the others follow then.
type prefixCache struct {
	mu       sync.Mutex
	seed     maphash.Seed
	prefixes map[uint64]*prefix
}

type prefix struct {
	sent    time.Time
	written chan struct{}
}

func (c *prefixCache) mechanism() agent.Mechanism {
	first := true
	return agent.Mechanism{Name: "shared prefix", WrapModel: func(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
		if !first || step.Side {
			return next(ctx, step)
		}
		first = false
		p, leads := c.join(step)
		if leads {
			written := sync.OnceFunc(func() { close(p.written) })
			defer written()
			return next(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: written}), step)
		}
		select {
		case <-p.written:
		case <-time.After(time.Until(p.sent.Add(longestLead))):
		case <-ctx.Done():
		}
		return next(ctx, step)
	}}
}

// join returns the step's prefix, and whether this is the request that writes it.
func (c *prefixCache) join(step *agent.Step) (p *prefix, leads bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.prefixes == nil {
		c.seed, c.prefixes = maphash.MakeSeed(), map[uint64]*prefix{}
	}
	var h maphash.Hash
	h.SetSeed(c.seed)
	h.WriteString(step.Model.Info().ID)
	for _, section := range step.Request.Prompt.Sections {
		h.WriteString(section.Text)
	}
	if p = c.prefixes[h.Sum64()]; p != nil && time.Since(p.sent) < cacheLife {
		return p, false
	}
	p = &prefix{time.Now(), make(chan struct{})}
	c.prefixes[h.Sum64()] = p
	return p, true
}
