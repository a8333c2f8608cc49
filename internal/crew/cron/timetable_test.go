package cron

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

// sitting is a session that is open in a front.
type sitting struct {
	*rig
	agent *agent.Agent
	table *Timetable
	leave func()
}

func (r *rig) sit(log *session.Log, err error) *sitting {
	r.Helper()
	r.must(err)
	s := &sitting{rig: r, table: New(Options{Config: r.cfg, Session: log.ID, Standby: true, Halts: []agent.Reason{"max_turns"}})}
	s.agent, err = r.newAgent(log, s.table.Mechanism())
	r.must(err)
	s.table.Serve(s.agent)
	s.leave = r.background(func(ctx context.Context) {
		for ctx.Err() == nil && s.agent.Wait(ctx) == nil {
			s.agent.Run(ctx)
		}
		if err := s.agent.Close(); err != nil {
			r.Error(err)
		}
	})
	return s
}

func (r *rig) newSitting() *sitting { return r.sit(r.cfg.Sessions().Create(r.cfg.Dir)) }

// use has the model call a tool, and returns the result.
func (s *sitting) use(tool string, input map[string]any) (result string) {
	called := false
	s.answer(func(_ context.Context, req llm.Request) (*llm.Message, error) {
		if called {
			result = llm.JoinText(req.Messages[len(req.Messages)-1].Content[0].Content)
			return done(), nil
		}
		called = true
		return calling(tool, input), nil
	})
	s.agent.Send(agent.Prompt("Go."))
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reply, s.asked = nil, nil
	return result
}

func (s *sitting) create(cron string) string {
	return s.use("CronCreate", map[string]any{"cron": cron, "prompt": "Look at the build."})
}

func TestSessionJobAcrossDaylightSavingAndResume(t *testing.T) {
	onFakeClock(t, "2027-03-12 12:00", func(r *rig) {
		s := r.newSitting()
		r.has(s.create("TZ=America/New_York 30 2 * * *"), "Saved job s1", "will wake you")
		r.until("2027-03-15 12:00")
		r.wasAsked("03-13 07:30", "03-14 07:00", "03-15 06:30")

		s.leave()
		s = r.sit(session.Open(s.agent.LogPath()))
		r.until("2027-03-15 13:00")
		r.wasAsked()

		s.leave()
		r.until("2027-03-20 12:00")
		s = r.sit(session.Open(s.agent.LogPath()))
		r.until("2027-03-21 12:00")
		r.wasAsked("03-20 12:00", "03-21 06:30") // five missed times make one run
		r.has(s.table.keep(), "s1", "Look at the build.")

		r.has(s.use("CronDelete", map[string]any{"id": "s1"}), "Deleted")
		r.has(s.use("CronDelete", map[string]any{"id": "s1"}), "no job")
		r.until("2027-03-23 12:00")
		r.wasAsked()
		r.has(s.create("@daily"), "Saved job s2")
	})
}

func TestSessionJobThatFiresOnce(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		s := r.newSitting()
		s.create("@in 20m")
		s.use("CronCreate", map[string]any{"cron": "TZ=UTC 0 * * * *", "prompt": "x", "recurring": false})
		r.until("2027-01-01 15:00")
		r.wasAsked("01-01 12:20", "01-01 13:00")
		s.leave()
		r.has(r.sit(session.Open(s.agent.LogPath())).use("CronList", map[string]any{}), "There are no jobs.")
	})
}

func TestSessionJobWaitsUntilTheAgentIsIdle(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		s := r.newSitting()
		s.create("@every 10m")
		r.takes(25 * time.Minute)
		r.until("2027-01-01 12:11")
		r.answer(nil)
		r.until("2027-01-01 12:55")
		r.wasAsked("01-01 12:10", "01-01 12:35", "01-01 12:40", "01-01 12:50")
	})
}

func TestSessionJobStaysWithItsOwner(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		s := r.newSitting()
		s.create("@every 1h")
		fork := r.sit(r.cfg.Sessions().Fork(s.agent.LogPath(), r.cfg.Dir))
		r.until("2027-01-01 13:30")
		r.wasAsked("01-01 13:00")
		r.has(fork.use("CronList", map[string]any{}), "There are no jobs.")
		fork.leave()
		r.has(encode(fork.agent.Window().Messages), "will not fire here: s1")
	})
}

func TestSessionJobsWaitAfterALimit(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		s := r.newSitting()
		s.create("@every 1h")
		r.answer(func(context.Context, llm.Request) (*llm.Message, error) { return nil, &agent.Stop{Reason: "max_turns"} })
		r.until("2027-01-01 18:30")
		r.wasAsked("01-01 13:00")
		r.answer(nil)
		s.agent.Send(agent.Prompt("Go on."))
		r.until("2027-01-01 19:30")
		r.wasAsked("01-01 18:30", "01-01 18:30", "01-01 19:00")
	})
}

func TestJobsAreLimitedInNumber(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		s := r.newSitting()
		var j Job
		for i := range maxJobs {
			r.has(s.create("@daily"), fmt.Sprint("Saved job s", i+1))
			j = r.add(r.cfg, "@daily")
		}
		r.has(s.create("@daily"), "which is the most")
		_, err := Add(r.Context(), r.cfg, j)
		r.has(fmt.Sprint(err), "which is the most")
	})
}

func TestRewindRepeatsNoJob(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		s := r.newSitting()
		s.create("@in 20m")
		s.create("@every 1h")
		made := 0
		for record, err := range session.Read(s.agent.LogPath()) {
			r.must(err)
			made = record.Seq
		}
		r.until("2027-01-01 13:30")
		r.wasAsked("01-01 12:20", "01-01 13:00")
		s.leave()
		_, err := session.Rewind(s.agent.LogPath(), made)
		r.must(err)
		r.sit(session.Open(s.agent.LogPath()))
		r.until("2027-01-01 14:30")
		r.wasAsked("01-01 14:00")
	})
}
