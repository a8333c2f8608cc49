package serve

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"rein/internal/front/page"
	"rein/internal/jsonx"
)

const maxBody = 1 << 20

//go:embed openapi.yaml serve.html serve.css client.js transcript.js panels.js serve.js
var files embed.FS

func embedded(name string) string {
	text, _ := files.ReadFile(name) // the compiler has seen to it
	return string(text)
}

// route answers a request, or returns why not.
type route func(http.ResponseWriter, *http.Request) error

// routes are the API, as openapi.yaml describes it.
func (s *server) routes() map[string]route {
	return map[string]route{
		"GET /v1/openapi.yaml":                        description,
		"GET /v1/server":                              s.about,
		"GET /v1/sessions":                            s.list,
		"POST /v1/sessions":                           s.post,
		"GET /v1/sessions/{id}":                       s.withSession(show),
		"DELETE /v1/sessions/{id}":                    s.withSession(remove),
		"GET /v1/sessions/{id}/events":                s.withSession(s.events),
		"GET /v1/sessions/{id}/diff":                  s.withSession(diff),
		"POST /v1/sessions/{id}/messages":             s.withSession(send),
		"POST /v1/sessions/{id}/interrupt":            s.withSession(interrupt),
		"POST /v1/sessions/{id}/questions/{question}": s.withSession(answer),
	}
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, do := range s.routes() {
		mux.Handle(pattern, do)
	}
	mux.Handle("/", route(func(_ http.ResponseWriter, r *http.Request) error {
		return refuse(http.StatusNotFound, "no_route", "There is no %.20s %.200s. GET /v1/openapi.yaml describes what there is.", r.Method, r.URL.Path)
	}))
	return route(func(w http.ResponseWriter, r *http.Request) error {
		for name, value := range map[string]string{
			"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
			"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
			"Content-Security-Policy": "frame-ancestors 'none'", // the page has the rest of its policy in itself
		} {
			w.Header().Set(name, value)
		}
		w = impatient{w}
		if r.ContentLength != 0 { // also of a refused request, whose rest net/http reads
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience)) // a broken connection fails the next read too
		}
		if err := s.door.check(r); err != nil {
			return err
		}
		if r.URL.Path == "/" && r.Method == http.MethodGet {
			return frontPage(w) // it holds no data
		}
		if err := s.door.authorize(r); err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return err
		}
		mux.ServeHTTP(w, r)
		return nil
	})
}

// impatient gives up on a client that has stopped reading.
type impatient struct{ http.ResponseWriter }

func (w impatient) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w impatient) Write(p []byte) (n int, err error) {
	for piece := range slices.Chunk(p, 64<<10) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience)) // a broken connection fails the write too
		wrote, err := w.ResponseWriter.Write(piece)
		if n += wrote; err != nil {
			return n, err
		}
	}
	return n, nil
}

// refusal is an error that is the client's to put right.
type refusal struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, code, format string, args ...any) error {
	return &refusal{status, code, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "invalid", format, args...)
}

func errNoSession() error {
	return refuse(http.StatusNotFound, "no_session", "This server has no such session. GET /v1/sessions lists those that it has.")
}

func (do route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := do(w, r); err != nil {
		why, ok := errors.AsType[*refusal](err)
		if !ok {
			why = &refusal{http.StatusInternalServerError, "failed", err.Error()}
		}
		_ = reply(w, why.status, map[string]any{"error": why})
	}
}

func reply(w http.ResponseWriter, status int, body any) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(jsonx.Line(body)) // a client that has gone needs no answer
	return nil
}

// decode reads a request's body. A field that is not known is refused, since the
// client would otherwise count on something that does not happen.
func decode(w http.ResponseWriter, r *http.Request, into any) error {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "too_large", "A request may have %d bytes. Put long text in a file of the project, and name that.", maxBody)
	if r.ContentLength > maxBody {
		return tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if err != nil {
		return invalid("The body did not arrive: %v.", err)
	} else if len(text) > maxBody {
		return tooLarge
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // or it would end the request's context
	in := json.NewDecoder(strings.NewReader(strings.TrimPrefix(string(text), "\uFEFF")))
	in.DisallowUnknownFields()
	if err := in.Decode(into); err != nil {
		return invalid("The body must be a JSON object, as in /v1/openapi.yaml: %.200s.", err)
	}
	if _, err := in.Token(); !errors.Is(err, io.EOF) {
		return invalid("The body must be one JSON object, with nothing after it.")
	}
	return nil
}

func replyText(w http.ResponseWriter, contentType, body string) error {
	w.Header().Set("Content-Type", contentType+"; charset=utf-8")
	_, _ = io.WriteString(w, body) // a client that has gone needs no answer
	return nil
}

func frontPage(w http.ResponseWriter) error {
	var html strings.Builder
	err := page.Page{
		Title: "rein", Style: embedded("serve.css"), Body: embedded("serve.html"), Connect: true,
		Scripts: []string{embedded("client.js"), embedded("transcript.js"), embedded("panels.js"), embedded("serve.js")},
	}.Write(&html)
	if err != nil {
		return err
	}
	return replyText(w, "text/html", html.String())
}
