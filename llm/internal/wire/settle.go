package wire

import (
	"fmt"
	"strings"

	"rein/llm"
)

// Settle makes good, in the reply to req, what a server may leave out or get
// wrong on any wire: each call gets an id of its own, and tokens that were not
// counted are estimated, so that a budget holds all the same.
func Settle(reply *llm.Message, req llm.Request) *llm.Message {
	renameRepeats(reply.Content, req.Messages)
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

// renameRepeats gives a new id to each call that has an earlier call's.
func renameRepeats(content []llm.Block, history []*llm.Message) {
	used, n := callIDs(history), len(history)
	for i := range content {
		call := &content[i]
		if call.Type != llm.CallBlock {
			continue
		}
		for kimi := strings.HasPrefix(call.ID, "functions."); used[call.ID]; n++ {
			if call.ID = newCallID(); kimi { // which goes astray on ids of another form
				call.ID = fmt.Sprintf("functions.%s:%d", call.Name, n)
			}
		}
		used[call.ID] = true
	}
}

func callIDs(history []*llm.Message) map[string]bool {
	used := map[string]bool{}
	for _, m := range history {
		for i := range m.Content {
			if b := &m.Content[i]; b.Type == llm.CallBlock {
				used[b.ID] = true
			}
		}
	}
	return used
}
