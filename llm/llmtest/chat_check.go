package llmtest

import (
	"errors"
	"fmt"
	"strings"
)

// parseChat holds a request to the rules of Chat Completions, and of the
// strictest chat templates: one system message, first, and roles that alternate.
func parseChat(r *Request) ([]promptBlock, error) {
	var body struct{ Tools, Messages []object }
	c, err := newOpenAIChecker(r, &body)
	if err != nil {
		return nil, err
	}
	if len(body.Messages) == 0 {
		return nil, errors.New("messages must not be empty")
	}
	for i, tool := range body.Tools {
		function, _ := tool["function"].(object)
		if err := c.tool(tool["type"], function); err != nil {
			return nil, fmt.Errorf("tools.%d: %w", i, err)
		}
	}
	var before any
	for i, m := range body.Messages {
		if err := c.chatMessage(m, before); err != nil {
			return nil, fmt.Errorf("messages.%d: %w", i, err)
		}
		c.add(m)
		before = textOf(m["role"])
	}
	return c.end()
}

func (c *openAIChecker) chatMessage(m object, roleBefore any) error {
	_, isText := m["content"].(string)
	switch role := textOf(m["role"]); {
	case role == "system" && roleBefore == nil:
		c.request.System = textOf(m["content"])
		return nil
	case role == "user" && roleBefore != role:
		return c.said(m["content"])
	case role == "assistant" && roleBefore != role:
		return c.chatReply(m)
	case role == "tool" && isText:
		return c.result(m["tool_call_id"], m["content"])
	case role == "tool":
		return errors.New("a tool's message must be text")
	default:
		return fmt.Errorf("the role %q cannot follow %v", role, roleBefore)
	}
}

func (c *openAIChecker) chatReply(m object) error {
	calls, model := blocksOf(m["tool_calls"]), c.request.Model
	switch {
	case len(c.open) > 0:
		return errNoResult
	case len(calls) == 0 && (m["tool_calls"] != nil || strings.TrimSpace(textOf(m["content"])) == ""):
		return errors.New("a reply needs content or calls, and tool_calls must not be empty")
	case len(calls) > 0 && textOf(m["reasoning_content"]) == "" && needsReasoning(model):
		return errors.New("reasoning_content is missing from a message with calls")
	}
	for _, detail := range blocksOf(m["reasoning_details"]) {
		if detail["signature"] != sign(textOf(detail["text"])) {
			return errors.New("invalid `signature` in `thinking` block")
		}
	}
	c.replied()
	for i, call := range calls {
		function, _ := call["function"].(object)
		if err := c.call(call["id"], function); err != nil {
			return err
		}
		extra, _ := call["extra_content"].(object)
		google, _ := extra["google"].(object)
		signature := google["thought_signature"]
		if i == 0 && isGemini(model) && signature != sign(textOf(function["name"])) && signature != "skip_thought_signature_validator" {
			return errors.New("a function call is missing its thought_signature")
		}
	}
	return nil
}

func isGemini(model string) bool { return strings.HasPrefix(model, "gemini") }

func needsReasoning(model string) bool {
	return strings.HasPrefix(model, "deepseek") || strings.HasPrefix(model, "kimi")
}
