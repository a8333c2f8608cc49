package wire

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"rein/internal/jsonx"
	"rein/llm"
)

// Endpoint is a server, with what an error needs to know in order to name its cure.
type Endpoint struct {
	// BaseURL is where the API's paths start, such as https://example.com/v1.
	BaseURL, Model string
	Key            string // sent as a bearer token, and removed from whatever the server says
	Header         http.Header
	// KeyName and URLName are where the user sets those two.
	KeyName, URLName string
	// AddressHint is what to try when the server has nothing at BaseURL.
	AddressHint string

	// Proxy, if not nil, chooses the proxy in place of the process's environment.
	Proxy func(*url.URL) (*url.URL, error)

	url, proxy *url.URL
}

// Open checks what the user gave, and gets ready for the first request. It
// must precede the other methods. example is a good address.
func (e *Endpoint) Open(example string) (err error) {
	e.KeyName, e.URLName = cmp.Or(e.KeyName, "the key"), cmp.Or(e.URLName, "the base URL")
	if e.url, err = url.Parse(e.BaseURL); err != nil || e.url.Hostname() == "" || e.url.Scheme != "http" && e.url.Scheme != "https" {
		return fmt.Errorf("%s is not a web address: write it like %s", e.URLName, example)
	}
	if strings.ContainsFunc(e.Key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("%s holds a space or a character that no key has: copy it again", e.KeyName)
	}
	if e.Proxy == nil {
		e.Proxy = func(u *url.URL) (*url.URL, error) { return http.ProxyFromEnvironment(&http.Request{URL: u}) }
	}
	if e.proxy, err = e.Proxy(e.url); err != nil {
		return &llm.Error{Kind: llm.Unreachable, Message: "the proxy's address cannot be used", Fix: proxyFix, Final: true} // its own words could quote a password
	}
	if e.url.Scheme == "https" {
		go e.loadRoots() // which then overlaps the rest of start-up and the first round trip
	}
	return nil
}

// host names the server without any credentials that its URL may hold.
func (e Endpoint) host() string { return e.url.Host }

// scrub removes the key, which some servers quote back.
func (e Endpoint) scrub(s string) string {
	if len(e.Key) < 8 { // a placeholder for a local server, which may well be a word
		return s
	}
	return strings.ReplaceAll(s, e.Key, "[key]")
}

// proxyHint names the proxy, if there is one, as the likely author of a web page.
func (e Endpoint) proxyHint() string {
	if e.proxy != nil {
		return fmt.Sprintf("The proxy %s may have answered in its place. %s", e.proxy.Host, proxyFix)
	}
	return ""
}

// Send posts body to path or, without a body, gets it. The caller closes the response.
func (e Endpoint) Send(ctx context.Context, path string, body Body) (*http.Response, error) {
	path, query, _ := strings.Cut(path, "?")
	target := e.url.JoinPath(path)
	target.RawQuery = cmp.Or(target.RawQuery, query)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, e.Broken(ctx, err)
	}
	req.Header.Set("User-Agent", "rein")
	if e.Key != "" {
		req.Header.Set("Authorization", "Bearer "+e.Key)
	}
	if body != nil {
		req.Method = http.MethodPost
		body.attach(req)
	}
	maps.Copy(req.Header, e.Header)
	res, err := e.client().Do(req)
	if err != nil {
		return nil, e.Broken(ctx, err)
	}
	return res, nil
}

// The most that is read of a list of models, and of an error.
const maxPage, maxError = 16 << 20, 64 << 10

// Get implements [llm.Served].
func (e Endpoint) Get(ctx context.Context, path string) ([]byte, error) {
	res, err := e.Send(ctx, path, nil)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxPage+1))
	switch {
	case err != nil:
		return nil, e.Broken(ctx, err)
	case res.StatusCode >= 300:
		return nil, e.Refused(res, body[:min(len(body), maxError)], llm.Request{})
	case len(body) > maxPage:
		return nil, tooLarge("list", maxPage)
	case !jsonx.Valid(body):
		return nil, e.notTheAPI(res, "JSON")
	}
	return body, nil
}

// CheckStream returns nil if res is a stream of events, and else says what it is.
func (e Endpoint) CheckStream(res *http.Response, req llm.Request) error {
	kind := res.Header.Get("Content-Type")
	if res.StatusCode < 300 && !strings.Contains(kind, "html") && !strings.Contains(kind, "application/json") {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxError)) // whatever arrived is enough to quote
	if res.StatusCode >= 300 || messageOf(faultIn(gjson.ParseBytes(body))) != "" {
		return e.Refused(res, body, req)
	}
	return e.notTheAPI(res, "a stream of events")
}

func (e Endpoint) notTheAPI(res *http.Response, wanted string) error {
	return &llm.Error{
		Kind: llm.BadRequest, Message: fmt.Sprintf("%s answered with %s, not %s", e.host(), res.Header.Get("Content-Type"), wanted),
		Fix: strings.TrimSpace(fmt.Sprintf("Check that %s is the address of its API. %s", e.URLName, cmp.Or(e.proxyHint(), e.AddressHint))),
	}
}
