package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"rein/internal/clip"
	"rein/llm"
)

// Broken describes a request that got no whole answer: err is from the
// transport, or nil if the stream just ended. ctx is the one from [Watch].
func (e Endpoint) Broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil {
		return &llm.Error{Kind: llm.Dropped, Message: "the reply ended before it was complete"}
	}
	if known := llm.AsError(err); known != nil {
		return known
	}
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err // the outer one quotes the URL
	}
	failure := &llm.Error{Kind: llm.Unreachable, Message: e.scrub(fmt.Sprintf("cannot reach %s: %v", e.host(), err))}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case badCertificate:
		failure.Final, failure.Fix = true, "If a proxy or a private authority signs it, point SSL_CERT_FILE at that authority's certificate."
	case errors.Is(err, http.ErrSchemeMismatch):
		failure.Final, failure.Fix = true, fmt.Sprintf("Start %s with http:// for this server.", e.URLName)
	case op != nil && op.Op == "proxyconnect":
		failure.Fix = "The proxy did not answer. " + proxyFix
	case op != nil && op.Op == "dial":
		failure.Fix = fmt.Sprintf("Check the network and %s, and that the server is running.", e.URLName)
	default:
		failure.Kind, failure.Message = llm.Dropped, e.scrub(fmt.Sprintf("the connection to %s broke: %v", e.host(), err))
	}
	return failure
}

// statusOfCode gives an error inside a stream the status that it would have had outside.
var statusOfCode = map[string]int{
	"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403,
	"not_found_error": 404, "request_too_large": 413, "rate_limit_error": 429,
	"context_length_exceeded": 400, "invalid_prompt": 400, "invalid_image": 400, "insufficient_quota": 402, "rate_limit_exceeded": 429,
}

// Refused describes an error that the server sent, as the body of res or as an
// event inside it.
func (e Endpoint) Refused(res *http.Response, body []byte, req llm.Request) *llm.Error {
	fault := faultIn(gjson.ParseBytes(body))
	message := cmp.Or(fault.Get("message").Str, fault.Get("detail").Str, fault.Str, strings.TrimSpace(string(body)), http.StatusText(res.StatusCode))
	if upstream := fault.Get("metadata.raw").Str; upstream != "" { // what a router was told
		message += ": " + upstream
	}
	failure := &llm.Error{
		Status:     res.StatusCode,
		Message:    clip.Line(e.scrub(message), 400),
		RetryAfter: retryAfter(res.Header, time.Now()),
		Final:      res.Header.Get("x-should-retry") == "false",
	}
	status, kind, code := res.StatusCode, fault.Get("type").Str, fault.Get("code")
	if n := int(code.Int()); status < 300 && n >= 400 && n < 600 {
		status = n
	} else if status < 300 {
		status = cmp.Or(statusOfCode[code.Str], statusOfCode[kind], http.StatusInternalServerError)
	}
	words := strings.ToLower(strings.Join([]string{kind, fault.Get("details.error_code").Str, code.String(), message}, " "))
	failure.Kind, failure.Fix = e.sort(status, words, req)
	if failure.Kind == llm.TooLong {
		failure.Limit = cmp.Or(int(fault.Get("n_ctx").Int()), namedLimit(words))
	}
	if failure.Kind == llm.BadRequest && res.Header.Get("x-should-retry") == "true" {
		failure.Kind = llm.Overloaded
	}
	if strings.Contains(res.Header.Get("Content-Type"), "html") {
		failure.Fix = strings.TrimSpace(failure.Fix + " " + e.proxyHint())
	}
	return failure
}

// faultIn finds the error itself in the wrappings that servers give it.
func faultIn(body gjson.Result) gjson.Result {
	for _, path := range []string{"error", "0.error", "response.error", "choices.0.error"} {
		if fault := body.Get(path); fault.IsObject() || fault.Str != "" && !body.Get("message").Exists() {
			return fault
		}
	}
	return body
}

