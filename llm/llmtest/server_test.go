package llmtest

import (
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
