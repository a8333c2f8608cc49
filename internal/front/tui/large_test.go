package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"rein/internal/front/messages/fronttest"
)

// opened returns a terminal that draws nothing, in a project.
func opened(tb testing.TB, p fronttest.Project) *ui {
	u := &ui{ctx: tb.Context(), display: new(plain)}
	u.Agent, u.mail.arrived = p.Options, make(chan struct{}, 1)
	if err := u.configure(); err != nil {
		tb.Fatal(err)
	}
	if err := u.open(u.Agent); err != nil {
		tb.Fatal(err)
	}
	return u
}

func (u *ui) await(done func() bool) {
	for u.mail.deliver(); !done(); u.mail.deliver() {
		<-u.mail.arrived
	}
}

func BenchmarkResume(b *testing.B) {
	fronttest.Sizes(b, 10_000, func(b *testing.B, p fronttest.Project, steps int) {
		p.Options.Resume = p.AddSession(b, steps)
		for b.Loop() {
			u := opened(b, p)
			u.transcript.Refresh(100)
			u.transcript.View(30)
			u.agent.Close()
		}
	})
}

// BenchmarkPrint is what leaving costs, and the start of the inline screen.
func BenchmarkPrint(b *testing.B) {
	fronttest.Sizes(b, 10_000, func(b *testing.B, p fronttest.Project, steps int) {
		p.Options.Resume = p.AddSession(b, steps)
		u := opened(b, p)
		defer u.agent.Close()
		for width := 100; b.Loop(); width ^= 1 { // at another width, each block is laid out anew
			t := *u.transcript
			t.Refresh(width)
			t.Unprinted()
		}
	})
}

func BenchmarkSessionPicker(b *testing.B) {
	fronttest.Sizes(b, 5000, func(b *testing.B, p fronttest.Project, sessions int) {
		for range sessions {
			p.AddSession(b, 1)
		}
		u := opened(b, p)
		defer u.agent.Close()
		for b.Loop() {
			u.resume("")
			u.await(func() bool { return u.picker.filled })
			u.key(key{text: "t"})
			if u.picker.view(100, 30); len(u.picker.items) != sessions {
				b.Fatalf("%d items", len(u.picker.items))
			}
		}
	})
}

// benchmarkMenu measures opening the menu, and a key once it is open.
func benchmarkMenu(b *testing.B, p fronttest.Project, mark string, items int) {
	u := opened(b, p)
	defer u.agent.Close()
	b.Run("open", func(b *testing.B) {
		for b.ReportAllocs(); b.Loop(); {
			u.key(key{name: "ctrl+u"})
			u.key(key{text: mark})
			u.await(func() bool { return len(*u.menu.source) >= items })
		}
	})
	b.Run("key", func(b *testing.B) {
		u.key(key{name: "ctrl+u"})
		u.key(key{text: mark + "s"})
		u.await(func() bool { return len(*u.menu.source) >= items })
		keys := []key{{text: "1"}, {name: "backspace"}}
		for i := 0; b.Loop(); i++ {
			u.key(keys[i%2])
			u.menu.view(100, menuRows)
		}
	})
}

func BenchmarkFileMenu(b *testing.B) {
	fronttest.Sizes(b, 100_000, func(b *testing.B, p fronttest.Project, files int) {
		for i := range files {
			p.Put(b, fmt.Sprintf("src/Part%d/file_%d.go", i/100, i), "")
		}
		benchmarkMenu(b, p, "@", files)
	})
}

func BenchmarkSlashMenu(b *testing.B) {
	fronttest.Sizes(b, 200, func(b *testing.B, p fronttest.Project, skills int) {
		for i := range skills {
			p.Put(b, fmt.Sprintf(".rein/skills/s%d/SKILL.md", i), "---\ndescription: Does a thing.\n---\n"+strings.Repeat("Do it well.\n", 400))
		}
		benchmarkMenu(b, p, "/", len(commands())+skills)
	})
}

func TestTheMenuOffersTheBestOfManyMatches(t *testing.T) {
	var source []completion
	for i := range 5 * menuItems {
		source = append(source, newCompletion(strings.Repeat("x", i*7%(5*menuItems))+"/A", "", ""))
	}
	m := menu{word: "@a", source: &source}
	m.rank()
	var sizes, want []int
	for i := range menuItems {
		sizes, want = append(sizes, len(m.items[i].label)), append(want, i+len("/A"))
	}
	if len(m.items) != menuItems || !slices.Equal(sizes, want) {
		t.Errorf("%d items, of the sizes %v", len(m.items), sizes)
	}
}
