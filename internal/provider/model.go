package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"rein/llm"
	"rein/llm/anthropic"
	"rein/llm/openai"
)

// Model is a model at one of the user's providers. Its Info takes in what the
// server tells about it, and its errors say what is wrong with a key.
type Model struct {
	// Name is provider/id.
	Name string
	// Found tells the user why this provider is in use, if rein has chosen it.
	Found string

	provider *Provider
	access   access
	known    description
	wire     llm.Served

	mu        sync.Mutex
	told      llm.Info // by the server
	inquiries int
	cutTo     int  // the window, where the server was seen to truncate
	warned    bool // of a small window
}

func (s *Set) open(ctx context.Context, p *Provider, a access, name string) (m *Model, err error) {
	if a, err = s.unlock(ctx, p, a); err != nil {
		return nil, err
	}
	id, err := s.resolve(ctx, p, a, name)
	if err != nil {
		return nil, err
	}
	m = &Model{Name: p.Name + "/" + id, provider: p, access: a}
	if m.known, err = s.describe(p, a, id); err != nil {
		return nil, err
	}
	if m.wire, err = s.connect(p, a, m.known); err != nil {
		return nil, err
	}
	return m, nil
}

// unlock returns a with its key at hand, provided that the key may be sent.
func (s *Set) unlock(ctx context.Context, p *Provider, a access) (_ access, err error) {
	if a.inKeyring {
		if a.key, err = s.keyring(p.Name, a.url).get(ctx); err != nil {
			return a, fmt.Errorf("the system keyring does not give up the key for %s: %w. Unlock it, or run rein login %[1]s again", p.Name, err)
		}
		a.inKeyring = false
	}
	if a.key == "" && needsKey(p, a) {
		return a, MissingKey{p, s.claimed[p.KeyEnv] && s.cfg.Getenv(p.KeyEnv) != ""}
	}
	return a, vetKey(p, a)
}

func (s *Set) connect(p *Provider, a access, d description) (llm.Served, error) {
	if p.Wire == "messages" {
		return anthropic.New(d.Info, anthropic.Config{
			BaseURL: a.url, Key: a.key, BearerOnly: a.bearerOnly, Header: a.header, KeyName: a.keyName, URLName: a.urlName,
			Body: d.body, NeedsThinking: d.quirks.NeedsReasoning, Proxy: s.cfg.Proxy(),
		})
	}
	c := openai.Config{
		BaseURL: a.url, Key: a.key, Header: a.header, KeyName: a.keyName, URLName: a.urlName,
		Body: d.body, Quirks: d.quirks, Proxy: s.cfg.Proxy(),
	}
	if p.Wire == "responses" {
		return openai.Responses(d.Info, c)
	}
	return openai.Chat(d.Info, c)
}

// Info implements [llm.Model]. What the server does outweighs the settings,
// which outweigh what it says, which outweighs the tables.
func (m *Model) Info() llm.Info {
	m.mu.Lock()
	defer m.mu.Unlock()
	info := m.wire.Info()
	if !m.known.fixed {
		info.Window = cmp.Or(m.told.Window, info.Window)
	}
	info.Window, info.Price = cmp.Or(m.cutTo, info.Window), cmp.Or(info.Price, m.told.Price)
	return info
}

// Stream implements [llm.Model].
func (m *Model) Stream(ctx context.Context, req llm.Request) (*llm.Message, error) {
	reply, err := m.wire.Stream(ctx, req)
	return reply, diagnose(m.provider, m.access, err)
}

// Source says where the model is served, and with what key, without showing the key.
func (m *Model) Source() (host, key string) {
	if m.access.key != "" {
		key = m.access.keyName
	}
	return m.access.host(), key
}

// Test makes the smallest request that shows whether the model can be used.
func (m *Model) Test(ctx context.Context) error {
	_, err := m.Stream(ctx, llm.Request{
		Messages: []*llm.Message{llm.UserMessage(llm.Text("Reply with the word: ready"))}, MaxTokens: 16, IdleTimeout: 2 * time.Minute,
	})
	if err == nil && !m.known.settled {
		m.askWindow(ctx)
	}
	return err
}

// thousands writes 4096 as 4,096.
func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func sentences(parts ...string) string { return strings.TrimSpace(strings.Join(parts, " ")) }
