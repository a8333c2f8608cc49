package provider

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"

	"github.com/tidwall/gjson"

	"rein/llm"
)

// smallWindow is the size below which work on code is cramped.
const smallWindow = 16_000

// inquire asks the server for the model's window, unless that is known: before
// the first request, and again after the first reply, since a local server may
// load the model only then. With wait, it returns once it has the answer.
func (m *Model) inquire(ctx context.Context, replied, wait bool) {
	m.mu.Lock()
	due := !m.known.settled && (m.inquiries == 0 || m.inquiries == 1 && replied && (m.provider.Local || m.access.onThisMachine()))
	if due {
		m.inquiries++
	}
	m.mu.Unlock()
	switch {
	case due && wait:
		m.askWindow(ctx)
	case due:
		go m.askWindow(context.WithoutCancel(ctx))
	}
}

// askWindow takes note of what the server tells. One that tells nothing is no fault.
func (m *Model) askWindow(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience(m.access))
	defer cancel()
	for _, path := range append([]string{listPath(m.provider)}, m.provider.WindowAt...) {
		page, _ := m.wire.Get(ctx, path)
		if told := toldOf(page, m.known.ID); told.Window > 0 {
			m.mu.Lock()
			m.told = told
			m.mu.Unlock()
			return
		}
	}
}

// toldOf returns what a page says of one model.
func toldOf(page []byte, id string) llm.Info {
	for _, info := range readList(page) {
		if info.ID == id || info.ID == id+":latest" {
			return info
		}
	}
	// llama.cpp serves its one model by any name.
	return llm.Info{Window: int(gjson.GetBytes(page, "default_generation_settings.n_ctx").Int())}
}

// WindowWarning returns what the user should know of a small window, or "".
func (m *Model) WindowWarning() string {
	window := m.Info().Window
	if window == 0 || window >= smallWindow || m.known.fixed {
		return ""
	}
	return sentences(fmt.Sprintf("%s has a window of only %s tokens.", m.Name, thousands(window)), m.provider.WindowFix)
}

// review returns what the user should know after a reply, each thing once, or "".
func (m *Model) review(req llm.Request, reply *llm.Message) string {
	read, warning := reply.Usage.Prompt(), m.WindowWarning()
	m.mu.Lock()
	defer m.mu.Unlock()
	if window := truncatedTo(req, read, m.told.Window); window > 0 && window != m.cutTo {
		m.cutTo, m.warned = window, true
		return sentences(fmt.Sprintf("%s read only %s of about %s tokens, and dropped the rest without an error, so this reply may have missed them. Its real window is %s tokens.",
			m.Name, thousands(read), thousands(req.Estimate()), thousands(window)), cmp.Or(m.provider.WindowFix, "Give the server a larger one."))
	}
	if warning == "" || m.warned {
		return ""
	}
	m.warned = true
	return warning
}

// truncatedTo returns the window of a server that has silently cut req down to
// read tokens, or zero if it has not. A low count alone is no proof, since
// some gateways count oddly: it must also fit a window that the server has
// told, or be a power of two, as windows are.
func truncatedTo(req llm.Request, read, told int) (window int) {
	const smallest = 2048
	round := 1 << (bits.Len(uint(read+read/100)) - min(read, 1))
	switch {
	case told > 0 && read <= told && req.Estimate() > told:
		window = told
	case round >= smallest && read <= round+round/100:
		window = round
	default:
		return 0
	}
	if read >= leastTokens(req) {
		return 0
	}
	return window
}

// leastTokens is a count that real tokenizers stay above: one for six
// characters, not counting repeated ones, and one for three Chinese ones.
func leastTokens(req llm.Request) int {
	weight := 0
	count := func(text string) {
		var last rune
		for _, r := range text {
			if r != last {
				if weight++; r >= '\u2E80' {
					weight++
				}
			}
			last = r
		}
	}
	var countAll func([]llm.Block)
	countAll = func(blocks []llm.Block) {
		for _, b := range blocks {
			if b.Type != llm.ThinkingBlock { // which many templates leave out
				count(b.Text + string(b.Input))
				countAll(b.Content)
			}
		}
	}
	if req.Prompt != nil {
		count(req.Prompt.System())
		for _, t := range req.Prompt.Tools {
			count(t.Description)
		}
	}
	for _, m := range req.Messages {
		countAll(m.Content)
	}
	return weight / 6
}
