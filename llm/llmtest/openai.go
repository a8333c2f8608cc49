package llmtest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"rein/internal/jsonx"
	"rein/llm"
)

// openAIChecker holds a request to the rules that OpenAI's two APIs share.
type openAIChecker struct {
	request *Request
	blocks  []promptBlock
	open    map[string]bool // calls that await their result
	used    map[string]bool // call ids
}

var errNoResult = errors.New("each call needs its result before anything else follows")

// newOpenAIChecker reads the request into body too.
func newOpenAIChecker(r *Request, body any) (*openAIChecker, error) {
	var common struct {
		Model  string
		Stream bool
		Tools  json.RawMessage
	}
	if json.Unmarshal(r.Body, &common) != nil || json.Unmarshal(r.Body, body) != nil || !utf8.Valid(r.Body) {
		return nil, errors.New("the body is not valid JSON")
	}
	if r.Model = common.Model; r.Model == "" || !common.Stream || string(common.Tools) == "[]" {
		return nil, errors.New("model and stream are required, and tools must not be empty")
	}
	return &openAIChecker{request: r, open: map[string]bool{}, used: map[string]bool{}}, nil
}

func (c *openAIChecker) add(v any) { c.blocks = appendBlock(c.blocks, jsonx.Encode(v), false) }

func (c *openAIChecker) tool(kind any, function object) error {
	name := textOf(function["name"])
	if schema, _ := function["parameters"].(object); kind != "function" || !isName(name) || len(name) > 64 || schema["type"] != "object" {
		return errors.New("a tool needs the type function, a valid name and an object as its schema")
	}
	c.request.Tools = append(c.request.Tools, name)
	c.add(function)
	return nil
}

// replied notes that the model spoke, so that what came before is no longer new.
func (c *openAIChecker) replied() { c.request.Results, c.request.Said = nil, "" }

func (c *openAIChecker) call(id any, function object) error {
	text, _ := id.(string)
	if text == "" || c.used[text] || textOf(function["name"]) == "" || !json.Valid([]byte(textOf(function["arguments"]))) {
		return errors.New("a call needs a string of its own as its id, a name, and JSON as its arguments")
	}
	c.open[text], c.used[text] = true, true
	return nil
}

func (c *openAIChecker) result(id, content any) error {
	if !c.open[textOf(id)] || content == nil {
		return fmt.Errorf("the result for %v has no content, or no call before it", id)
	}
	delete(c.open, textOf(id))
	c.request.Results = append(c.request.Results, Result{Text: textOf(content)})
	return c.media(content)
}

func (c *openAIChecker) said(content any) error {
	if len(c.open) > 0 {
		return errNoResult
	}
	if strings.TrimSpace(textOf(content)) == "" && len(blocksOf(content)) < 2 && !strings.Contains(string(jsonx.Encode(content)), "base64") {
		return errors.New("content must not be empty")
	}
	c.request.Said += textOf(content) + "\n"
	return c.media(content)
}

// media checks the images and PDFs in content, and counts them to the newest result.
func (c *openAIChecker) media(content any) error {
	for _, part := range blocksOf(content) {
		image, _ := part["image_url"].(object)
		file, _ := part["file"].(object)
		url := textOf(part["image_url"]) + textOf(image["url"]) + textOf(part["file_data"]) + textOf(file["file_data"])
		if part["text"] != nil {
			continue
		}
		mediaType, encoded, ok := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
		data, err := base64.StdEncoding.DecodeString(encoded)
		if !ok || err != nil {
			return errors.New("media must be a data URL in base64")
		}
		if results := c.request.Results; len(results) > 0 {
			results[len(results)-1].Media = append(results[len(results)-1].Media, llm.Media(mediaType, data))
		}
	}
	return nil
}

func (c *openAIChecker) end() ([]promptBlock, error) {
	if len(c.open) > 0 {
		return nil, errNoResult
	}
	last := &c.blocks[len(c.blocks)-1]
	last.marked, last.implicit = true, true
	return c.blocks, nil
}

func openAIError(r Reply) object {
	kind, code := "invalid_request_error", any(nil)
	if r.Status >= 500 {
		kind = "server_error"
	}
	if r.Code != "" {
		code = r.Code
	}
	return object{"error": object{"type": kind, "message": r.Text, "code": code, "param": nil}}
}

// sign stands for a provider's signature, or its encryption, of text.
func sign(text string) string { return "sig-" + base64.RawURLEncoding.EncodeToString([]byte(text)) }
