package llmtest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// The product's tests count on these refusals: without them, "no request was
// refused" would be a check that cannot fail.
func TestRefusesWhatTheAPIRefuses(t *testing.T) {
	const (
		user   = `{"role":"user","content":"hi"},`
		call   = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"T","input":{}}]}`
		result = `{"type":"tool_result","tool_use_id":"a"}`
		marked = `{"type":"text","text":"x","cache_control":{"type":"ephemeral"}}`
	)
	turn := func(blocks ...string) string { return `{"role":"user","content":[` + strings.Join(blocks, ",") + `]}` }
	for messages, why := range map[string]string{
		user + call + "," + turn(result):         "",
		user + call:                              "needs a tool_result",
		user + call + "," + turn(marked, result): "needs a tool_result",
		user + call + "," + turn(result, result): "has no tool_use",
		user + call + "," + turn(`{"type":"tool_result","tool_use_id":"a","is_error":true}`): "must not be empty",
		user + strings.Replace(call, `"a"`, `"a:0"`, 1):                                      "valid, unique id",
		turn(`{"type":"text","text":" "}`):                                                   "must not be empty",
		turn():                                                                               "must not be empty",
		turn(marked, marked, marked, marked, marked):                                         "at most 4",
		user + `{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"sig-0"},` + marked + `]}`: "different conversation",
	} {
		r := &Request{Header: http.Header{"Anthropic-Version": {"2023-06-01"}}}
		r.Body = []byte(`{"model":"claude-opus-5-5","max_tokens":1,"stream":true,"messages":[` + messages + `]}`)
		if _, err := parseMessages(r); (err == nil) != (why == "") || err != nil && !strings.Contains(err.Error(), why) {
			t.Errorf("%s\ngot %v, want %q", messages, err, why)
		}
	}
}

func TestRefusesWhatOpenAIsAPIsRefuse(t *testing.T) {
	const (
		user   = `{"role":"user","content":"hi"}`
		system = `{"role":"system","content":"be good"}`
		call   = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"T","arguments":"{}"}}]}`
		result = `{"role":"tool","tool_call_id":"a","content":"x"}`
		item   = `{"type":"function_call","call_id":"a","name":"T","arguments":"{}"}`
		output = `{"type":"function_call_output","call_id":"a","output":"x"}`
	)
	reasoning := `{"type":"reasoning","id":"r","summary":[],"encrypted_content":"` + sign("gptr") + `"}`
	for _, c := range []struct {
		model, list string
		items       []string
		why         string
	}{
		{"gpt", "messages", []string{system, user, call, result}, ""},
		{"gpt", "messages", []string{user, system}, "cannot follow"},
		{"gpt", "messages", []string{user, user}, "cannot follow"},
		{"gpt", "messages", []string{user, call, user, result}, "needs its result"},
		{"gpt", "messages", []string{user, call, result, result}, "no call before"},
		{"gpt", "messages", []string{user, call, result, call, result}, "of its own"},
		{"gpt", "messages", []string{user, strings.Replace(call, `"a"`, `1`, 1)}, "of its own"},
		{"gpt", "messages", []string{user, strings.Replace(call, `{}`, `{`, 1)}, "JSON as its arguments"},
		{"gpt", "messages", []string{user, call, strings.Replace(result, `"x"`, `[]`, 1)}, "must be text"},
		{"gpt", "messages", []string{user, `{"role":"assistant","content":""}`}, "needs content"},
		{"gpt", "messages", []string{user, `{"role":"assistant","content":"x","reasoning_details":[{"text":"half"}]}`}, "signature"},
		{"deepseek", "messages", []string{user, call, result}, "reasoning_content"},
		{"gemini", "messages", []string{user, call, result}, "thought_signature"},
		{"gpt", "input", []string{user, item, output}, ""},
		{"gpt", "input", []string{user, item}, "needs its result"},
		{"gpt", "input", []string{user, reasoning, user}, "without the item"},
		{"other", "input", []string{user, reasoning, item, output}, "could not be verified"},
		{"gpt", "input", []string{`{"role":"assistant","content":[{"type":"input_text","text":"x"}]}`}, "cannot hold"},
	} {
		body := fmt.Sprintf(`{"model":%q,"stream":true,"store":false,%q:[%s]}`, c.model, c.list, strings.Join(c.items, ","))
		parse := map[string]func(*Request) ([]promptBlock, error){"messages": parseChat, "input": parseResponses}[c.list]
		if _, err := parse(&Request{Body: []byte(body)}); (err == nil) != (c.why == "") || err != nil && !strings.Contains(err.Error(), c.why) {
			t.Errorf("%s\ngot %v, want %q", body, err, c.why)
		}
	}
}
