package goal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"rein/internal/clip"
	"rein/internal/jsonx"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

// maxSchema bounds what is sent with every request, in bytes.
const maxSchema = 256 << 10

// wrapperKey is the parameter that holds an answer which cannot be a tool's input as it is.
const wrapperKey = "value"

// schema is the user's JSON Schema.
type schema struct {
	resolved *jsonschema.Resolved
	input    json.RawMessage // the schema of the tool's input
	wrapped  bool
}

// loadSchema reads source, which is a schema or the name of a file with one.
func loadSchema(ws *workspace.Workspace, source string) (*schema, error) {
	text := strings.TrimSpace(strings.TrimPrefix(source, "\uFEFF"))
	if strings.HasPrefix(text, "{") || json.Valid([]byte(text)) {
		return parseSchema(text)
	}
	if !filepath.IsAbs(source) {
		source = filepath.Join(ws.Start, source)
	}
	text, err := textfile.Read(source)
	if err != nil {
		return nil, fmt.Errorf("it is neither a JSON object nor a file that can be read: %w", err)
	}
	s, err := parseSchema(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return s, nil
}

func parseSchema(text string) (*schema, error) {
	root, err := decodeSchema(text)
	if err != nil {
		return nil, err
	}
	draft := root["$schema"]
	if err := errors.Join(settleDraft(root), lint(root)); err != nil {
		return nil, err
	}
	s := &schema{input: jsonx.Encode(root)}
	var parsed jsonschema.Schema
	if err = json.Unmarshal(s.input, &parsed); err == nil {
		s.resolved, err = parsed.Resolve(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a valid schema that stands alone: %s", clip.Line(err.Error(), 400))
	}
	// Providers take only an object as a tool's input, and with none of these at its top.
	atTop := func(keyword string) bool { return root[keyword] != nil }
	if s.wrapped = root["type"] != "object" || slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum"}, atTop); s.wrapped {
		s.input = jsonx.Encode(wrap(root))
	} else if draft == root["$schema"] {
		s.input = jsonx.Encode(json.RawMessage(text)) // in the user's order, which the model will answer in
	}
	return s, nil
}

func decodeSchema(text string) (node, error) {
	if len(text) > maxSchema {
		return nil, fmt.Errorf("it is larger than %d KiB, and would be sent with every request", maxSchema>>10)
	}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", textfile.JSONErrorLine(text, err), err)
	}
	var root any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&root); err != nil {
		return nil, err
	}
	if root == true {
		return node{}, nil
	}
	if object, ok := root.(node); ok {
		return object, nil
	}
	return nil, errors.New(`a schema is a JSON object, such as {"type": "array"}`)
}

// settleDraft spells $schema as the validator wants it. It reads drafts 4 and 6
// as draft 7, which adds to them; what draft 4 wrote otherwise does not parse.
func settleDraft(root node) error {
	draft, ok := root["$schema"].(string)
	switch {
	case !ok:
	case strings.Contains(draft, "/2020-12/"):
		root["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	case strings.Contains(draft, "/draft-07/"), strings.Contains(draft, "/draft-06/"), strings.Contains(draft, "/draft-04/"):
		root["$schema"] = draft7
	default:
		return fmt.Errorf("$schema is %q: use draft 2020-12 or draft-07, or leave it out", draft)
	}
	return nil
}

const draft7 = "http://json-schema.org/draft-07/schema#"

// wrap returns the schema of an object whose one member matches root. What
// belongs to a whole document moves up, and references into the rest follow it down.
func wrap(root node) node {
	outer := node{"type": "object", "properties": node{wrapperKey: root}, "required": []string{wrapperKey}, "additionalProperties": false}
	id, _ := root["$id"].(string)
	walk(root, "#", func(n node, _ string) bool {
		if own, _ := n["$id"].(string); own != "" && own != id && own[0] != '#' {
			return false // a document of its own, which its references start from
		}
		ref, _ := n["$ref"].(string)
		pointer, local := strings.CutPrefix(strings.TrimPrefix(ref, strings.TrimSuffix(id, "#")), "#")
		moves := strings.HasPrefix(pointer, "/") && !strings.HasPrefix(pointer, "/$defs/") && !strings.HasPrefix(pointer, "/definitions/")
		if ref != "" && (pointer == "" || local && moves) {
			n["$ref"] = "#/properties/" + wrapperKey + pointer
		}
		return true
	})
	for _, keyword := range []string{"$schema", "$id", "$defs", "definitions"} {
		if value, ok := root[keyword]; ok {
			outer[keyword] = value
			delete(root, keyword)
		}
	}
	return outer
}

// unwrap returns the answer in a valid input of the tool.
func (s *schema) unwrap(input json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	if !s.wrapped || json.Unmarshal(input, &members) != nil {
		return input
	}
	return members[wrapperKey]
}

// match returns text without its spacing, if it is JSON that matches. Numbers
// and the order of members stay as they were written.
func (s *schema) match(text []byte) (json.RawMessage, error) {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return nil, fmt.Errorf("the answer is not JSON: %w", err)
	}
	if err := s.resolved.Validate(value); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, text)
	return compact.Bytes(), err
}
