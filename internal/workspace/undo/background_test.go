package undo

import (
	"context"
	"testing"

	"rein/agent"
)

func (s *sitting) background(command string) (end func()) {
	s.command(func() { end = s.Background(agent.Effects{Command: command, Dir: s.path(".")}) })
	return end
}

func TestABackgroundCommandOwnsTheFilesThatItNamesForAWhile(t *testing.T) {
	p := newProject(t)
	for _, name := range []string{"dir/a", "dir/b", "config", "other"} {
		p.put(name, "old")
	}
	s := p.start()
	end := s.background("rm -r dir; sed -i s/a/b/ config; cp ../x .; serve")
	p.remove("dir")
	p.put("other", "user")
	s.command(func() {})
	s.bystanders[0].began = s.bystanders[0].began.Add(-claimFor)
	p.put("config", "user")
	end()
	p.put("afterwards", "user")
	s.command(func() {})
	s.close()
	p.equal(p.undo(), "config: "+leftUnsure+"\nother: "+leftUnsure+"\n")
	p.equal(p.get("dir/a")+p.get("dir/b")+p.get("config")+p.get("other"), "oldolduseruser")
}

func TestUnsureChangesLeaveTheCheckpointsInOrder(t *testing.T) {
	p := newProject(t)
	s := p.start()
	s.background("serve")
	s.command(func() { p.put("f", "1") })
	p.put("early", "user")
	s.say("second")
	s.command(func() { p.put("f", "2") })
	p.put("late", "user")
	s.close()
	p.equal(p.undo()+p.get("f"), "late: "+leftUnsure+"\n1")
	p.equal(p.undo()+p.get("f"), "early: "+leftUnsure+"\n")
}

func TestABackgroundCommandsChangesOutlastACrash(t *testing.T) {
	p := newProject(t)
	p.put("f", "old")
	s := p.start()
	s.background("./clean")
	s.recorder.tree.Close()
	s.must(s.recorder.run.close(false))
	s.must(s.recorder.store.close())
	s.recorder = nil
	s.close()
	p.remove("f")
	p.carryOut(func(h *History, ctx context.Context) (*Plan, error) { return h.Undo(ctx, Request{Force: true}) })
	p.equal(p.get("f"), "old")
}
