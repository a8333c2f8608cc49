package clip

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// acts reports whether a terminal would act on r, or reorder text by it.
func acts(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || '\u202A' <= r && r <= '\u202E' || '\u2066' <= r && r <= '\u2069'
}

// picture returns the one of a character below space, such as ␛.
func picture(r rune) rune { return '\u2400' + r }

// Inert returns s as valid UTF-8, with visible stand-ins for the characters that
// a terminal would act on or reorder text by. Newlines and tabs stay.
func Inert(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case !acts(r):
			return r
		case r < ' ':
			return picture(r)
		default:
			return utf8.RuneError
		}
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// InertWriter is [Inert] for a stream, which may be text or JSON. A character
// that JSON can hold as it is becomes an escape such as \u009b, so the value
// does not change. It is safe for concurrent use.
func InertWriter(w io.Writer) io.Writer { return &inertWriter{w: w} }

type inertWriter struct {
	w     io.Writer
	mu    sync.Mutex
	begun []byte // of a character whose rest has yet to come
}

func (i *inertWriter) Write(p []byte) (int, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	in := p
	if len(i.begun) > 0 {
		in = append(i.begun, p...) //nolint:gocritic // begun is set anew below.
	}
	var out []byte // what stands for in[:done]
	done, at := 0, 0
	for at < len(in) && utf8.FullRune(in[at:]) {
		if ' ' <= in[at] && in[at] <= '~' {
			at++
			continue
		}
		r, size := utf8.DecodeRune(in[at:])
		if acts(r) || r == utf8.RuneError && size == 1 {
			out, done = appendStandIn(append(out, in[done:at]...), r), at+size
		}
		at += size
	}
	if done == 0 {
		out = in[:at]
	} else {
		out = append(out, in[done:at]...)
	}
	i.begun = append([]byte(nil), in[at:]...)
	if _, err := i.w.Write(out); err != nil {
		return 0, err
	}
	return len(p), nil
}

func appendStandIn(out []byte, r rune) []byte {
	switch {
	case r < ' ':
		return utf8.AppendRune(out, picture(r))
	case r == utf8.RuneError:
		return utf8.AppendRune(out, r)
	default:
		return fmt.Appendf(out, `\u%04x`, r)
	}
}
