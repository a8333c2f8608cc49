package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/jsonx"
	"rein/llm"
)

const (
	braveURL   = "https://api.search.brave.com/res/v1/web/search"
	braveKey   = "BRAVE_API_KEY"
	maxQuery   = 400
	maxResults = 10
)

type searchInput struct {
	Query   string   `json:"query"`
	Allowed []string `json:"allowed_domains,omitempty"`
	Blocked []string `json:"blocked_domains,omitempty"`
}

// Engine is what answers a search, as the webSearch setting says.
type Engine struct {
	// Name is searxng, brave, provider or none. Empty is the provider's own, if it has one.
	Name string `json:"engine"`
	URL  string `json:"url"`
	cfg  *config.Config
}

// ReadEngine reads the setting.
func ReadEngine(cfg *config.Config) (*Engine, error) {
	e := &Engine{cfg: cfg}
	if err := cfg.Get("webSearch", e); err != nil {
		return nil, err
	}
	e.Name = strings.ToLower(strings.TrimSpace(e.Name))
	u, err := url.Parse(e.URL)
	switch {
	case !slices.Contains([]string{"", "searxng", "brave", "provider", "none"}, e.Name) || e.Name == "" && e.URL != "":
		return nil, fmt.Errorf("webSearch.engine in the settings is %q: it must be searxng, brave, provider or none", e.Name)
	case (e.Name == "searxng" || e.URL != "") && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		return nil, errors.New("webSearch.url in the settings must be the server's address, such as http://localhost:8888")
	}
	return e, nil
}

func (e *Engine) available(model llm.Info) bool {
	return e.Name != "none" && (e.Name != "" || model.Searches)
}

// hit is one result.
type hit struct{ title, url, about string }

func (e *Engine) run(ctx context.Context, call *agent.Call, in searchInput) (result agent.Result, err error) {
	if in.Query = strings.TrimSpace(in.Query); in.Query == "" || len([]rune(in.Query)) > maxQuery {
		return agent.Errorf("query must have from 1 to %d characters.", maxQuery), nil
	}
	in.Allowed, in.Blocked = bareDomains(in.Allowed), bareDomains(in.Blocked)
	var found findings
	switch model := call.Agent.Model(); {
	case !e.available(model.Info()):
		return agent.Errorf("There is no web search here. The user can name an engine in the webSearch setting."), nil
	case e.Name == "searxng" || e.Name == "brave":
		found.hits, err = e.ask(ctx, in)
	default:
		found, err = askProvider(ctx, model, in)
	}
	if result = agent.Text(asData("a web search", found.text(in))); err != nil {
		result = agent.Errorf("The search failed: %v", err)
	}
	result.Records = found.records
	return result, nil
}

// bareDomains returns the hosts alone, as every engine wants them. Models also
// write https://example.com/docs and *.example.com.
func bareDomains(written []string) (domains []string) {
	for _, domain := range written {
		if _, rest, ok := strings.Cut(domain, "://"); ok {
			domain = rest
		}
		domain, _, _ = strings.Cut(domain, "/")
		if domain = strings.ToLower(strings.Trim(domain, "*. ")); domain != "" {
			domains = append(domains, domain)
		}
	}
	return domains
}

// admits reports whether a result's address is within the domains asked for.
func (in searchInput) admits(address string) bool {
	u, err := url.Parse(address)
	under := func(domain string) bool { return strings.HasSuffix("."+strings.ToLower(u.Hostname()), "."+domain) }
	return err == nil && (len(in.Allowed) == 0 || slices.ContainsFunc(in.Allowed, under)) && !slices.ContainsFunc(in.Blocked, under)
}

// ask queries SearXNG or Brave. The user named the address, so it may be a private one.
func (e *Engine) ask(ctx context.Context, in searchInput) ([]hit, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSlow)
	defer cancel()
	req, err := e.request(ctx, in)
	if err != nil {
		return nil, err
	}
	client := http.Client{
		Transport:     &http.Transport{Proxy: func(r *http.Request) (*url.URL, error) { return e.cfg.Proxy()(r.URL) }, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // it would carry the key on
	}
	res, err := client.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // without the address, which may hold a password
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxBody+1))
	switch {
	case err != nil:
		return nil, err
	case len(body) > maxBody:
		return nil, fmt.Errorf("the answer of %s is larger than %d MiB", req.URL.Host, maxBody>>20)
	case res.StatusCode == http.StatusForbidden && e.Name == "searxng":
		return nil, errors.New("SearXNG refuses to answer in JSON. The user must add json to search.formats in its settings.yml")
	case res.StatusCode == http.StatusTooManyRequests:
		return nil, fmt.Errorf("%s limits how often it is searched. Wait, and make one search at a time", req.URL.Host)
	case res.StatusCode != http.StatusOK || !jsonx.Valid(body):
		return nil, fmt.Errorf("%s answered with status %d, and no results. The user should check the webSearch setting and its key", req.URL.Host, res.StatusCode)
	}
	return readHits(gjson.ParseBytes(body))
}

// readHits reads SearXNG's answer, which is in plain text, or Brave's, which is in HTML.
func readHits(answer gjson.Result) (hits []hit, err error) {
	for _, r := range answer.Get("results").Array() {
		hits = append(hits, hit{r.Get("title").Str, r.Get("url").Str, r.Get("content").Str})
	}
	markup := regexp.MustCompile(`</?(strong|b|em)>`)
	plain := func(r gjson.Result) string { return html.UnescapeString(markup.ReplaceAllString(r.Str, "")) }
	for _, r := range answer.Get("web.results").Array() {
		hits = append(hits, hit{plain(r.Get("title")), r.Get("url").Str, plain(r.Get("description"))})
	}
	// SearXNG answers with status 200 also when all that it asks are blocked.
	if failed := answer.Get("unresponsive_engines"); len(hits) == 0 && len(failed.Array()) > 0 {
		return nil, fmt.Errorf("SearXNG has no results, and these of its engines did not answer: %s", clip.Line(failed.Raw, 300))
	}
	return hits, nil
}

func (e *Engine) request(ctx context.Context, in searchInput) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, cmp.Or(e.URL, braveURL), nil)
	if err != nil {
		return nil, err
	}
	if len(in.Allowed) > 0 {
		in.Query += " site:" + strings.Join(in.Allowed, " OR site:")
	}
	query := req.URL.Query()
	query.Set("q", in.Query)
	req.Header.Set("Accept", "application/json")
	if e.Name == "searxng" {
		query.Set("format", "json")
		req.URL.Path = strings.TrimSuffix(strings.TrimSuffix(req.URL.Path, "/"), "/search") + "/search"
	} else if req.Header.Set("X-Subscription-Token", e.cfg.Getenv(braveKey)); e.cfg.Getenv(braveKey) == "" {
		return nil, errors.New("the user has not set " + braveKey)
	}
	req.URL.RawQuery = query.Encode()
	return req, nil
}

func (f findings) text(in searchInput) string {
	lines := []string{clip.Head(f.answer, partSize/2)}
	var seen []string
	for _, h := range f.hits {
		if len(seen) < maxResults && in.admits(h.url) && !slices.Contains(seen, h.url) {
			seen = append(seen, h.url)
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("- %s <%s>\n  %s", clip.Line(h.title, 200), clip.Line(h.url, 500), clip.Line(h.about, 500))))
		}
	}
	return cmp.Or(strings.TrimSpace(strings.Join(lines, "\n")), "Nothing was found.")
}
