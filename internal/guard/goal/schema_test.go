package goal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"pgregory.net/rapid"

	"rein/internal/jsonx"
	"rein/internal/proptest"
)

// schemas each come with a value that matches and one that does not, all model-labelled.
var schemas = [][3]string{
	{`{"type":"object","required":["a"]}`, `{"a":null}`, `{}`},
	{`{"type":"integer","minimum":1}`, `1`, `0`},
	{`{"enum":["a",null]}`, `null`, `"b"`},
	{`{"type":"object","anyOf":[{"required":["a"]},{"required":["b"]}]}`, `{"b":1}`, `{}`},
	{`{"type":"array","items":{"$ref":"#"}}`, `[[],[[]]]`, `[[1]]`},
	{`{"type":"array","items":{"$ref":"#/$defs/a"},"$defs":{"a":{"anyOf":[{"type":"null"},{"$ref":"#"}]}}}`, `[null,[null]]`, `[[1]]`},
	{`{"prefixItems":[{"type":"string"},{"$ref":"#/prefixItems/0"}]}`, `["a","b"]`, `["a",1]`},
	{`{"$id":"https://example.com/s","type":"array","items":{"$ref":"https://example.com/s"}}`, `[[]]`, `[1]`},
	{`{"$anchor":"top","type":"array","items":{"$ref":"#top"}}`, `[[]]`, `[1]`},
	{`{"items":{"$id":"https://example.com/i","type":"array","items":{"$ref":"#"}}}`, `[[[]]]`, `[[1]]`},
	{`{"const":{"$ref":"#"}}`, `{"$ref":"#"}`, `{}`},
	{`{"properties":{"type":{"type":"null"},"$ref":{"$ref":"#"}}}`, `{"$ref":{"type":null}}`, `{"$ref":{"type":1}}`},
	{`{"$schema":"http://json-schema.org/draft-07/schema","$ref":"#/definitions/a","definitions":{"a":{"items":[{"type":"null"}]}}}`, `[null,1]`, `[1]`},
	{`{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","required":["a"]}`, `{"a":1}`, `{}`},
	{`{"$schema":"https://json-schema.org/draft/2020-12/schema#","type":"string"}`, `"a"`, `1`},
}

// verdicts says whether value matches the user's schema, and whether the
// tool's schema takes it.
func verdicts(t rapid.TB, s *schema, value string) (matches, taken bool) {
	var tool jsonschema.Schema
	if err := json.Unmarshal(s.input, &tool); err != nil || tool.Type != "object" {
		t.Fatalf("%s: %v", s.input, err)
	}
	resolved, err := tool.Resolve(nil)
	if err != nil {
		t.Fatalf("%s: %v", s.input, err)
	}
	input := json.RawMessage(value)
	if s.wrapped {
		input = jsonx.Encode(node{wrapperKey: input})
	}
	var decoded any
	if err := json.Unmarshal(input, &decoded); err != nil {
		t.Fatal(err)
	}
	_, err = s.match(s.unwrap(input))
	return err == nil, resolved.Validate(decoded) == nil
}

func TestSchemasOfEveryShape(t *testing.T) {
	for _, c := range schemas {
		s, err := parseSchema(c[0])
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
			continue
		}
		for value, want := range map[string]bool{c[1]: true, c[2]: false} {
			if matches, taken := verdicts(t, s, value); matches != want || taken != want {
				t.Errorf("%s as %s with %s: matches %v, taken %v", c[0], s.input, value, matches, taken)
			}
		}
	}
}

func TestBadSchemas(t *testing.T) {
	for text, want := range map[string]string{
		``: "line 1", `{} {}`: "line 1", `[]`: "a JSON object", `false`: "a JSON object",
		`{"properties":{"a/b":{"type":["null","str"]}}}`: "#/properties/a~1b is str",
		`{"required":"a"}`:                       "not a valid schema",
		`{"pattern":"("}`:                        "not a valid schema",
		`{"$ref":"#/$defs/missing"}`:             "not a valid schema",
		`{"$ref":"other.json"}`:                  "stands alone",
		`{"items":[{}]}`:                         "prefixItems",
		`{"$schema":"https://example.com/mine"}`: "use draft 2020-12",
		`{"$schema":{}}`:                         "not a valid schema",
		`{"$ref":"#"}`:                           "without end",
		`{"$anchor":"a","not":{"$ref":"#a"}}`:    "without end",
		`{"$defs":{"a b":{"allOf":[{"$ref":"#/$defs/a%20b"}]}}}`: "without end",
		`{"items":{"$id":"https://example.com/i","$ref":"#"}}`:   "without end",
		`{"title":"` + strings.Repeat("x", maxSchema) + `"}`:     "larger than 256 KiB",
	} {
		if _, err := parseSchema(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v, want %q", text, err, want)
		}
	}
}

func TestToolTakesJustWhatMatches(t *testing.T) {
	var value *rapid.Generator[any]
	value = rapid.OneOf(
		rapid.SampledFrom([]any{nil, 0, 1, "a", "b"}),
		rapid.Deferred(func() *rapid.Generator[any] { return rapid.SliceOfN(value, 0, 2).AsAny() }),
		rapid.Deferred(func() *rapid.Generator[any] {
			return rapid.MapOfN(rapid.SampledFrom([]string{"a", "type", "$ref", wrapperKey}), value, 0, 1).AsAny()
		}))
	proptest.Check(t, func(t *rapid.T) {
		s, err := parseSchema(rapid.SampledFrom(schemas).Draw(t, "schema")[0])
		if err != nil {
			t.Fatal(err)
		}
		if matches, taken := verdicts(t, s, string(jsonx.Encode(value.Draw(t, "value")))); matches != taken {
			t.Fatalf("matches %v, taken %v", matches, taken)
		}
	})
}

// FuzzSchema looks for a schema that is accepted and then crashes the
// validator, or lets through what is not JSON.
func FuzzSchema(f *testing.F) {
	for _, c := range schemas {
		f.Add(c[0], c[1])
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		s, err := parseSchema(text)
		if err != nil {
			return
		}
		if answer, err := s.match([]byte(value)); !json.Valid(s.input) || err == nil && !json.Valid(answer) {
			t.Errorf("input %s, answer %s", s.input, answer)
		}
	})
}
