package llmtest

import (
	"fmt"
	"iter"
	"net/http"
	"slices"

	"rein/internal/jsonx"
	"rein/llm"
)

// stream writes server-sent events.
type stream struct {
	w      http.ResponseWriter
	gone   <-chan struct{}
	serial int // of the request, to keep ids unique
	blocks int // started so far
	size   int // of the content sent
}

func (s *stream) event(kind string, fields object) {
	fields["type"] = kind
	fmt.Fprintf(s.w, "event: %s\ndata: %s\n", kind, jsonx.Line(fields))
}

// pieces cuts text into n pieces or so, and counts it as sent.
func (s *stream) pieces(text string, n int) iter.Seq[string] {
	s.size += len(text)
	runes, n := []rune(text), max(1, n)
	return func(yield func(string) bool) {
		for piece := range slices.Chunk(runes, max(1, (len(runes)+n-1)/n)) {
			if !yield(string(piece)) {
				return
			}
		}
	}
}

// usage is what the server reports for the reply so far.
func (s *stream) usage(r *Request, reply Reply) llm.Usage {
	switch {
	case reply.has(NoUsage):
		return llm.Usage{}
	case reply.Usage != nil:
		return *reply.Usage
	default:
		return r.Usage.Plus(llm.Usage{Output: s.size/bytesPerToken + 1})
	}
}

// fail ends the stream with the fault, and reports whether there was one.
func (s *stream) fail(fault Fault, sendError func()) bool {
	switch fault {
	case EndEarly, EndAfterBlock:
	case ErrorEvent:
		sendError()
	case Drop:
		s.w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	case Stall:
		s.w.(http.Flusher).Flush()
		<-s.gone
	}
	return fault != ""
}
