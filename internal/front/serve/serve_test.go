package serve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"rein/internal/proptest"
)

func TestRoutesAreThoseDescribed(t *testing.T) {
	var description struct{ Paths map[string]map[string]any }
	if err := yaml.Unmarshal([]byte(embedded("openapi.yaml")), &description); err != nil {
		t.Fatal(err)
	}
	var described []string
	for path, item := range description.Paths {
		for method := range item {
			if method != "parameters" {
				described = append(described, strings.ToUpper(method)+" "+path)
			}
		}
	}
	slices.Sort(described)
	if routes := slices.Sorted(maps.Keys(new(server).routes())); !slices.Equal(routes, described) {
		t.Errorf("routes:    %q\ndescribed: %q", routes, described)
	}
}

func TestSpendIsByTheDay(t *testing.T) {
	folder, now := t.TempDir(), time.Date(2027, 1, 1, 23, 59, 0, 0, time.UTC)
	open := func() *spend {
		s, err := openSpend(folder, 1, func() time.Time { return now })
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	open().add(0.75)
	s := open()
	within, cancel := s.while(t.Context())
	defer cancel()
	if s.check() != nil || within.Err() != nil {
		t.Error("stopped under the limit")
	}
	if s.add(0.25); s.check() == nil || open().check() == nil || within.Err() == nil {
		t.Error("not stopped at the limit")
	}
	if now = now.Add(-48 * time.Hour); s.check() == nil {
		t.Error("renewed by a clock that was set back")
	}
	if now = now.Add(49 * time.Hour); s.check() != nil || open().today() != 0 {
		t.Error("not renewed on the next day")
	}
}

func TestSpendThatCannotBeRecordedStopsMore(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "spend")
	s, err := openSpend(folder, 1, time.Now)
	if err != nil || os.Remove(folder) != nil {
		t.Fatal(err)
	}
	if s.add(0.5); s.check() == nil {
		t.Error("it goes on")
	}
	if os.Mkdir(folder, 0o700) != nil || s.check() != nil {
		t.Error("it does not recover")
	}
	if again, err := openSpend(folder, 1, time.Now); err != nil || again.today() != 0.5 {
		t.Errorf("the amount is lost: %v", err)
	}
}

func TestAnExposedServerKnowsItsAddressesAndNoOtherNames(t *testing.T) {
	d := &door{exposed: true, names: []string{"localhost"}, at: &net.TCPAddr{Port: 7}}
	if !d.knows("192.0.2.1:7") || d.knows("other.test:7") || d.knows("") {
		t.Error("it takes a name for an address, or the reverse")
	}
	if rules := d.rulesAgainst(); !slices.Contains(rules, "Net(127.0.0.1:7)") {
		t.Errorf("its own addresses are not among %q", rules)
	}
}

// growing is a file that is being written.
type growing struct{ text []byte }

func (g *growing) ReadAt(p []byte, at int64) (int, error) {
	return bytes.NewReader(g.text).ReadAt(p, at)
}

func TestTailGivesEachRecordOnceHoweverTheLogArrives(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		end := rapid.SampledFrom([]string{"\n", "\r\n", "\n\n"}).Draw(t, "end")
		whole, want, got := "\uFEFF"+`{"type":"session"}`+end, "", ""
		for seq := range rapid.IntRange(0, 8).Draw(t, "records") {
			line := fmt.Sprintf(`{"seq":%d,"text":"%s"}`, seq+1, strings.Repeat("é", rapid.IntRange(0, 5000).Draw(t, "size")))
			whole, want = whole+line+end, want+line
		}
		file := new(growing)
		log := newTail(file)
		read := func(last int) {
			if err := log.read(last, func(_ int, line []byte) error { got += string(line); return nil }); err != nil {
				t.Fatal(err)
			}
		}
		for len(file.text) < len(whole) {
			file.text = []byte(whole[:rapid.IntRange(min(len(file.text)+7, len(whole)), len(whole)).Draw(t, "written")])
			read(rapid.IntRange(0, 9).Draw(t, "head"))
		}
		if read(math.MaxInt); got != want {
			t.Fatalf("got %.200s", got)
		}
	})
}

func TestDeltasAddUpHoweverSeldomAClientLooks(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		var state live
		var out bytes.Buffer
		c, shown := &stream{out: &out}, ""
		t.Repeat(map[string]func(*rapid.T){
			"delta": func(t *rapid.T) { state.draft.text = append(state.draft.text, rapid.String().Draw(t, "text")...) },
			"drop":  func(*rapid.T) { state.dropDraft() },
			"look": func(t *rapid.T) {
				out.Reset()
				var d delta
				if c.sendDraft(state.draft) == nil && out.Len() > 0 && json.Unmarshal(bytes.TrimPrefix(out.Bytes(), []byte("event: delta\ndata: ")), &d) != nil {
					t.Fatalf("sent %q", &out)
				}
				if d.Reset {
					shown = ""
				}
				if shown += d.Text; shown != string(state.draft.text) {
					t.Fatalf("shown %q of %q", shown, state.draft.text)
				}
			},
		})
	})
}

func FuzzTailYieldsOnlyLinesOfJSON(f *testing.F) {
	f.Add([]byte("{\"seq\":1,\r\"a\":\"\\n\"}\r\n{\"seq\":1}\n{\"seq\":2\n"))
	f.Fuzz(func(t *testing.T, log []byte) {
		last := 0
		_ = newTail(bytes.NewReader(log)).read(math.MaxInt, func(seq int, line []byte) error {
			if seq <= last || !json.Valid(line) || bytes.ContainsAny(line, "\r\n") {
				t.Fatalf("record %d after %d: %q", seq, last, line)
			}
			last = seq
			return nil
		})
	})
}
