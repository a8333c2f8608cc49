//go:build unix

package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tidwall/gjson"

	"rein/llm/llmtest"
)

var formatsAdd = flag.String("formats.add", "", "the `name` of a new folder in testdata/formats, for a fixture of today's formats")

const formatsCure = "Add a fixture, as docs/testing.md says."

// formatsFixtures returns the archives by the names of their folders.
func formatsFixtures(t *testing.T) map[string]*txtar.Archive {
	paths, _ := filepath.Glob("testdata/formats/*/home.txtar")
	fixtures := map[string]*txtar.Archive{}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		fixtures[filepath.Base(filepath.Dir(path))] = archive
	}
	return fixtures
}

// eachFixture runs test in a fresh copy of each.
func eachFixture(t *testing.T, test func(*trial)) {
	t.Parallel()
	for name, archive := range formatsFixtures(t) {
		t.Run(name, func(tt *testing.T) {
			t := newTrial(tt)
			t.formatsUnpack(archive)
			t.formatsUseOpenAI()
			test(t)
		})
	}
}

func TestFormatsSessionResumes(t *testing.T) {
	eachFixture(t, func(t *trial) {
		t.has(t.rein("sessions").exits(0).stdout, formatsSession[:8], formatsTeam[:8])
		t.has(t.rein("trace", formatsSession).exits(0).stdout, "mcp__sample__echo", "errand", "mkdir ../made")
		e := t.playWith([]string{"--resume", formatsSession}, llmtest.Use(bash("echo $TRUSTED in ${PWD##*/}"), bash("shred list"), call("CronList", args{})))
		history := string(e.requests[0].Body)
		t.has(history, "Be brief.", "The account so far.", "Polish the brass", "Sweep first.", "Make a drink.", "A: Tea", "Boil water.", "A list.", `"effort":"low"`)
		t.lacks(history, "Twelve spoons.", "A wrong turn", "A dead end.") // compacted, and rewound
		results := e.requests[1].Results
		equal(t, results[0].Text, "indeed in sub")
		t.has(results[1].Text, "deny rule")
		t.has(results[2].Text, "Wind the clock", "Run the tests")
		t.lacks(results[2].Text, "Never mind")
	})
}

func TestFormatsCheckpointsAreUndone(t *testing.T) {
	eachFixture(t, func(t *trial) {
		t.rein("undo", "--yes").exits(0)
		equal(t, t.sh("cat changed deleted; git status --short; test ! -e made"), "before\nwas here\n?? written\n")
		t.rein("undo", "--yes").exits(0)
		equal(t, t.sh("git status --short"), "")
		t.rein("redo", "--yes").exits(0)
		equal(t, t.get("written"), "by a tool\n")
	})
}

func TestFormatsStateIsListed(t *testing.T) {
	eachFixture(t, func(t *trial) {
		t.has(t.rein("tasks").exits(0).stdout, "#1 [pending] Design the schema\n└─ #2 [pending] Write the API, waits for #1", "#3 [completed] Add a file (ann)")
		t.has(t.rein("tasks", "show", "2", "3").exits(0).stdout, "Check: make test", "Result: result of 3")
		t.has(t.rein("cron", "list", "--json").exits(0).stdout, `"cron":"TZ=UTC 30 9 * * mon"`, "Run the tests", `"max_budget_usd":1`, t.dir)
		t.has(t.rein("cron", "log").exits(0).stdout, "completed", "Look around", "All is quiet.")
		t.has(t.rein("memory", "search", "marmalade").exits(0).stdout, "breakfast")
		t.has(t.rein("memory", "search", "drink").exits(0).stdout, formatsSession[:8])
		t.has(t.rein("worktrees").exits(0).stdout, "team-bbbbbbbb-ann", "serve-a-file")
	})
}

func TestFormatsTeamGoesOn(t *testing.T) {
	eachFixture(t, func(t *trial) {
		p := &teamPlay{trial: t}
		p.cast(teamOf(teamCalls(taskCreate("Add another", nil)), teamDoes("cp by-the-team another")))
		t.rein("-p", "--resume", formatsTeam, "--permission-mode", "sandbox").exits(0)
		t.sh("test -e by-the-team -a -e another")
		t.has(string(p.heard["ann"][0].Body), "touch by-the-team", `"encrypted_content":"sig-`)
		equal(t, p.heard["lead"][0].Count("Mail from ann"), 1)
	})
}

func TestFormatsServerKnowsItsSessions(t *testing.T) {
	eachFixture(t, func(t *trial) {
		s := serveStart(t)
		list := s.call(200, "GET", "/v1/sessions", "")
		t.has(list, `"title":"Serve a file."`, `"reason":"completed"`)
		path := "/v1/sessions/" + gjson.Get(list, "sessions.0.id").Str
		t.has(s.call(200, "GET", path+"/diff", ""), "+by the server")
		t.model.Play(llmtest.Steps(llmtest.Say("Still here.")))
		s.send(path, "Are you there?")
		s.follow(path).until("record", "Still here.")
		t.has(string(t.model.Requests()[0].Body), "Serve a file.", "Served.")
		s.stop(syscall.SIGTERM)
	})
}

// storedFormat says where a format's version is, and which command reads it.
type storedFormat struct {
	name    string
	file    string // a pattern, under the state folder
	part    string // of a database
	command []string
}

