package shell

import (
	"bytes"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"rein/internal/cmdline"
)

// What is judged must be what bash would give the command.
func FuzzWithInputKeepsTextAsText(f *testing.F) {
	for _, seed := range []string{"plain\n", "it's '\\'' \"$HOME\" `date` $(date)\n\n", "'; echo out #", "}\n\\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, "\x00\r\x01\x7f") || !utf8.ValidString(text) {
			t.Skip("the judge takes these for unknown code, or bash for its own marks")
		}
		for _, command := range []string{"cat", "cat # a comment"} {
			code := withInput(command, text)
			if !cmdline.Parse(code).ReadOnly() {
				t.Fatalf("the judge finds code in %q", code)
			}
			out, err := exec.CommandContext(t.Context(), "bash", "-c", code).Output()
			if want := strings.TrimSuffix(text, "\n") + "\n"; err != nil || string(out) != want {
				t.Fatalf("%q printed %q, %v", code, out, err)
			}
		}
	})
}

func FuzzWatchFindsALineHoweverItArrives(f *testing.F) {
	f.Add(uint16(0), uint16(1), uint16(0))
	f.Add(uint16(9000), uint16(7), uint16(9000)) // from the file
	f.Add(uint16(3), uint16(5), uint16(4))
	f.Fuzz(func(t *testing.T, noise, chunk, watchAt uint16) {
		l := &live{out: &output{spills: &spills{dir: t.TempDir()}}}
		defer func() { l.take().finish() }()
		text := []byte(strings.Repeat("ready?\n", int(noise)) + "\x1b[1mready\x1b[0m now\r\nready now!\n")
		early := min(len(text), int(watchAt)*7+3)
		_, _ = l.Write(text[:early])
		line, stop := l.watch(regexp.MustCompile(`^ready now`))
		defer stop()
		for rest := bytes.NewBuffer(text[early:]); rest.Len() > 0; {
			_, _ = l.Write(rest.Next(int(chunk) + 1))
		}
		if len(line) != 1 || <-line != "ready now" {
			t.Fatal("the first line that matches was not found")
		}
	})
}

func BenchmarkWatchedFlood(b *testing.B) {
	l := &live{out: &output{spills: &spills{dir: b.TempDir()}}}
	_, stop := l.watch(regexp.MustCompile(`listening on \d+`))
	defer stop()
	chunk := []byte(strings.Repeat("GET /index.html 200 3ms, from the cache, with nothing to report\n", 1024))
	b.SetBytes(int64(len(chunk)))
	b.ReportAllocs()
	for b.Loop() {
		_, _ = l.Write(chunk)
	}
}
