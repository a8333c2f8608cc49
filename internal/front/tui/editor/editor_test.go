package editor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"rein/internal/front/tui/text"
	"rein/internal/proptest"
)

func TestKeys(t *testing.T) {
	for _, c := range []struct{ start, keys, want string }{
		{"a👨‍👩‍👧", "backspace", "a|"},
		{"one two-three", "ctrl+w", "one |"},
		{"one two-three", "alt+backspace ctrl+a ctrl+y", "three|one two-"},
		{"一二\n三", "home left left ctrl+k ctrl+k", "一|三"},
		{"one two", "home alt+f alt+d", "one|"},
		{"keep", "ctrl+u ctrl+_", "keep|"},
	} {
		var e Editor
		e.Set(c.start)
		for key := range strings.FieldsSeq(c.keys) {
			e.Key(key)
		}
		if got := e.Before() + "|" + e.text[e.caret:]; got != c.want {
			t.Errorf("%q after %s is %q, want %q", c.start, c.keys, got, c.want)
		}
	}
}

func TestNoKeyBreaksACharacterOrAFoldedPaste(t *testing.T) {
	keys := strings.Fields("left right home end alt+b alt+f backspace delete ctrl+w alt+d ctrl+u ctrl+k ctrl+y ctrl+_")
	proptest.Check(t, func(t *rapid.T) {
		var e Editor
		t.Repeat(map[string]func(*rapid.T){
			"key": func(t *rapid.T) { e.Key(rapid.SampledFrom(keys).Draw(t, "key")) },
			"type": func(t *rapid.T) {
				e.Insert(rapid.SampledFrom([]string{"x", " ", "\n", "中文", "\t"}).Draw(t, "text"))
			},
			"paste": func(*rapid.T) { e.Paste(strings.Repeat("x\n", 10)) },
			"row":   func(t *rapid.T) { e.MoveRow(rapid.SampledFrom([]int{-1, 1}).Draw(t, "by")) },
			"": func(t *rapid.T) {
				lines, x, y := e.View(10, 3)
				if !utf8.ValidString(e.Before()) || strings.ContainsAny(e.Unfold(e.Text()), "[]") || x > 10 || y < 0 || y >= len(lines) {
					t.Fatalf("%q, with the caret at %d: %d, %d", e.text, e.caret, x, y)
				}
			},
		})
	})
}

func TestHistoryKeepsTheDraftAndPassesOverDamage(t *testing.T) {
	h := History{Path: filepath.Join(t.TempDir(), "history")}
	if err := os.WriteFile(h.Path, []byte("{torn\r\n\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, sent := range []string{"a", "b\nc", "a"} {
		if err := h.Add(sent); err != nil {
			t.Fatal(err)
		}
	}
	var e Editor
	var got []string
	e.Set("draft")
	for _, by := range []int{1, 1, 1, -1, -1, -1} {
		h.Step(&e, by)
		got = append(got, e.Text())
	}
	if want := []string{"a", "b\nc", "b\nc", "a", "draft", "draft"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHistoryKeepsWhatWasTypedOverAnEntry(t *testing.T) {
	h, e := History{entries: []string{"sent"}}, new(Editor)
	h.Step(e, 1)
	e.Insert(" and more")
	h.Step(e, -1)
	if h.Step(e, 1); e.Text() != "sent and more" {
		t.Errorf("got %q", e.Text())
	}
}

func TestUndoGoesBackThroughEachText(t *testing.T) {
	var e Editor
	e.Set("one")
	e.Insert(" ")
	e.Insert("t")
	e.Insert("wo")
	e.Key("home")
	e.Insert("中")
	e.Key("ctrl+k")
	for _, want := range []string{"中one two", "one two", "one", ""} {
		if e.Key("ctrl+_"); e.Text() != want {
			t.Errorf("got %q, want %q", e.Text(), want)
		}
	}
}

func TestALongDraftLooksAsIfItWereLaidOutWhole(t *testing.T) {
	var e Editor
	for i := range 300 {
		e.Insert(fmt.Sprint("line ", i, strings.Repeat(" 中文", i%9), "\n"))
	}
	whole := text.Wrap(20, text.Plain.Of(e.text))
	for row := len(whole) - 1; row >= 0; row-- {
		lines, _, y := e.View(20, 12)
		for i, line := range lines {
			if want := whole[row-y+i].String(); len(lines) != 12 || line.String() != want {
				t.Fatalf("at row %d, %d rows show, with %q for %q", row, len(lines), line.String(), want)
			}
		}
		if moved := e.MoveRow(-1); moved != (row > 0) {
			t.Fatalf("at row %d, moved is %v", row, moved)
		}
	}
}

// BenchmarkKey types, deletes and draws in a draft of many lines, and of one.
func BenchmarkKey(b *testing.B) {
	for _, end := range []string{"\n", " "} {
		for _, size := range []int{10_000, 1_000_000} {
			b.Run(fmt.Sprintf("%q/%d", end, size), func(b *testing.B) {
				var e Editor
				e.Set(strings.Repeat("some words of a long paste, and 中文."+end, size/40))
				for b.ReportAllocs(); b.Loop(); {
					e.Insert(" ")
					e.Key("backspace")
					e.View(100, 12)
				}
			})
		}
	}
}

func TestHistoryGivesBackALargeDraftAndWhatCameBefore(t *testing.T) {
	h, large := History{Path: filepath.Join(t.TempDir(), "history")}, strings.Repeat("x", 2<<20)
	if err := errors.Join(h.Add("small"), h.Add(large)); err != nil {
		t.Fatal(err)
	}
	if got := h.Entries(); !slices.Equal(got, []string{large, "small"}) {
		t.Errorf("%d entries", len(got))
	}
}
