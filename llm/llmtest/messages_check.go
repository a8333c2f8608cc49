package llmtest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"rein/internal/jsonx"
	"rein/llm"
)

// checker holds a Messages request to the API's rules, block by block.
type checker struct {
	request *Request
	claude  bool
	blocks  []promptBlock
	known   map[string]bool // tools, deferred or not
	open    map[string]bool // calls that await their result
	used    map[string]bool // call ids
}

// parseMessages fills in r from its body, and returns its blocks or why the
// real API would refuse it.
func parseMessages(r *Request) ([]promptBlock, error) {
	var body struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		Stream    bool
		System    any
		Tools     []object
		Messages  []struct {
			Role    string
			Content any
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil || !utf8.Valid(r.Body) {
		return nil, errors.New("the body is not valid JSON")
	}
	if body.Model == "" || body.MaxTokens < 1 || !body.Stream || len(body.Messages) == 0 || r.Header.Get("anthropic-version") == "" {
		return nil, errors.New("model, max_tokens, stream, messages and the anthropic-version header are required")
	}
	r.Model, r.System = body.Model, textOf(body.System)
	c := checker{request: r, claude: llm.Lookup(body.Model).Family == llm.Claude, known: map[string]bool{}, open: map[string]bool{}, used: map[string]bool{}}
	for i, tool := range body.Tools {
		if err := c.tool(tool); err != nil {
			return nil, fmt.Errorf("tools.%d: %w", i, err)
		}
	}
	for _, b := range blocksOf(body.System) {
		c.add(b)
	}
	for i, m := range body.Messages {
		if err := c.message(m.Role, blocksOf(m.Content), i == 0); err != nil {
			return nil, fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	r.signature = c.signature()
	return c.blocks, c.end()
}

func (c *checker) end() error {
	marks := len(slices.DeleteFunc(slices.Clone(c.blocks), func(b promptBlock) bool { return !b.marked }))
	switch {
	case len(c.open) > 0:
		return errUnanswered
	case marks > 4:
		return errors.New("at most 4 blocks may have cache_control")
	default:
		return nil
	}
}

var errUnanswered = errors.New("each tool_use needs a tool_result at the start of the next message")

func (c *checker) add(b object) {
	marked := b["cache_control"] != nil
	delete(b, "cache_control")
	c.blocks = appendBlock(c.blocks, jsonx.Encode(b), marked)
}

// signature binds thinking to all that comes before it.
func (c *checker) signature() string {
	if len(c.blocks) == 0 {
		return "sig-"
	}
	return fmt.Sprintf("sig-%x", c.blocks[len(c.blocks)-1].prefix[:12])
}

func isName(s string) bool {
	return s != "" && len(s) <= 128 && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

func (c *checker) tool(tool object) error {
	name := textOf(tool["name"])
	if tool["type"] == "web_search_20250305" && name == "web_search" && (tool["allowed_domains"] == nil || tool["blocked_domains"] == nil) {
		c.request.Tools = append(c.request.Tools, name)
		return nil
	}
	if schema, _ := tool["input_schema"].(object); !isName(name) || c.known[name] || schema["type"] != "object" {
		return errors.New("a tool needs a valid, unique name and an object as its schema")
	}
	c.known[name] = true
	if tool["defer_loading"] != true {
		c.request.Tools = append(c.request.Tools, name)
		c.add(tool)
	}
	return nil
}

func (c *checker) message(role string, blocks []object, first bool) error {
	fromModel := role == "assistant"
	has := func(kind string) bool {
		return slices.ContainsFunc(blocks, func(b object) bool { return b["type"] == kind })
	}
	switch {
	case role != "user" && (first || !fromModel):
		return fmt.Errorf("unexpected role %q", role)
	case len(blocks) == 0:
		return errors.New("content must not be empty")
	case fromModel && len(c.open) > 0:
		return errUnanswered
	case fromModel && blocks[len(blocks)-1]["type"] == "thinking":
		return errors.New("the last block of a reply cannot be thinking")
	case needsReasoning(c.request.Model) && has("tool_use") && !has("thinking"):
		return errors.New("thinking is missing from a message with calls")
	}
	if fromModel {
		c.request.Results, c.request.Said = nil, ""
	}
	for _, b := range blocks {
		if !fromModel && b["type"] != "tool_result" && len(c.open) > 0 {
			return errUnanswered
		}
		if err := c.block(b, fromModel); err != nil {
			return err
		}
		c.add(b)
	}
	if !fromModel && len(c.open) > 0 {
		return errUnanswered
	}
	return nil
}

func (c *checker) block(b object, fromModel bool) error {
	switch b["type"] {
	case "text":
		if strings.TrimSpace(textOf(b["text"])) == "" {
			return errors.New("text blocks must not be empty")
		}
		if !fromModel {
			c.request.Said += textOf(b["text"]) + "\n"
		}
	case "thinking":
		if b["cache_control"] != nil {
			return errors.New("thinking blocks cannot have cache_control")
		}
		if _, ok := b["thinking"].(string); !ok || c.claude && b["signature"] != c.signature() {
			return errors.New("invalid `signature` in `thinking` block: it is bound to a different conversation")
		}
	case "tool_use":
		id := textOf(b["id"])
		if _, ok := b["input"].(object); !ok || c.open[id] || c.claude && (!isName(id) || c.used[id]) {
			return errors.New("a tool_use needs a valid, unique id and an object as its input")
		}
		c.open[id], c.used[id] = true, true
	case "tool_result":
		return c.result(b)
	}
	return nil
}

func (c *checker) result(b object) error {
	id := textOf(b["tool_use_id"])
	if !c.open[id] {
		return fmt.Errorf("tool_result %q has no tool_use in the message before", id)
	}
	delete(c.open, id)
	result := Result{Text: textOf(b["content"]), IsError: b["is_error"] == true}
	for _, part := range blocksOf(b["content"]) {
		source, _ := part["source"].(object)
		switch name := textOf(part["tool_name"]); {
		case part["type"] == "text" && strings.TrimSpace(textOf(part["text"])) == "":
			return errors.New("text blocks must not be empty")
		case part["type"] != "text" && result.IsError:
			return errors.New("an error result must be text only")
		case part["type"] == "tool_reference" && !c.known[name]:
			return fmt.Errorf("tool_reference %q names no tool", name)
		case part["type"] == "tool_reference":
			result.Tools = append(result.Tools, name)
		case source != nil:
			data, err := base64.StdEncoding.DecodeString(textOf(source["data"]))
			if err != nil {
				return err
			}
			result.Media = append(result.Media, llm.Media(textOf(source["media_type"]), data))
		}
	}
	if result.IsError && result.Text == "" {
		return errors.New("an error result must not be empty")
	}
	c.request.Results = append(c.request.Results, result)
	return nil
}

// blocksOf reads content that is a string or a list of blocks.
func blocksOf(content any) []object {
	if text, ok := content.(string); ok {
		return []object{{"type": "text", "text": text}}
	}
	list, _ := content.([]any)
	blocks := make([]object, len(list))
	for i, b := range list {
		blocks[i], _ = b.(object)
	}
	return blocks
}

// textOf returns the text in such content.
func textOf(content any) string {
	var texts []string
	for _, b := range blocksOf(content) {
		if text, ok := b["text"].(string); ok {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}
