package wire

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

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

// The words are those in the vendors' documentation and in public bug reports.
func TestVendorsErrorsGetTheRightCure(t *testing.T) {
	e := Endpoint{BaseURL: "http://127.0.0.1:0/v1"}
	if err := e.Open(""); err != nil {
		t.Fatal(err)
	}
	req := llm.Request{Effort: "xhigh", Messages: []*llm.Message{llm.UserMessage(llm.Media("image/png", nil)), {Role: llm.Assistant}}}
	for _, c := range []struct {
		status        int
		code, message string
		kind          llm.ErrorKind
	}{
		{429, "insufficient_quota", "You exceeded your current quota. For details, see: model-studio/error-code#token-limit", llm.RateLimited},
		{429, "insufficient_quota", "You exceeded your current quota.", llm.OutOfCredit},
		{429, "rate_limit_exceeded", "Request too large on tokens per min. The input or output tokens must be reduced.", llm.TooLong},
		{429, "1113", "您的账户已欠费，请充值后重试", llm.OutOfCredit},
		{429, "1308", "已达到 5 小时的使用上限。", llm.OutOfCredit},
		{429, "1302", "您当前使用该 API 的并发数过高，请降低并发", llm.RateLimited},
		{429, "", "Your account reached its token limit for this minute", llm.RateLimited},
		{403, "", "You've reached your usage limit for this billing cycle", llm.OutOfCredit},
		{500, "", "insufficient balance (1008)", llm.OutOfCredit},
		{400, "1261", "Prompt 超长", llm.TooLong},
		{400, "", "This model's maximum prompt length is 131072 but the request contains 537812 tokens", llm.TooLong},
		{200, "", "The number of tokens to keep from the initial prompt is greater than the context length", llm.TooLong},
		{504, "", "The upstream took too long", llm.Overloaded},
		{400, "", "Invalid 'messages[2].tool_calls[0].id': string too long.", llm.BadRequest},
		{400, "1211", "模型不存在，请检查模型代码", llm.UnknownModel},
		{400, "1210", "messages.content.type 参数非法", llm.BadMedia},
		{400, "", "m is not a multimodal model", llm.BadMedia},
		{200, "image_too_small", "m", llm.BadMedia},
		{200, "data_inspection_failed", "Output data may contain inappropriate content.", llm.BadRequest},
		{200, "1301", "系统检测到输入或生成内容可能包含不安全或敏感内容", llm.BadRequest},
		{500, "", "output new_sensitive (1027)", llm.BadRequest},
		{200, "bio_policy", "m", llm.BadRequest},
		{400, "", `"m" does not support thinking`, llm.BadEffort},
		{400, "", "Unsupported parameter: 'reasoning.effort'", llm.BadEffort},
	} {
		body := fmt.Appendf(nil, `{"error":{"code":%q,"message":%q}}`, c.code, c.message)
		if got := e.Refused(&http.Response{StatusCode: c.status}, body, req); got.Kind != c.kind {
			t.Errorf("%d %s: got %s, want %s", c.status, body, got.Kind, c.kind)
		}
	}
	gemini := `[{"error":{"code":429,"message":"m","details":[{"violations":[]},{"retryDelay":"23s"}]}}]`
	if got := e.Refused(&http.Response{StatusCode: http.StatusTooManyRequests}, []byte(gemini), req); got.RetryAfter != 23*time.Second {
		t.Errorf("the wait is %v", got.RetryAfter)
	}
}

func FuzzRefused(f *testing.F) {
	f.Add(400, "1", `{"error":{"message":"prompt is too long: 9 > 8, secret-key","details":[{"retryDelay":"1s"}]}}`)
	e := Endpoint{BaseURL: "http://127.0.0.1:0/v1", Key: "secret-key"}
	if err := e.Open(""); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, status int, wait, body string) {
		got := e.Refused(&http.Response{StatusCode: status, Header: http.Header{"Retry-After": {wait}}}, []byte(body), llm.Request{})
		if got.Kind == "" || got.RetryAfter < 0 || len(got.Message) > 410 || strings.Contains(got.Error(), e.Key) {
			t.Errorf("%#v", got)
		}
	})
}
