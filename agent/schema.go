package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"rein/internal/jsonx"
)

// schema is the shape of a tool's input.
type schema struct {
	full     *jsonschema.Schema
	given    json.RawMessage // the text of a schema that is not made from a type
	unlisted []string
	resolved func() (*jsonschema.Resolved, error) // not needed before the first call
}

func schemaOf[In any]() *schema {
	full, err := jsonschema.For[In](nil)
	if err != nil {
		panic(fmt.Sprintf("agent: %v cannot be a tool's input: %v", reflect.TypeFor[In](), err))
	}
	s := &schema{full: full, resolved: sync.OnceValues(func() (*jsonschema.Resolved, error) { return full.Resolve(nil) })}
	s.refine(full, reflect.TypeFor[In]())
	return s
}

func parseSchema(text json.RawMessage) (*schema, error) {
	full := new(jsonschema.Schema)
	if err := json.Unmarshal(text, full); err != nil {
		return nil, err
	}
	if full.Type != "object" {
		return nil, errors.New(`the schema must have "type": "object"`)
	}
	resolved, err := full.Resolve(nil)
	full.PropertyOrder = slices.Sorted(maps.Keys(full.Properties))
	return &schema{full: full, given: jsonx.Encode(text), resolved: func() (*jsonschema.Resolved, error) { return resolved, nil }}, err
}

// shownSchema is advertised as text, and checks nothing.
func shownSchema(text json.RawMessage) *schema {
	anything := new(jsonschema.Schema)
	return &schema{full: anything, given: text, resolved: func() (*jsonschema.Resolved, error) { return anything.Resolve(nil) }}
}

// refine applies the tags that the schema library does not know. It also makes
// each type a single one, since some servers reject ["null","array"].
func (s *schema) refine(node *jsonschema.Schema, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if len(node.Types) == 2 && node.Types[0] == "null" {
		node.Type, node.Types = node.Types[1], nil
	}
	if node.Items != nil {
		s.refine(node.Items, t.Elem())
	}
	if t.Kind() != reflect.Struct {
		return
	}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := node.Properties[name]
		if property == nil {
			continue
		}
		for value := range strings.FieldsFuncSeq(field.Tag.Get("enum"), func(r rune) bool { return r == ',' }) {
			property.Enum = append(property.Enum, value)
		}
		if node == s.full && field.Tag.Get("listed") == "false" {
			s.unlisted = append(s.unlisted, name)
		}
		s.refine(property, field.Type)
	}
}

// advertised is the schema as the model sees it. It is sent with every
// request, so it leaves out what only the check needs.
func (s *schema) advertised() json.RawMessage {
	if s.given != nil {
		return s.given
	}
	var trim func(node *jsonschema.Schema)
	trim = func(node *jsonschema.Schema) {
		if node.Properties != nil {
			node.AdditionalProperties = nil
		}
		if node.Items != nil {
			trim(node.Items)
		}
		for _, property := range node.Properties {
			trim(property)
		}
	}
	short := s.full.CloneSchemas()
	for _, name := range s.unlisted {
		delete(short.Properties, name)
	}
	trim(short)
	return jsonx.Encode(short)
}

// check validates input and returns it in one canonical form, so that those
// who judge a call and the tool that runs it cannot read it differently. A
// null counts as leaving the parameter out, which is how some models say so.
func (s *schema) check(input json.RawMessage) (json.RawMessage, error) {
	var args map[string]any
	if err := json.Unmarshal(input, &args); err != nil || args == nil {
		return nil, errors.New("its input is not a JSON object")
	}
	if s.given == nil {
		maps.DeleteFunc(args, func(_ string, v any) bool { return v == nil })
	}
	resolved, err := s.resolved()
	if err != nil {
		return nil, err
	}
	if err := resolved.Validate(args); err != nil {
		return nil, errors.New(strings.NewReplacer("validating root: ", "", "validating /properties/", "").Replace(err.Error()))
	}
	if s.given != nil { // someone else's data, whose nulls and long numbers must stay
		return input, nil
	}
	if mayBeRounded(args) {
		var exact map[string]any
		decoder := json.NewDecoder(bytes.NewReader(input))
		decoder.UseNumber()
		_ = decoder.Decode(&exact) // it has been decoded once
		for name := range args {
			args[name] = exact[name]
		}
	}
	return jsonx.Encode(args), nil
}

// mayBeRounded reports whether a decoded value holds a number too long for a float.
func mayBeRounded(value any) bool {
	switch v := value.(type) {
	case float64:
		return math.Abs(v) >= 1<<53
	case []any:
		return slices.ContainsFunc(v, mayBeRounded)
	case map[string]any:
		return mayBeRounded(slices.Collect(maps.Values(v)))
	default:
		return false
	}
}

// signature lists the parameters on one line.
func (s *schema) signature() string {
	var parts []string
	for _, name := range s.full.PropertyOrder {
		if slices.Contains(s.unlisted, name) {
			continue
		}
		kind := s.full.Properties[name].Type
		if slices.Contains(s.full.Required, name) {
			kind += ", required"
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", name, kind))
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, ", ")
}
