package undo

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"rein/agent"
)

func noise(n int) string {
	b := make([]byte, n)
	rand.Read(b)
	return string(b)
}

func TestCheckpointNamesItsPrompt(t *testing.T) {
	p := newProject(t)
	s := p.start()
	s.command(func() { p.put("a", "") })
	s.say("second")
	s.command(func() { p.put("b", "") })
	s.close()
	p.history(func(h *History) {
		p.equal(len(h.Checkpoints), 2)
		c := h.Checkpoints[0]
		p.equal([]any{c.Session, c.Seq, c.Prompt, c.Files.Paths()}, []any{s.agent.ID(), 2, "second", []string{p.path("b")}})
	})
}

func TestUncaptured(t *testing.T) {
	p := newProject(t, `"maxFileMB": 2`)
	p.put(".gitignore", "\uFEFF*.db\r\n/data/\r\ndist\r\n!keep.db\r\n")
	for name, size := range map[string]int{
		"src/f": 1, "src/huge": 2<<20 + 1, "small.db": 1 << 20, "large.db": 1<<20 + 1, "keep.db": 1<<20 + 1,
		"node_modules/huge": 2<<20 + 1, "dist/app": 2<<20 + 1, "src/build/f": 1, "data/f": 1, "../outside": 1,
	} {
		p.put(name, strings.Repeat("x", size))
	}
	for i := range 2000 {
		p.put(fmt.Sprint("data/many/", i), "")
	}
	p.must(os.Symlink("src/huge", p.path("link")))
	s := p.start()
	defer s.close()
	for name, want := range map[string]string{
		".": "[data/many large.db src/huge]", "data/many/7": "[data/many/7]", "../outside": "[../outside]", "..": "[..]",
		"src/build": "[]", "node_modules": "[]", "node_modules/huge": "[]", "link": "[]", "missing": "[]",
	} {
		p.equal(name+fmt.Sprint(s.uncaptured(name)), name+want)
	}
	p.put("src/f", strings.Repeat("x", 2<<20+1))
	p.equal(s.uncaptured("src"), "[src/f src/huge]")
}

func TestAHugeFolderIsCoveredInPart(t *testing.T) {
	p := newProject(t, `"maxMB": 1`)
	p.put("a/deep/f", noise(200<<10))
	p.put("z", noise(200<<10))
	s := p.start()
	s.command(func() { p.remove("z") })
	p.equal(s.uncaptured("."), "[a/deep/f]")
	p.equal(s.notices, "[Undo does not cover "+p.path("a/deep/f")+" (past the limit on how much is captured).]")
	s.close()
	p.undo()
	p.equal(len(p.get("z")), 200<<10)
}

func TestAFullStoreIsToldAndThenTidied(t *testing.T) {
	p := newProject(t, `"maxMB": 1`)
	p.put("f", "")
	s := p.start()
	for range 6 {
		s.command(func() { p.put("f", noise(200<<10)) })
		p.equal(len(s.notices) > 0, len(s.uncaptured("f")) > 0)
	}
	p.equal(strings.Contains(fmt.Sprint(s.notices), "undo.maxMB"), true)
	s.close()
	p.equal(p.undo()+p.get("f"), "")

	p.prompt(func() { p.put("f", "small") })
	p.prompt(func() { p.put("f", "other") })
	p.undo()
	p.equal(p.get("f"), "small")
}

func (p *project) storeSize() (size int64) {
	p.history(func(h *History) { size = h.store.blobs.Size() })
	return size
}

func TestStoreIsDeduplicatedAndBounded(t *testing.T) {
	p := newProject(t, `"maxMB": 1`)
	content := noise(50 << 10)
	p.put("a", content)
	p.put("b", content)
	p.put("text", strings.Repeat("line\n", 20<<10))
	p.prompt(func() {})
	p.prompt(func() { p.put("c", content) })
	p.equal(p.storeSize() < 60<<10, true)

	p.remove("text")
	s := p.start()
	for range 40 {
		content = p.get("a")
		s.say("again")
		s.command(func() { p.put("a", noise(50<<10)) })
	}
	s.close()
	p.equal(s.notices, "[]")
	p.equal(p.storeSize() <= 1<<20, true)
	p.undo()
	p.equal(p.get("a") == content, true)
}

