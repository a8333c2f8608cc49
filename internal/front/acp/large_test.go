package acp

import (
	"bytes"
	"io"
	"os"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"rein/internal/front/messages/fronttest"
	"rein/internal/front/messages/host"
	"rein/internal/jsonx"
)

// serving returns a function that has a server act on a request, and waits until all is written to out.
func serving(tb testing.TB, p fronttest.Project, out io.Writer) func(method string, params object) {
	s := &server{Options: Options{Agent: p.Options}, ctx: tb.Context(), threads: map[string]*thread{}}
	s.conn = host.NewConn(out, func(err error) { tb.Error(err) })
	return func(method string, params object) {
		params["cwd"] = p.Config.Dir
		if err := s.handle(request{ID: []byte("1"), Method: method}, string(jsonx.Encode(params))); err != nil {
			tb.Fatal(err)
		}
		_ = s.conn.Flush(tb.Context()) // a failure has been reported
	}
}

func BenchmarkLoad(b *testing.B) {
	fronttest.Sizes(b, 10_000, func(b *testing.B, p fronttest.Project, steps int) {
		id, call := p.AddSession(b, steps), serving(b, p, io.Discard)
		for b.Loop() {
			call("session/load", object{"sessionId": id})
			call("session/close", object{"sessionId": id})
		}
	})
}

// listAll goes through the pages, and calls between after each.
func listAll(tb testing.TB, p fronttest.Project, between func()) map[string]bool {
	var out bytes.Buffer
	ids, call := map[string]bool{}, serving(tb, p, &out)
	for cursor := ""; ; out.Reset() {
		call("session/list", object{"cursor": cursor})
		for _, id := range gjson.GetBytes(out.Bytes(), "result.sessions.#.sessionId").Array() {
			ids[id.Str] = true
		}
		if cursor = gjson.GetBytes(out.Bytes(), "result.nextCursor").Str; cursor == "" {
			return ids
		}
		between()
	}
}

func BenchmarkListAll(b *testing.B) {
	fronttest.Sizes(b, 5000, func(b *testing.B, p fronttest.Project, sessions int) {
		for range sessions {
			p.AddSession(b, 1)
		}
		for b.Loop() {
			listAll(b, p, func() {})
		}
	})
}

func TestASessionThatIsWrittenToBetweenPagesIsListed(t *testing.T) {
	p := fronttest.New(t)
	for range pageSize + 1 {
		p.AddSession(t, 0)
	}
	entries, err := p.Config.Sessions().List("")
	ids := listAll(t, p, func() { err = os.Chtimes(entries[pageSize].Path, time.Time{}, time.Now().Add(time.Hour)) })
	if len(ids) != pageSize+1 || err != nil {
		t.Errorf("%d sessions are listed, %v", len(ids), err)
	}
}
