package tui

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"rein/agent"
	"rein/internal/front/messages/fronttest"
	"rein/internal/front/tui/transcript"
)

func TestTabThatWasMeantToQueueDoesNotTurnToAQuestion(t *testing.T) {
	u := &ui{job: new(job)}
	u.transcript, u.history.Path = new(transcript.Transcript), t.TempDir()+"/history"
	u.draft.Set("later")
	u.ask(&panel{choices: yesOrNo("Yes", "No"), answer: func(a agent.Answer) { t.Errorf("it was answered with %v", a) }})
	u.panels[0].shown = time.Now().Add(time.Hour) // however slow this test is
	u.key(key{name: "tab"})
	u.key(key{text: "1"})
	if !slices.Equal(u.queued, []string{"later"}) || u.draft.Text() != "1" {
		t.Errorf("%q is queued, and the draft is %q", u.queued, u.draft.Text())
	}
}

func TestWordsAreNotCopiedForEachWord(t *testing.T) {
	line := strings.Repeat("word ", 20_000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	words(line)
	runtime.ReadMemStats(&after)
	if n := int(after.TotalAlloc - before.TotalAlloc); n > 100*len(line) {
		t.Errorf("%d bytes were allocated for %d", n, len(line))
	}
}

func TestAQuestionGoesWhenItsAskerStops(t *testing.T) {
	u := opened(t, fronttest.New(t))
	defer u.agent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	ended := make(chan error)
	go func() {
		_, err := u.agent.Ask(ctx, agent.Question{Title: "Connect?"})
		ended <- err
	}()
	u.await(func() bool { return len(u.panels) > 0 })
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if u.mail.deliver(); len(u.panels) > 0 {
		t.Error("the question is still shown")
	}
}

func FuzzWords(f *testing.F) {
	f.Add(`look at @"a b.png" and 'c d' e\ f @" '`, "a b/c.go")
	f.Fuzz(func(t *testing.T, line, path string) {
		if got := words(line); !strings.ContainsAny(line, "\"'\\\x00") && !slices.Equal(got, strings.Fields(line)) {
			t.Errorf("%q gives %q", line, got)
		}
		odd := func(r rune) bool { return r != ' ' && unicode.IsSpace(r) || strings.ContainsRune("\"\\\x00", r) }
		if got := words(mention(path)); !strings.ContainsFunc(path, odd) && !slices.Equal(got, []string{"@" + path}) {
			t.Errorf("the mention of %q is read as %q", path, got)
		}
	})
}
