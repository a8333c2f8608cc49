package wire

import (
	"fmt"
	"slices"
	"strings"

	"rein/llm"
)

// Settle makes good, in the reply to req, what a server may leave out or get
// wrong on any wire: each call gets an id of its own, and tokens that were not
// counted are estimated, so that a budget holds all the same.
func Settle(reply *llm.Message, req llm.Request) *llm.Message {
	for i, b := range reply.Content {
		if b.Type == llm.CallBlock {
			reply.Content[i].ID = unusedID(b, req.Messages, reply.Content[:i])
		}
	}
	if len(reply.Content) == 0 && reply.Stop == "" {
		return reply // it failed before anything was billed
	}
	if reply.Usage.Prompt() == 0 {
		reply.Usage.Input = req.Estimate()
	}
	if reply.Usage.Output == 0 {
		reply.Usage.Output = llm.Estimate(reply.Content)
	}
	return reply
}

// unusedID returns the call's id or, if an earlier call has that, another.
func unusedID(call llm.Block, history []*llm.Message, earlier []llm.Block) string {
	id := call.ID
	uses := func(blocks []llm.Block) bool {
		return slices.ContainsFunc(blocks, func(b llm.Block) bool { return b.ID == id })
	}
	for n := len(history); uses(earlier) || slices.ContainsFunc(history, func(m *llm.Message) bool { return uses(m.Content) }); n++ {
		if id = newCallID(); strings.HasPrefix(call.ID, "functions.") { // Kimi goes astray on ids of another form
			id = fmt.Sprintf("functions.%s:%d", call.Name, n)
		}
	}
	return id
}
