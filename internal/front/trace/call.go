package trace

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"rein/agent"
	"rein/internal/telemetry/ledger"
	"rein/llm"
	"rein/session"
)

// call returns the item of a call, which counts as failed until it has a result.
func (b *builder) call(block llm.Block, at time.Time) *item {
	it := b.item(callItem, block.Name, at)
	it.callID, it.Failed, it.Text = block.ID, true, "(no result is in the log)"
	input := gjson.ParseBytes(block.Input)
	input.ForEach(func(name, value gjson.Result) bool {
		it.Input = append(it.Input, field{name.String(), strings.TrimPrefix(outline(value, ""), "\n")})
		return true
	})
	if block.Malformed != "" {
		it.Input = append(it.Input, field{"not JSON", block.Malformed})
	}
	it.Subject = subject(it.Input, b.Dir)
	return it
}

// outline writes a value for people to read, with its strings free of escapes.
func outline(value gjson.Result, indent string) string {
	if value.Type == gjson.String {
		return value.Str
	}
	const deepest = 64 // spaces
	if value.Type != gjson.JSON || len(indent) > deepest {
		return value.Raw
	}
	var text strings.Builder
	value.ForEach(func(name, member gjson.Result) bool {
		inner := outline(member, indent+"  ")
		if value.IsArray() {
			text.WriteString("\n" + indent + "- " + strings.TrimPrefix(inner, "\n"+indent+"  "))
		} else {
			text.WriteString("\n" + indent + name.Str + ": " + inner)
		}
		return true
	})
	return cmp.Or(text.String(), value.Raw)
}

// subject picks the part of an input that says most about the call.
func subject(input []field, dir string) string {
	for _, name := range []string{"command", "file_path", "pattern", "url", "query", "description"} {
		if i := slices.IndexFunc(input, func(f field) bool { return f.Name == name }); i >= 0 {
			if inside, ok := strings.CutPrefix(input[i].Value, dir+string(filepath.Separator)); ok && name == "file_path" {
				return inside
			}
			return input[i].Value
		}
	}
	var all []string
	for _, f := range input {
		all = append(all, f.Name+": "+f.Value)
	}
	return strings.Join(all, "\n")
}

// open returns the call of the newest reply that has this id, or nil.
func (b *builder) open(id string) *item {
	if i := slices.IndexFunc(b.calls, func(call *item) bool { return call.callID == id }); i >= 0 {
		return b.calls[i]
	}
	return nil
}

func (b *builder) result(r *session.Record) {
	for _, block := range r.Message.Content {
		if call := b.open(block.ID); call != nil {
			call.Text, call.Failed, call.Diff = textOf(block.Content), block.IsError, gjson.GetBytes(r.Data, "diff").Str
			if call.Diff != "" && gjson.GetBytes(r.Data, "diff_cut").Bool() {
				call.Diff += "\n[the log has only this much of the diff]"
			}
		}
	}
}

func (b *builder) timed(c ledger.Call) {
	call := b.open(c.ID)
	if call == nil {
		call = b.call(llm.Block{ID: c.ID, Name: c.Tool, Input: c.Input}, c.Began)
		call.Text, call.Failed = "(rein made this call itself)", c.Failed
		b.flush()
		b.agent.Items = append(b.agent.Items, call)
	}
	call.Name, call.At, call.Millis = c.Tool, b.at(c.Began), c.Millis
	var asked []*item
	for _, q := range c.Questions {
		it := b.item(approvalItem, "asked", q.Began)
		it.Millis, it.Subject = q.Millis, q.Title+" → "+cmp.Or(q.Answer, "no answer")
		asked = append(asked, it)
	}
	call.Items = append(asked, call.Items...) // a refusal is logged first, and comes last
}

func (b *builder) denied(r *session.Record, d agent.Denial) {
	it, call := b.item(approvalItem, "refused", r.Time), b.open(d.CallID)
	it.Failed, it.Subject = true, d.Tool+outline(gjson.ParseBytes(d.Input), "")
	if call == nil {
		b.flush()
		b.agent.Items = append(b.agent.Items, it)
		return
	}
	// Otherwise the call ran, and what was refused is a connection that it made.
	if why, ok := strings.CutPrefix(call.Text, "Not run: "); ok {
		it.Subject = why
	}
	call.Items = append(call.Items, it)
}

// textOf returns the text of blocks, with a line in the place of anything else.
func textOf(blocks []llm.Block) string {
	var parts []string
	for _, b := range blocks {
		switch b.Type {
		case llm.TextBlock:
			parts = append(parts, b.Text)
		case llm.MediaBlock:
			parts = append(parts, fmt.Sprintf("[%s, %d bytes]", b.MediaType, len(b.Data)))
		case llm.ToolRefBlock:
			parts = append(parts, "[loaded "+b.Name+"]")
		}
	}
	return strings.Join(parts, "\n")
}
