package serve

import (
	"errors"
	"io"
	"math"
	"os"
	"testing"

	"rein/agent"
	"rein/internal/front/messages/fronttest"
)

// BenchmarkResume opens a resting session, and gives a client all of it.
func BenchmarkResume(b *testing.B) {
	fronttest.Sizes(b, 10_000, func(b *testing.B, p fronttest.Project, steps int) {
		h := &hosted{server: &server{Options: Options{Agent: p.Options}, life: b.Context(), chores: make(chan struct{}, 1)}}
		h.ID = p.AddSession(b, steps)
		for b.Loop() {
			a, err := h.open()
			if err != nil {
				b.Fatal(err)
			}
			file, err := os.Open(a.LogPath())
			if err == nil {
				err = (&stream{out: io.Discard, log: newTail(file)}).catchUp(moment{head: math.MaxInt})
			}
			if err = errors.Join(err, file.Close(), a.Close()); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func TestAQuestionThatIsWithdrawnNoLongerWaits(t *testing.T) {
	h := &hosted{live: live{questions: []question{{ID: "gone"}, {ID: "open"}}}}
	h.hear(nil, agent.Event{What: agent.Withdrawn("gone")})
	if len(h.questions) != 1 || h.questions[0].ID != "open" {
		t.Errorf("%v are open", h.questions)
	}
}