func TestOldCheckpointsAndUnusedStoresGo(t *testing.T) {
	p := newProject(t)
	p.put("f", noise(100<<10))
	p.prompt(func() { p.remove("f") })
	dir, longAgo := storeDir(p.cfg.ProjectState), time.Now().Add(-31*day)
	p.history(func(h *History) {
		c := h.Checkpoints[0]
		p.must(h.store.append(c.Header, entry{Time: longAgo, Step: c.Files.steps}))
	})
	unused := storeDir(p.cfg.ProjectState + "-other")
	p.must(os.CopyFS(unused, os.DirFS(dir)))
	p.must(os.Chtimes(filepath.Join(unused, "format"), longAgo, longAgo))

	other := p.start()
	other.command(func() {})
	p.must(os.Chtimes(filepath.Join(dir, "tidied"), longAgo, longAgo))
	p.equal(p.storeSize() > 100<<10, true) // nothing goes while a process may rely on it
	other.close()

	p.equal(p.storeSize(), 0)
	p.history(func(h *History) { p.equal(len(h.Checkpoints), 0) })
	p.equal(exists(unused), false)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestTwoProcessesShareTheStore(t *testing.T) {
	p := newProject(t)
	p.put("a", "old a")
	p.put("b", "old b")
	one, two := p.start(), p.start()
	one.command(func() { p.put("a", "new a") })
	two.command(func() { p.put("b", "new b") })
	one.command(func() { p.put("c", "new c") })
	p.undo()
	p.equal(p.get("a")+p.get("b")+p.get("c"), "old anew b")
	one.command(func() { p.put("c", "newer c") })
	one.close()
	two.close()
	p.undo()
	p.undo()
	p.equal(p.get("a")+p.get("b")+p.get("c"), "old aold b")
}

// die leaves the store as if the process had been killed at some time.
func (s *sitting) die(at time.Time) {
	run := s.recorder.run.path
	s.close()
	s.must(os.Chtimes(run, at, at))
}

func TestAfterACrashLaterChangesAreTheUsers(t *testing.T) {
	p := newProject(t)
	p.put("edited", "old")
	p.put("removed", "old")
	s := p.start()
	s.command(func() {
		p.remove("removed")
		s.die(time.Now().Add(-time.Minute))
	})
	p.put("edited", "user")
	p.put("made", "user")
	p.equal(p.undo(), "edited: "+leftLate+"\n")
	p.equal(p.get("removed")+p.get("edited")+p.get("made"), "olduseruser")
}

func TestTheNextRunSettlesACrash(t *testing.T) {
	p := newProject(t)
	p.put("f", "0")
	s := p.start()
	s.command(func() {
		p.put("f", "1")
		s.die(time.Now())
	})
	p.prompt(func() { p.put("f", "2") })
	for _, want := range []string{"1", "0"} {
		p.undo()
		p.equal(p.get("f"), want)
	}
}

func TestALongCommandKeepsItsPulse(t *testing.T) {
	p := newProject(t)
	s := p.start()
	defer s.close()
	s.command(func() {
		for range 2 {
			p.must(os.Chtimes(s.recorder.run.path, time.Unix(1, 0), time.Unix(1, 0)))
			for info, _ := os.Stat(s.recorder.run.path); info.ModTime().Unix() == 1; info, _ = os.Stat(s.recorder.run.path) {
				runtime.Gosched() // with no pulse, the test's time limit ends this
			}
		}
	})
}

func TestDamageInTheStoreHarmsNoFile(t *testing.T) {
	p := newProject(t)
	p.put("f", noise(1000))
	p.prompt(func() { p.put("f", "new") })
	packs, _ := filepath.Glob(filepath.Join(storeDir(p.cfg.ProjectState), "blobs", "*.pack"))
	pack, err := os.ReadFile(packs[0])
	p.must(err)
	pack[500]++
	p.must(os.WriteFile(packs[0], pack, 0o600))
	p.history(func(h *History) {
		plan, err := h.Undo(t.Context(), Request{})
		p.must(err)
		_, err = plan.Apply(t.Context())
		p.equal(strings.Contains(fmt.Sprint(err), "damaged"), true)
	})
	p.equal(p.files(".")[strings.Index(p.files("."), "\n")+1:], "\"/f\" -rw-r--r-- \"new\"\n")
}

func TestAnotherFormatIsRefused(t *testing.T) {
	p := newProject(t)
	p.prompt(func() {})
	p.must(os.WriteFile(filepath.Join(storeDir(p.cfg.ProjectState), "format"), []byte("2\n"), 0o600))
	_, err := Open(t.Context(), p.cfg)
	p.equal(strings.Contains(fmt.Sprint(err), "update rein"), true)
}

func TestASaveWhileThePlanIsShownSurvives(t *testing.T) {
	p := newProject(t)
	p.put("f", "old")
	p.prompt(func() { p.put("f", "new") })
	left := p.carryOut(func(h *History, ctx context.Context) (*Plan, error) {
		defer p.put("f", "own")
		return h.Undo(ctx, Request{})
	})
	p.equal(left+p.get("f"), "f: "+LeftChanged+"\nown")
}

func TestASaveDuringAWriteIsTheUsers(t *testing.T) {
	p := newProject(t)
	s := p.start()
	s.step(agent.Effects{Writes: []string{p.path("d/written")}}, func() {
		p.put("d/written", "agent")
		p.put("saved", "user")
	})
	s.command(func() {})
	s.close()
	p.undo()
	p.equal([]any{exists(p.path("d")), p.get("saved")}, "[false user]")
}

func TestTheAgentsProtectedFilesNeverComeBack(t *testing.T) {
	p := newProject(t)
	p.put(".claude/notes", "user")
	p.put("sub/.git/config", "user")
	p.prompt(func() {
		p.put(".claude/notes", "agent")
		p.put(".claude/hook", "agent")
		p.put("sub/.git/config", "agent")
	})
	p.prompt(func() {
		p.remove(".claude/hook")
		p.remove("sub/.git/config")
	})
	const why = ": is protected, and the agent wrote that version\n"
	p.equal(p.undo(), ".claude/hook"+why)
	p.equal(p.carryOut(func(h *History, ctx context.Context) (*Plan, error) {
		return h.Undo(ctx, Request{Git: true, Force: true})
	}), "sub/.git/config"+why)
	p.undo()
	p.equal(p.redo(), ".claude/notes"+why)
	p.equal(p.get(".claude/notes")+p.get(".claude/hook")+p.get("sub/.git/config"), "user")
}

func TestWhatWasMovedOutOfAGapStays(t *testing.T) {
	p := newProject(t)
	p.put(".gitignore", "*.db")
	p.put("a.db", strings.Repeat("x", 1<<20+1))
	p.prompt(func() { p.must(os.Rename(p.path("a.db"), p.path("a.old"))) })
	p.equal(strings.Contains(p.undo(), "a.old: was moved here"), true)
	p.equal(len(p.get("a.old")), 1<<20+1)
}

func TestHardLinksStayLinked(t *testing.T) {
	p := newProject(t)
	p.put("a/f", "old")
	p.must(os.Link(p.path("a/f"), p.path("g")))
	p.prompt(func() { p.put("g", "new") })
	p.undo()
	p.equal(p.get("a/f"), "old")
	p.put("g", "shared")
	p.equal(p.get("a/f"), "shared")
}

func TestModesThatShutTheOwnerOut(t *testing.T) {
	p := newProject(t)
	p.put("d/f", "old")
	p.put("f", "old")
	before := p.files(".")
	p.prompt(func() {
		p.put("new/f", "new")
		for name, mode := range map[string]os.FileMode{"d": 0, "f": 0, "new": 0o500} {
			p.must(os.Chmod(p.path(name), mode))
		}
	})
	p.equal(p.undo(), "")
	p.equal(p.files("."), before)
}

// This proves most on a file system that ignores letter case.
func TestARenameOfLetterCaseAlone(t *testing.T) {
	p := newProject(t)
	p.put("d/f", "old")
	p.put("g", "old")
	before := p.files(".")
	p.prompt(func() {
		for _, name := range []string{"d", "g"} {
			p.must(os.Rename(p.path(name), p.path("between")))
			p.must(os.Rename(p.path("between"), p.path(strings.ToUpper(name))))
		}
	})
	p.equal(p.undo(), "")
	p.equal(p.files("."), before)
}

func TestNamesKeepEveryByte(t *testing.T) {
	p := newProject(t)
	if os.WriteFile(p.path("caf\xe9"), []byte("old"), 0o644) != nil {
		t.Skip("this file system takes only names in UTF-8")
	}
	p.prompt(func() { p.remove("caf\xe9") })
	p.undo()
	p.equal(p.get("caf\xe9"), "old")
}

func TestMoreChangesThanTheKernelQueues(t *testing.T) {
	p := newProject(t)
	p.put("a", "")
	p.put("b", "")
	p.put("last", "old")
	p.prompt(func() {
		for i := range 17_000 {
			p.must(os.Chmod(p.path("ab"[i%2:][:1]), 0o644))
		}
		p.put("last", "new")
	})
	p.undo()
	p.equal(p.get("last"), "old")
}

func TestARemovedProjectComesBack(t *testing.T) {
	p := newProject(t)
	p.put("d/f", "old")
	before := p.files(".")
	p.prompt(func() { p.remove(".") })
	p.equal(p.undo(), "")
	p.equal(p.files("."), before)
}

func TestAQuestionWritesNothing(t *testing.T) {
	p := newProject(t)
	s := p.start()
	s.step(agent.Effects{ReadOnly: true}, func() {})
	s.close()
	p.equal(exists(storeDir(p.cfg.ProjectState)), false)
}
