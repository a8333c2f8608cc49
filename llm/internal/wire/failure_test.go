package wire

import (
	"net/http"
	"testing"

	"rein/llm"
)

func TestErrorsAreSortedInEachServersForm(t *testing.T) {
	e := Endpoint{BaseURL: "http://127.0.0.1:0/v1", Key: "secret-key"}
	if err := e.Open(""); err != nil {
		t.Fatal(err)
	}
	withImage := llm.Request{Messages: []*llm.Message{llm.UserMessage(llm.Media("image/png", nil)), {Role: llm.Assistant}}}
	for _, c := range []struct {
		status  int
		body    string
		kind    llm.ErrorKind
		limit   int
		message string
	}{
		{400, `{"error":{"code":400,"message":"m","type":"exceed_context_size_error","n_prompt_tokens":13901,"n_ctx":4096}}`, llm.TooLong, 4096, "m"},
		{400, `{"object":"error","message":"maximum context length is 8192 tokens","code":400}`, llm.TooLong, 8192, "maximum context length is 8192 tokens"},
		{400, `[{"error":{"message":"(9) exceeds the maximum number of tokens allowed (8)"}}]`, llm.TooLong, 8, "(9) exceeds the maximum number of tokens allowed (8)"},
		{400, `{"error":{"message":"Range of input length should be [1, 30720]"}}`, llm.TooLong, 30720, "Range of input length should be [1, 30720]"},
		{200, `{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"m"}}}`, llm.TooLong, 0, "m"},
		{200, `{"type":"error","code":"rate_limit_exceeded","message":"m"}`, llm.RateLimited, 0, "m"},
		{200, `{"error":{"code":402,"message":"m","metadata":{"raw":"upstream"}}}`, llm.OutOfCredit, 0, "m: upstream"},
		{200, `{"choices":[{"error":{"code":502,"message":"m"}}]}`, llm.Overloaded, 0, "m"},
		{400, `[{"error":{"message":"API key not valid: secret-key"}}]`, llm.BadKey, 0, "API key not valid: [key]"},
		{404, `{"error":"model 'x' not found"}`, llm.UnknownModel, 0, "model 'x' not found"},
		{404, `{"detail":"Not Found"}`, llm.BadRequest, 0, "Not Found"},
		{400, `{"error":{"code":"invalid_encrypted_content","message":"m"}}`, llm.BadThinking, 0, "m"},
		{500, `{"error":{"message":"image input is not supported"}}`, llm.BadMedia, 0, "image input is not supported"},
	} {
		got := e.Refused(&http.Response{StatusCode: c.status}, []byte(c.body), withImage)
		if got.Kind != c.kind || got.Limit != c.limit || got.Message != c.message {
			t.Errorf("%s\ngot %s, %d, %q", c.body, got.Kind, got.Limit, got.Message)
		}
	}
}
