package memory

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/jsonx"
	"rein/internal/proptest"
	"rein/internal/secret"
	"rein/llm"
	"rein/session"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newProject(t testing.TB) (*config.Config, *Index) {
	cfg, err := config.Load(config.Options{Dir: t.TempDir(), Env: []string{"HOME=" + t.TempDir()}})
	must(t, err)
	index := NewIndex(cfg, "")
	t.Cleanup(func() { must(t, index.Close()) })
	return cfg, index
}

func said(from, text string) *session.Record {
	return session.NewMessage(from, llm.UserMessage(llm.Text(text)))
}

// putSession writes a log without the wait for the disk that a real one has.
func putSession(t testing.TB, cfg *config.Config, id string, records ...*session.Record) string {
	log := jsonx.Line(session.Header{Type: "session", Version: session.Version, ID: id, Dir: cfg.Dir})
	for _, r := range records {
		log = append(log, jsonx.Line(r)...)
	}
	path := filepath.Join(string(cfg.Sessions()), id, "log.jsonl")
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, log, 0o600))
	return path
}

func found(t testing.TB, index *Index, query string) string {
	t.Helper()
	hits, err := index.Search(t.Context(), query)
	must(t, err)
	var names []string
	for _, hit := range hits {
		names = append(names, hit.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestNoTextIsLost(t *testing.T) {
	cfg, _ := newProject(t)
	notes := ProjectNotes(cfg)
	var writers sync.WaitGroup
	for i := range 12 {
		writers.Go(func() {
			if _, _, err := notes.Save("Same Name", fmt.Sprint("text ", i)); err != nil {
				t.Error(err)
			}
			if i%3 == 0 {
				_, _ = notes.Forget("same-name") // another may have
			}
		})
	}
	writers.Wait()
	texts := map[string]bool{}
	for _, path := range append(notes.past("same-name"), filepath.Join(notes.Dir, "same-name.md")) {
		if text, err := os.ReadFile(path); err == nil {
			texts[string(text)] = true
		}
	}
	if len(texts) != 12 {
		t.Errorf("%d of 12 texts are left: %v", len(texts), texts)
	}
}

func TestAUserNoteNeedsAYes(t *testing.T) {
	cfg, _ := newProject(t)
	log, err := cfg.Sessions().Create(cfg.Dir)
	must(t, err)
	a, err := agent.New(agent.Config{Log: log, Mechanisms: []agent.Mechanism{New(cfg)}})
	must(t, err)
	defer a.Close()
	for _, choice := range []string{"no", "yes"} {
		a.Listen(func(e agent.Event) {
			if q, ok := e.What.(agent.Question); ok {
				if err := a.Answer(q.ID, agent.Answer{Keys: []string{choice}}); err != nil || q.Detail != "Be brief." {
					t.Errorf("asked %+v: %v", q, err)
				}
			}
		})
		result := a.Invoke(t.Context(), toolName, input{Action: "save", Name: "style", Text: "Be brief.", Scope: "user"}, agent.Advice{})
		if _, err := UserNotes(cfg).Find("style"); (err == nil) != (choice == "yes") || result.IsError != (choice == "no") {
			t.Errorf("after %s: %v, %v", choice, result.Content, err)
		}
	}
}

func TestSearch(t *testing.T) {
	cfg, index := newProject(t)
	putSession(t, cfg, "en", said("user", "The Café's migrations fail in db/schema.go"), said("model", "NOT near the lock"), said("tool", "ignored"))
	putSession(t, cfg, "zh", said("user", "数据库迁移失败了，用Redis加锁"))
	putSession(t, cfg, "other", said("user", "库存的数字。데이터베이스를 ＡＢＣ"))
	for query, want := range map[string]string{
		"MIGRATION cafe": "en/1", "schema.go": "en/1", "ignored": "", "migration unheard": "en/1",
		"锁": "zh/1", "库": "other/1 zh/1", "迁移": "zh/1", "数据库": "zh/1", "据数": "", "redis": "zh/1", "迁移为什么会失败": "zh/1",
		"데이터베이스": "other/1", "abc": "other/1",
		"NOT": "en/1", `"near(`: "en/1", "words:lock*": "", "-lock ^the": "en/1",
	} {
		if got := found(t, index, query); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

// The files are the judge: after any changes, the index finds what they hold.
func TestIndexFollowsTheFiles(t *testing.T) {
	cfg, index := newProject(t)
	words, texts, clock := []string{"alpha", "beta", "词"}, map[string][]string{}, time.Now()
	proptest.Check(t, func(r *rapid.T) {
		id, word := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(r, "id"), rapid.SampledFrom(words).Draw(r, "word")
		switch rapid.IntRange(0, 7).Draw(r, "change") {
		case 0:
			texts[id] = nil
		case 1:
			texts[id] = []string{word}
		case 2:
			_, err := index.Rebuild(t.Context())
			must(t, err)
		default:
			texts[id] = append(texts[id], word)
		}
		var records []*session.Record
		for _, text := range texts[id] {
			records = append(records, said("user", text+strings.Repeat(" filler", 500)))
		}
		path := putSession(t, cfg, id, records...)
		clock = clock.Add(time.Second)
		if must(t, os.Chtimes(path, clock, clock)); records == nil {
			must(t, os.Remove(path))
		}
		got := found(t, index, word)
		for id, has := range texts {
			if strings.Contains(got, id+"/") != slices.Contains(has, word) {
				r.Fatalf("%s is found in %q; the sessions hold %v", word, got, texts)
			}
		}
	})
}

func TestOnlyABacklogIsIndexedAhead(t *testing.T) {
	cfg, index := newProject(t)
	putSession(t, cfg, "small", said("user", "little"))
	must(t, index.prepare(t.Context()))
	if _, err := os.Stat(cfg.ProjectState); err == nil {
		t.Fatal("the database was opened for a small backlog")
	}
	path := putSession(t, cfg, "large", said("user", "much"), said("tool", strings.Repeat("x", smallBacklog)))
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	cancelled, cancel := context.WithCancel(t.Context())
	if cancel(); index.prepare(cancelled) == nil {
		t.Error("it went on after it was cancelled")
	}
	must(t, index.prepare(t.Context()))
	must(t, index.use(t.Context(), func() error {
		stamps, err := index.stamps(t.Context())
		if len(stamps) != 2 {
			t.Errorf("indexed %v", stamps)
		}
		return err
	}))
	if err := NewIndex(cfg, "").prepare(cancelled); err != nil {
		t.Errorf("there was nothing to do, yet it began: %v", err)
	}
}

func FuzzSearch(f *testing.F) {
	cfg, index := newProject(f)
	putSession(f, cfg, "a", said("user", "İstanbul 数据库 near"))
	f.Add(`"a" NEAR(b, 2) c:* 数据İ` + "\x00\xff")
	f.Fuzz(func(t *testing.T, text string) {
		words, _ := terms(text)
		if _, err := index.Search(t.Context(), text); err != nil && len(words) > 0 && len(text) <= maxQuery {
			t.Fatal(err)
		}
		if got := excerpt(text, words); utf8.ValidString(text) && !utf8.ValidString(got) {
			t.Fatalf("the excerpt %q splits a character", got)
		}
		if long := strings.Repeat(text, 1+2*passageSize/(1+len(text))); strings.Join(cut(long), "") != long {
			t.Fatal("the passages are not the text")
		}
		Gist(secret.Redact(text, nil))
	})
}

// BenchmarkSearch has 1,000 sessions of 20 steps, each with 10 KB of words
// and 40 KB of results. A fifth are in Chinese.
func BenchmarkSearch(b *testing.B) {
	cfg, index := newProject(b)
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 2, 20000)
	for i := range 1000 {
		var records []*session.Record
		for range 20 {
			var text strings.Builder
			for text.Len() < 500 {
				if i%5 == 0 {
					text.WriteRune('一' + rune(zipf.Uint64()%3000))
				} else {
					fmt.Fprintf(&text, "word%d ", zipf.Uint64())
				}
			}
			records = append(records, said("model", text.String()), said("tool", strings.Repeat("a line of output\n", 120)))
		}
		putSession(b, cfg, fmt.Sprint(i), records...)
	}
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			_, err := index.Rebuild(b.Context())
			must(b, err)
		}
	})
	for name, query := range map[string]string{
		"rare": "word9000", "everywhere": "word0 word1", "loose": "word0 word1 word2 word50 absent", "character": "一", "sentence": "一丁七万丈三上下不与",
	} {
		b.Run(name, func(b *testing.B) {
			found(b, index, query)
			for b.Loop() {
				fresh := NewIndex(cfg, "") // as in a new process
				if found(b, fresh, query) == "" {
					b.Fatal("nothing was found")
				}
				must(b, fresh.Close())
			}
		})
	}
}
