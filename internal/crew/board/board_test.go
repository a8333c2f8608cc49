package board

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/proptest"
)

func TestOnlyCyclesAreRefused(t *testing.T) {
	b := New(t.TempDir())
	defer b.Close()
	proptest.Check(t, func(rt *rapid.T) {
		var ids []int
		for range 4 {
			task, err := b.Create(t.Context(), Actor{}, Change{Subject: new("task")})
			if err != nil {
				rt.Fatal(err)
			}
			ids = append(ids, task.ID)
		}
		waits := map[int][]int{}
		var reaches func(from, to int) bool
		reaches = func(from, to int) bool {
			return from == to || slices.ContainsFunc(waits[from], func(next int) bool { return reaches(next, to) })
		}
		for range 6 {
			task, blocker := rapid.SampledFrom(ids).Draw(rt, "task"), rapid.SampledFrom(ids).Draw(rt, "blocker")
			_, err := b.Update(t.Context(), Actor{}, blocker, Change{AddBlocks: []int{task}})
			if cycle := reaches(blocker, task); cycle != (err != nil) {
				rt.Fatalf("%d after %d in %v: %v", task, blocker, waits, err)
			} else if !cycle {
				waits[task] = append(waits[task], blocker)
			}
		}
		all, err := b.List(t.Context(), Actor{})
		if nodes := Tree(all); err != nil || len(nodes) != len(ids) {
			rt.Fatalf("the tree is %v, %v", nodes, err)
		}
		for _, id := range ids {
			if _, err := b.Update(t.Context(), Actor{}, id, Change{Status: Deleted}); err != nil {
				rt.Fatal(err)
			}
		}
	})
}

func TestWhoMayHaveATask(t *testing.T) {
	dir := t.TempDir()
	here, there := New(dir), New(dir)
	defer here.Close()
	defer there.Close()
	lead := Actor{Name: "lead", Session: "one", Lease: filepath.Join(dir, "one"), Leads: true}
	ann, bob := Actor{Name: "ann", Session: "one", Lease: lead.Lease}, Actor{Name: "bob", Session: "one", Lease: lead.Lease}
	stranger := Actor{Name: "lead", Session: "two", Lease: filepath.Join(dir, "two"), Leads: true}
	create := func(as Actor, owner string) {
		t.Helper()
		if _, err := here.Create(t.Context(), as, Change{Subject: new("task"), Owner: &owner}); err != nil {
			t.Fatal(err)
		}
	}
	claim := func(as Actor, want int) {
		t.Helper()
		if task, _, err := here.Claim(t.Context(), as); task.ID != want || err != nil {
			t.Fatalf("%s got %v, %v; want #%d", as.Name, task, err, want)
		}
	}
	move := func(b *Board, as Actor, id int, to Status, refusal string) {
		t.Helper()
		if _, err := b.Update(t.Context(), as, id, Change{Status: to}); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Fatalf("%s making #%d %s: %v; want %q", as.Name, id, to, err, refusal)
		}
	}
	create(Actor{}, "")
	create(lead, "")
	create(lead, "ann")
	create(Actor{}, AnyTeammate)
	claim(ann, 3)
	claim(ann, 3)
	claim(bob, 2)
	move(here, bob, 3, Completed, "held by ann")
	move(there, stranger, 3, Pending, "held by ann in another session")
	move(here, bob, 2, Completed, "")
	move(here, ann, 2, InProgress, "ended already")
	claim(bob, 4)
	move(here, lead, 4, Failed, "")
	claim(bob, 0) // a person's task is not the team's to take

	if err := here.Close(); err != nil {
		t.Fatal(err)
	}
	claim(ann, 3) // nobody has looked meanwhile
	if err := here.Leave(lead); err != nil {
		t.Fatal(err)
	}
	move(there, stranger, 3, InProgress, "")
}

func BenchmarkClaimAndComplete(b *testing.B) {
	dir := b.TempDir()
	board, as := New(dir), Actor{Name: "ann", Session: "s", Lease: filepath.Join(dir, "lease")}
	defer board.Close()
	for b.Loop() {
		_, err := board.Create(b.Context(), as, Change{Subject: new("task")})
		task, _, _ := board.Claim(b.Context(), as)
		if _, err2 := board.Update(b.Context(), as, task.ID, Change{Status: Completed}); err != nil || err2 != nil {
			b.Fatal(err, err2)
		}
	}
}
