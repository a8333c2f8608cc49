package wire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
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
	if errors.Is(err, bufio.ErrTooLong) {
		return tooLarge("event", maxLine)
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

func tooLarge(what string, limit int) *llm.Error {
	return &llm.Error{Kind: llm.BadRequest, Message: fmt.Sprintf("the server's %s is larger than %d MiB", what, limit>>20)}
}

// Refused describes an error that the server sent, as the body of res or as an
// event inside it.
func (e Endpoint) Refused(res *http.Response, body []byte, req llm.Request) *llm.Error {
	fault := faultIn(gjson.ParseBytes(body))
	message := cmp.Or(messageOf(fault), strings.TrimSpace(string(body)), http.StatusText(res.StatusCode))
	if upstream := fault.Get("metadata.raw").Str; upstream != "" { // what a router was told
		message += ": " + upstream
	}
	failure := &llm.Error{
		Status:     res.StatusCode,
		Message:    clip.Line(e.scrub(message), 400),
		RetryAfter: cmp.Or(retryAfter(res.Header, time.Now()), retryDelay(fault)),
		Final:      res.Header.Get("x-should-retry") == "false",
	}
	status, kind, code := res.StatusCode, fault.Get("type").Str, fault.Get("code")
	if n := int(code.Int()); status < 300 && n >= 400 && n < 600 {
		status = n
	} else if status < 300 {
		status = cmp.Or(statusOfCode[code.Str], statusOfCode[kind], http.StatusInternalServerError)
	}
	said := words(strings.ToLower(strings.Join([]string{kind, fault.Get("details.error_code").Str, code.String(), clip.Head(message, maxError)}, " ")))
	failure.Kind, failure.Fix = e.sort(status, said, req)
	if failure.Kind == llm.TooLong {
		failure.Limit = cmp.Or(int(fault.Get("n_ctx").Int()), said.limit())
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
	for _, path := range []string{"error", "0.error", "response.error", "choices.0.error", "base_resp"} {
		if fault := body.Get(path); fault.IsObject() || fault.Str != "" && !body.Get("message").Exists() {
			return fault
		}
	}
	return body
}

func messageOf(fault gjson.Result) string {
	return cmp.Or(fault.Get("message").Str, fault.Get("detail").Str, fault.Get("msg").Str, fault.Get("status_msg").Str, fault.Str)
}

// retryDelay returns the wait that Gemini asks for, which is in no header.
func retryDelay(fault gjson.Result) time.Duration {
	delay, _ := time.ParseDuration(fault.Get("details.#.retryDelay|0").Str) // zero if there is none
	return max(delay, 0)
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
