package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/idna"

	"rein/agent"
	"rein/internal/clip"
	"rein/session"
)

const (
	maxURL  = 4096
	maxBody = 8 << 20
	// patience is how long a server gets for the whole of one answer. The time
	// that the user takes over a question does not count.
	patience  = 30 * time.Second
	partSize  = 20_000
	keptPages = 4
)

type fetchInput struct {
	URL    string `json:"url"`
	Offset int    `json:"offset,omitempty" jsonschema:"where to read on, as the last part gave it"`
	Prompt string `json:"prompt,omitempty" listed:"false"` // the model reads the page itself
}

// address returns the URL in the one form in which it is judged and fetched.
func (in fetchInput) address() (*url.URL, error) {
	text := strings.TrimSpace(in.URL)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || len(text) > maxURL || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return nil, fmt.Errorf("url must be an http or https address of at most %d bytes, with no user or password in it", maxURL)
	}
	u.Fragment = ""
	u.Host, err = idna.Punycode.ToASCII(strings.ToLower(u.Host))
	return u, err
}

func fetchEffects(in fetchInput) agent.Effects {
	e := agent.Effects{ReadOnly: true, Subject: in.URL}
	if u, err := in.address(); err == nil { // otherwise nothing is fetched
		e.Hosts = []string{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))}
	}
	return e
}

type fetcher struct {
	Options
	mu    sync.Mutex
	pages []page // the last few, so that reading on fetches nothing again
}

type page struct{ asked, source, text string }

func (f *fetcher) run(ctx context.Context, call *agent.Call, in fetchInput) (agent.Result, error) {
	u, err := in.address()
	if err != nil {
		return agent.Result{}, err
	}
	v := &visit{fetcher: f, call: call}
	p, kept := f.recall(u.String())
	if !kept || in.Offset == 0 {
		p, err = v.get(ctx, u)
	}
	result := agent.Errorf("%s was not fetched: %v", u, err)
	if err == nil {
		f.keep(p)
		result = p.part(in.Offset, min(cmp.Or(call.Room*9/10, partSize), partSize))
	}
	result.Records = v.records
	return result, nil
}

func (f *fetcher) recall(address string) (page, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.pages, func(p page) bool { return p.asked == address }); i >= 0 {
		return f.pages[i], true
	}
	return page{}, false
}

func (f *fetcher) keep(p page) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pages = slices.DeleteFunc(f.pages, func(old page) bool { return old.asked == p.asked })
	f.pages = append(f.pages[max(0, len(f.pages)+1-keptPages):], p)
}

// part returns up to size bytes from offset on, ending with a line where it can.
func (p page) part(offset, size int) agent.Result {
	if offset < 0 || offset > 0 && offset >= len(p.text) {
		return agent.Errorf("offset must be below %d, the length of the page.", len(p.text))
	}
	text := clip.Head(p.text[offset:], size)
	if offset+len(text) == len(p.text) {
		return agent.Text(asData(p.source, text))
	}
	if end := strings.LastIndexByte(text, '\n'); end > size/2 {
		text = text[:end+1]
	}
	return agent.Text(fmt.Sprintf("%s\nThe page has %d bytes. To read on, give offset %d.", asData(p.source, text), len(p.text), offset+len(text)))
}

// visit is one call's way to a page, through any redirects.
type visit struct {
	*fetcher
	call     *agent.Call
	approved []string
	records  []*session.Record
	clock    *time.Timer
}

var errSlow = fmt.Errorf("the server took more than %v", patience)

func (v *visit) get(ctx context.Context, u *url.URL) (page, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	v.clock = time.AfterFunc(patience, func() { cancel(errSlow) })
	defer v.clock.Stop()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return page{}, err
	}
	req.Header.Set("User-Agent", "rein")
	req.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	res, err := (&http.Client{Transport: v.Transport(v.may)}).Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok && failure.URL != u.String() {
		return page{}, fmt.Errorf("it leads on to %s: %w", clip.Line(failure.URL, 300), failure.Err)
	} else if err != nil {
		return page{}, errors.Unwrap(err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxBody+1))
	switch {
	case err != nil:
		return page{}, cmp.Or(context.Cause(ctx), err)
	case len(body) > maxBody:
		return page{}, fmt.Errorf("it is larger than %d MiB. Download it with a command instead", maxBody>>20)
	}
	p := page{asked: u.String(), source: clip.Line(res.Request.URL.String(), 300)}
	if p.text, err = v.render(ctx, res, body); err == nil && res.StatusCode >= 300 {
		err = fmt.Errorf("the server answered with status %d.\n%s", res.StatusCode, asData(p.source, clip.Head(p.text, 1000)))
	}
	return p, err
}

func (v *visit) may(ctx context.Context, host string, port int) error {
	to := net.JoinHostPort(host, strconv.Itoa(port))
	if slices.Contains(v.approved, to) {
		return nil
	}
	v.clock.Stop()
	defer v.clock.Reset(patience)
	records, err := v.MayFetch(ctx, v.call, host, port)
	if v.records = append(v.records, records...); err == nil {
		v.approved = append(v.approved, to)
	}
	return err
}
