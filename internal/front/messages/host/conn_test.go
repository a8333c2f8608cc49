package host

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	f.Add("{}\r\n\n[\n{\"a\":1}")
	f.Fuzz(func(t *testing.T, text string) {
		var last string
		NewConn(io.Discard, nil).Read(strings.NewReader(text+"\n{\"last\":1}"), func(line []byte, fault error) {
			if last = string(line); fault == nil && (line[0] != '{' || !json.Valid(line)) {
				t.Fatalf("%q is taken for an object", line)
			}
		})
		if last != `{"last":1}` {
			t.Fatalf("the last line is %q", last)
		}
	})
}

func TestTheLimitIsExact(t *testing.T) {
	line := func(size int) string { return "{" + strings.Repeat(" ", size-2) + "}\r\n" }
	var refused []bool
	NewConn(io.Discard, nil).Read(strings.NewReader(line(MaxLine)+line(MaxLine+1)+line(2)), func(_ []byte, fault error) { refused = append(refused, fault != nil) })
	if len(refused) != 3 || refused[0] || !refused[1] || refused[2] {
		t.Fatalf("refused: %v", refused)
	}
}

func TestAPacedWriterWaitsForAHostThatIsFarBehind(t *testing.T) {
	r, w := io.Pipe()
	defer r.Close()
	c := NewConn(w, func(error) {})
	c.Write("first")
	if _, err := r.Read(make([]byte, 1)); err != nil { // so what follows waits behind it
		t.Fatal(err)
	}
	over, cancel := context.WithCancel(t.Context())
	cancel()
	near := c.Pace(over)
	c.Write(strings.Repeat("x", lead))
	if far := c.Pace(over); near != nil || !errors.Is(far, context.Canceled) {
		t.Errorf("near: %v, far: %v", near, far)
	}
}
