package plan

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"rein/agent"
	"rein/internal/jsonx"
	"rein/internal/proptest"
	"rein/llm"
	"rein/session"
)

func said(from, text string) *session.Record {
	return session.NewMessage(from, llm.UserMessage(llm.Text(text)))
}

func ended(reason agent.Reason) *session.Record { return agent.Stopped.New(agent.Stop{Reason: reason}) }

func TestTodoWriteIsSmall(t *testing.T) {
	if spec := jsonx.Encode(Todos().Tools[0].Spec()); len(spec) > 600 {
		t.Errorf("%d bytes: %s", len(spec), spec)
	}
}

func TestWhatCountsAsTheTask(t *testing.T) {
	const (
		port = "Port the parser to Go, and keep its public API."
		docs = "Now write the manual, with an example of each flag."
	)
	for _, c := range []struct {
		after         agent.Reason
		prompts, want []string
	}{
		{agent.Completed, []string{port, docs}, []string{docs}},
		{agent.Completed, []string{"hi", port, "yes, go ahead"}, []string{port, "yes, go ahead"}},
		{agent.Interrupted, []string{port, docs}, []string{port, docs}},
		{agent.Interrupted, []string{port, "go on", "go on", "", "go on"}, []string{port, "go on"}},
		{agent.Interrupted, []string{port, docs, "go on", "and on", "on"}, []string{port, docs, "on"}},
	} {
		var got course
		for _, prompt := range c.prompts {
			got.observe(said(session.FromUser, prompt))
			got.observe(said(session.FromModel, "ok"))
			got.observe(ended(c.after))
			got.observe(&session.Record{Epoch: &session.Epoch{Drop: 2}}) // as a run that only compacts does
			got.observe(ended(agent.Completed))
		}
		if !slices.Equal(got.requests, c.want) {
			t.Errorf("%q, each %s: got %q, want %q", c.prompts, c.after, got.requests, c.want)
		}
	}
}

func TestCompactionPutsOffTheReminder(t *testing.T) {
	c := course{requests: []string{"task"}, steps: remindEvery}
	if c.observe(&session.Record{Epoch: &session.Epoch{}}); c.remind(nil) == nil {
		t.Error("an epoch that drops nothing put it off")
	}
	if c.observe(&session.Record{Epoch: &session.Epoch{Drop: 9}}); c.remind(nil) != nil {
		t.Error("it came straight after a compaction")
	}
}

func TestReminderIsShortAndEndsWithTheLatestRequest(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.StringMatching(`[a-c界][a-c界 \n]{0,9}`).Draw(t, "piece"), rapid.IntRange(1, 200).Draw(t, "times"))
	})
	proptest.Check(t, func(t *rapid.T) {
		var c course
		prompts := rapid.SliceOfN(text, 1, 12).Draw(t, "prompts")
		for _, prompt := range prompts {
			c.observe(said(session.FromModel, "ok"))
			c.observe(ended(rapid.SampledFrom([]agent.Reason{agent.Completed, agent.Interrupted}).Draw(t, "ending")))
			c.observe(said(session.FromUser, prompt))
		}
		var list List
		for _, content := range rapid.SliceOfN(text, 0, 20).Draw(t, "todos") {
			list = append(list, Todo{Content: content})
		}
		before := slices.Clone(list)
		c.steps = remindEvery
		note := c.remind(list)[0].Message.Text()
		if len(note) > 1700 || strings.ContainsRune(note, utf8.RuneError) || !strings.Contains(note, excerpt(prompts[len(prompts)-1])+"\n") {
			t.Fatalf("%d bytes: %s", len(note), note)
		}
		if !slices.Equal(list, before) {
			t.Fatal("the reminder changed the list")
		}
	})
}

// BenchmarkStep is what the list and the reminders add to one step.
func BenchmarkStep(b *testing.B) {
	m, reply := Todos(), said(session.FromModel, "")
	m.Observe(said(session.FromUser, "Port the parser."))
	m.Observe(Listed.New(slices.Repeat(List{{Content: "an item", Status: "pending"}}, 20)))
	for b.Loop() {
		m.Observe(reply)
		notes, _ := m.BeforeStep(b.Context(), nil)
		for _, note := range notes {
			m.Observe(note)
		}
	}
}
