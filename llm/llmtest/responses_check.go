package llmtest

import (
	"errors"
	"fmt"
)

// parseResponses holds a request to the rules of the Responses API, as they are
// when nothing is stored.
func parseResponses(r *Request) ([]promptBlock, error) {
	var body struct {
		Instructions string
		Store        *bool
		MaxOutput    *int `json:"max_output_tokens"`
		Tools, Input []object
	}
	c, err := newOpenAIChecker(r, &body)
	switch {
	case err != nil:
		return nil, err
	case body.Store == nil || *body.Store:
		return nil, errors.New("store must be false")
	case len(body.Input) == 0 || body.MaxOutput != nil && *body.MaxOutput < 16:
		return nil, errors.New("input must not be empty, nor max_output_tokens below 16")
	}
	for i, tool := range body.Tools {
		if tool["type"] == "web_search" {
			r.Tools = append(r.Tools, "web_search")
		} else if err := c.tool(tool["type"], tool); err != nil {
			return nil, fmt.Errorf("tools.%d: %w", i, err)
		}
	}
	r.System = body.Instructions
	c.add(r.System)
	for i, item := range body.Input {
		var next object
		if i+1 < len(body.Input) {
			next = body.Input[i+1]
		}
		if err := c.item(item, next); err != nil {
			return nil, fmt.Errorf("input.%d: %w", i, err)
		}
		c.add(item)
	}
	return c.end()
}

func (c *openAIChecker) item(item, next object) error {
	switch kind := item["type"]; {
	case kind == "reasoning":
		if item["summary"] == nil || item["encrypted_content"] != sign(c.request.Model+textOf(item["id"])) {
			return errors.New("the encrypted content of a reasoning item could not be verified")
		}
		if next["type"] != "reasoning" && next["id"] == nil {
			return errors.New("a reasoning item came without the item that followed it")
		}
	case kind == "function_call":
		if c.replied(); len(textOf(item["call_id"])) > 64 {
			return errors.New("call_id is longer than 64 characters")
		}
		return c.call(item["call_id"], item)
	case kind == "function_call_output":
		return c.result(item["call_id"], item["output"])
	case item["role"] == "user":
		return errors.Join(partsAreNot("output_text", item), c.said(item["content"]))
	case item["role"] == "assistant":
		c.replied()
		return partsAreNot("input_text", item)
	}
	return nil
}

func partsAreNot(kind string, message object) error {
	for _, part := range blocksOf(message["content"]) {
		if part["type"] == kind {
			return fmt.Errorf("a message with the role %v cannot hold %s", message["role"], kind)
		}
	}
	return nil
}