// sort decides what kind of failure a server means. Few of these have a code
// that all servers share, so it also goes by their words.
func (e Endpoint) sort(status int, words string, req llm.Request) (kind llm.ErrorKind, fix string) {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(words, p) })
	}
	switch {
	case status == 402, status < 500 && says("spend_limit_reached", "insufficient_quota", "credit balance", "insufficient balance", "usage limits", "arrearage", "余额不足"):
		return llm.OutOfCredit, "The account is out of credit or at its spend cap. Raise it with the provider, or use another key."
	case status == 401, status == 400 && says("api key not valid", "valid api key", "api key expired"):
		return llm.BadKey, fmt.Sprintf("%s did not accept the key. Check %s, and that it is a key for that server.", e.host(), e.KeyName)
	case status == 403:
		return llm.BadKey, fmt.Sprintf("%s does not let this key or this network use %s. Check %s, or choose another --model.", e.host(), e.Model, e.KeyName)
	case status == 407:
		return llm.BadRequest, proxyFix
	case status == 429:
		return llm.RateLimited, "The account is being rate limited. Wait, then resume."
	case says("image input") && says("support") && blamesMedia(req.Messages, true): // which comes as a 404 or a 500
		return llm.BadMedia, ""
	case says("model") && says("not_found", "not found", "not exist", "unknown model", "invalid model", "not a valid model") && (status < 500 || says("model_not_found")):
		return llm.UnknownModel, fmt.Sprintf("%s has no model named %s that this key can use. Choose another with --model; rein models lists them.", e.host(), e.Model)
	case status == 408, status == 409, status >= 500:
		return llm.Overloaded, "The server is in trouble. Resume later, or name a --fallback-model."
	case status == 404, status == 405, status < 400:
		return llm.BadRequest, strings.TrimSpace(fmt.Sprintf("%s does not serve this API at that address. Check %s. %s", e.host(), e.URLName, e.AddressHint))
	case says("thinking", "thought") && says("signature", "cannot be modified", "different conversation"), says("encrypted_content", "encrypted content"):
		return llm.BadThinking, ""
	case says("too long", "context_length", "context length", "context window", "context limit", "context_size", "token limit",
		"maximum number of tokens", "exceeds max length", "range of input length", "maximum model length"):
		return llm.TooLong, llm.Overflow + ". Start a new session, or resume with a larger --model."
	case says("does not support tools"):
		return llm.BadRequest, "rein needs a model that can call tools. Choose another with --model."
	case blamesMedia(req.Messages, status == 413 || says("image", "pdf", "document", "media")):
		return llm.BadMedia, ""
	case status == 413:
		return llm.TooLong, llm.Overflow + ", or the largest request that the server takes. Start a new session."
	default:
		return llm.BadRequest, ""
	}
}

// namedLimit finds the window's size in the words of an overflow error, or returns 0.
func namedLimit(words string) int {
	const before = `>|maximum context length is|maximum model length of|context size \(?|token limit:?|tokens allowed \(?|should be \[1,`
	found := regexp.MustCompile(`(?:` + before + `) ?(\d+)`).FindStringSubmatch(words)
	if found == nil {
		return 0
	}
	limit, _ := strconv.Atoi(found[1]) // too many digits mean no limit
	return limit
}

// blamesMedia reports whether a refused request holds an image or a PDF that
// may be the cause: one that is new since the last reply or, if the server's
// words point that way, any.
func blamesMedia(messages []*llm.Message, named bool) bool {
	for _, m := range slices.Backward(messages) {
		if m.Role == llm.Assistant && !named {
			return false
		}
		if hasMedia(m.Content) {
			return true
		}
	}
	return false
}

func hasMedia(blocks []llm.Block) bool {
	return slices.ContainsFunc(blocks, func(b llm.Block) bool { return b.Type == llm.MediaBlock || hasMedia(b.Content) })
}

func retryAfter(h http.Header, now time.Time) time.Duration {
	const year = 365 * 24 * time.Hour // keeps the arithmetic from overflowing
	for _, form := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(h.Get(form.name), 64); err == nil && n >= 0 {
			return time.Duration(min(n*float64(form.unit), float64(year)))
		}
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(0, at.Sub(now))
	}
	return 0
}