var storedFormats = []storedFormat{
	{"session log", "sessions/*/" + formatsSession + "/log.jsonl", "", []string{"-p", "--resume", formatsSession}},
	{"checkpoint store", "projects/*/undo/format", "", []string{"undo", "--yes"}},
	{"memory index", "projects/*/state.db", "memory", []string{"memory", "search", "marmalade"}},
	{"tasks", "projects/*/state.db", "task", []string{"tasks", "add", "More"}},
	{"schedules", "projects/*/state.db", "cron", []string{"cron", "add", "@daily", "More"}},
	{"team", "sessions/*/" + formatsTeam + "/state.db", "team", []string{"-p", "--resume", formatsTeam}},
	{"trust", "projects/*/trust.json", "", []string{"trust"}},
	{"worktree record", "projects/*/worktrees/team-*.json", "", []string{"worktrees", "show", "team-bbbbbbbb-ann"}},
	{"served session", "projects/*/serve/sessions/*.json", "", nil},
}

// formatVersion matches up to the end of the version in a file that is not a database.
var formatVersion = regexp.MustCompile(`^(.*?"version":|)(\d+)`)

// find returns the format's file in the trial's home, and its version.
func (f storedFormat) find(t *trial) (path string, version int) {
	paths, _ := filepath.Glob(t.path("~/.local/state/rein/" + f.file))
	if len(paths) == 0 {
		t.Fatalf("there is no %s at %s", f.name, f.file)
	}
	found := formatVersion.FindStringSubmatch(t.get(paths[0]))
	if f.part != "" {
		found = t.formatsQuery(paths[0], `SELECT version FROM versions WHERE part = ?`, f.part)
	}
	if found == nil {
		t.Fatalf("the %s in %s has no version", f.name, paths[0])
	}
	version, _ = strconv.Atoi(found[len(found)-1])
	return paths[0], version
}

func TestFormatsOfALaterVersionAreRefusedAndLeftAlone(t *testing.T) {
	for _, f := range storedFormats {
		t.Run(f.name, func(t *testing.T) {
			eachFixture(t, func(t *trial) {
				path, _ := f.find(t)
				if f.part != "" {
					t.formatsQuery(path, `UPDATE versions SET version = 999 WHERE part = ?`, f.part)
				} else {
					t.put(path, formatVersion.ReplaceAllString(t.get(path), "${1}999"))
				}
				before := t.get(path)
				var said string
				if f.command != nil {
					said = t.rein(f.command...).exits(1).stderr
				} else { // the server goes on with its other sessions
					s := serveStart(t)
					t.lacks(s.call(200, "GET", "/v1/sessions", ""), "Serve a file.")
					s.stop(syscall.SIGTERM)
					said = s.process.stderr.String()
				}
				if !strings.Contains(said, strings.TrimSuffix(path, "/format")) || !regexp.MustCompile(`999|version of rein`).MatchString(said) {
					t.Errorf("the refusal does not name the file and the cause: %s", said)
				}
				equal(t, t.get(path) == before, true)
			})
		})
	}
}

// formatsHeld lists the versions and the kinds of record that are in the trial's home.
func (t *trial) formatsHeld() (held []string) {
	for _, f := range storedFormats {
		_, version := f.find(t)
		held = append(held, fmt.Sprintf("version %d of the %s", version, f.name))
	}
	t.must(filepath.WalkDir(t.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "log.jsonl" {
			for line := range strings.Lines(t.get(path)) {
				held = append(held, "a record of the kind "+gjson.Get(line, "type").Str)
			}
		}
		return err
	}))
	return held
}

// formatsDeclared lists the kinds of record that the source declares.
func (t *trial) formatsDeclared() (kinds []string) {
	declaration := regexp.MustCompile(`Kind\[.*\] += "([\w-]+)"`)
	t.must(filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, found := range declaration.FindAllStringSubmatch(string(source), -1) {
			if kind := found[1]; kind != "attach" && kind != "run" { // those only pass through the inbox
				kinds = append(kinds, "a record of the kind "+kind)
			}
		}
		return err
	}))
	if !slices.Contains(kinds, "a record of the kind stop") {
		t.Fatal("the declarations of kinds are not found")
	}
	return kinds
}

func TestFormatsOfTodayHaveAFixture(tt *testing.T) {
	t := newTrial(tt)
	t.formatsStory()
	today := t.formatsHeld()
	for _, kind := range t.formatsDeclared() {
		if !slices.Contains(today, kind) {
			t.Fatalf("formatsStory does not make %s. Add that to it. %s", kind, formatsCure)
		}
	}
	if archive := t.formatsPack(); *formatsAdd != "" && !t.Failed() {
		folder := filepath.Join("testdata/formats", *formatsAdd)
		t.must(errors.Join(os.MkdirAll(filepath.Dir(folder), 0o755), os.Mkdir(folder, 0o755))) // an old one is never replaced
		t.must(os.WriteFile(filepath.Join(folder, "home.txtar"), txtar.Format(archive), 0o644))
	}
	for _, archive := range formatsFixtures(tt) {
		t.must(errors.Join(os.RemoveAll(t.home), os.MkdirAll(t.dir, 0o755)))
		t.formatsUnpack(archive)
		held := t.formatsHeld()
		today = slices.DeleteFunc(today, func(what string) bool { return slices.Contains(held, what) })
	}
	if slices.Sort(today); len(today) > 0 {
		t.Errorf("no fixture has %s. %s", strings.Join(slices.Compact(today), ", or "), formatsCure)
	}
}
