package wire

import (
	"io"
	"net"
	"net/http"
	"slices"
)

// Body is a request body in pieces, most of them kept from earlier requests.
// They are never joined.
type Body [][]byte

// Add appends pieces that the caller will not change.
func (b *Body) Add(pieces ...[]byte) { *b = append(*b, pieces...) }

// AddString appends a literal.
func (b *Body) AddString(s string) { b.Add([]byte(s)) }

// attach makes b the body of req.
func (b Body) attach(req *http.Request) {
	req.ContentLength = 0
	for _, piece := range b {
		req.ContentLength += int64(len(piece))
	}
	req.GetBody = func() (io.ReadCloser, error) {
		pieces := net.Buffers(slices.Clone(b))
		return io.NopCloser(&pieces), nil
	}
	req.Body, _ = req.GetBody()
	req.Header.Set("Content-Type", "application/json")
}
