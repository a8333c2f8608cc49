package telemetry

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/jsonx"
)

const (
	// gather is how long a span waits for others to be sent with.
	gather = time.Second
	// lastChance is the longest that a collector can hold up the exit.
	lastChance = time.Second
	tries      = 3
	// These are in bytes. Spans that find the queue full are dropped.
	maxBatch, maxQueue = 1 << 20, 16 << 20
)

// exporter sends spans from a goroutine of its own, so that no step waits for a collector.
type exporter struct {
	settings
	keys   func() []string
	client *http.Client
	// hirings holds the spanID of each call that may start a child, by the
	// call's id. A child in the background starts after its call has ended.
	hirings sync.Map

	start   sync.Once
	abandon context.CancelFunc
	closing chan struct{}
	done    chan struct{}

	mu         sync.Mutex
	queue      []ended
	queued     int // bytes
	failure    error
	complained bool
}

type ended struct {
	span message
	size int
}

func newExporter(s settings, cfg *config.Config) *exporter {
	proxy := cfg.Proxy()
	return &exporter{
		settings: s, keys: sync.OnceValue(func() []string { return Keys(cfg) }), closing: make(chan struct{}), done: make(chan struct{}),
		client: &http.Client{
			Timeout:   s.timeout,
			Transport: &http.Transport{Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }, TLSClientConfig: s.tls, ForceAttemptHTTP2: true},
			// The headers hold a key, which is for this address only.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// add ends a span, and queues it.
func (e *exporter) add(s *span) {
	e.start.Do(e.begin)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.queued > maxQueue {
		e.failure = cmp.Or(e.failure, errors.New("it does not keep up"))
		return
	}
	e.queue, e.queued = append(e.queue, ended{s.end(), s.size}), e.queued+s.size
}

func (e *exporter) begin() {
	ctx, cancel := context.WithCancel(context.Background())
	e.abandon = cancel
	go func() {
		defer close(e.done)
		for open := true; open; {
			open = e.pause(gather)
			for batch := e.take(); len(batch) > 0 && ctx.Err() == nil; batch = e.take() {
				err := e.send(ctx, batch)
				e.mu.Lock()
				e.failure = cmp.Or(e.failure, err)
				e.mu.Unlock()
			}
		}
	}()
}

// pause waits, unless the exporter closes. It reports whether that is still open.
func (e *exporter) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-e.closing:
		return false
	}
}

func (e *exporter) take() (batch []message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	size := 0
	for _, each := range e.queue {
		if size >= maxBatch {
			break
		}
		batch, size = append(batch, each.span), size+each.size
	}
	e.queue, e.queued = slices.Delete(e.queue, 0, len(batch)), e.queued-size
	return batch
}

func (e *exporter) close() {
	e.start.Do(e.begin)
	close(e.closing)
	timer := time.AfterFunc(lastChance, e.abandon)
	<-e.done
	timer.Stop()
	e.abandon()
	e.client.CloseIdleConnections()
}

// complain tells the user, once in a run, that spans have been lost.
func (e *exporter) complain(a *agent.Agent) {
	e.mu.Lock()
	failure, tell := e.failure, e.failure != nil && !e.complained
	e.complained = failure != nil
	e.mu.Unlock()
	if tell {
		a.Notify("Spans were not delivered to the collector at %s: %v.", e.host, failure)
	}
}

func (e *exporter) send(ctx context.Context, spans []message) error {
	body := e.encode(exportRequest(e.resource, spans))
	for try := 1; ; try++ {
		again, err := e.post(ctx, body)
		if again == 0 || try == tries || !e.pause(again*time.Duration(try)) {
			return err
		}
	}
}

func (e *exporter) encode(request message) []byte {
	var body []byte
	if e.json {
		body = jsonx.Encode(request.json())
	} else {
		body = request.protobuf(nil)
	}
	if !e.gzip {
		return body
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(body) // a buffer takes all
	_ = w.Close()
	return packed.Bytes()
}

// post makes one attempt. If another may fare better, again is how long to wait first.
func (e *exporter) post(ctx context.Context, body []byte) (again time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.endpoint, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = e.header.Clone()
	response, err := e.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if failed.Timeout() || ctx.Err() != nil {
			return time.Second, errors.New("it did not answer in time")
		}
		return time.Second, failed.Err // without the URL, which may hold a key
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 64<<10)) // so that the connection can be kept
	switch code := response.StatusCode; code {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // zero if it is not there
		again = time.Duration(min(max(seconds, 1), 30)) * time.Second
	default:
		if code/100 == 2 {
			return 0, nil
		}
	}
	return again, fmt.Errorf("it answered HTTP %d", response.StatusCode)
}
