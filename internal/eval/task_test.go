package eval

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"
)

func TestFaultsInATaskAreNamed(t *testing.T) {
	for head, want := range map[string]string{
		"timeout: 10":         "such as 10m",
		"max-turns: 0":        "above zero",
		"max-budget-usd: nan": "above zero",
		"timout: 1m":          `"timout" is unknown`,
		"commit: 0012345":     "put it in quotes",
		"repo: ..":            "without a commit",
		"version: 2\nnew: 1":  "upgrade rein",
	} {
		if err := new(Task).parse("---\n" + head + "\n---\nDo it."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", head, err, want)
		}
	}
}

func FuzzTask(f *testing.F) {
	f.Add("---\nneeds: go, node\ntimeout: 90s\nmax-budget-usd: 0.5\nhide: [..]\n---\nFix it.")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		task := &Task{Dir: dir}
		if task.parse(text) != nil {
			return
		}
		if l := task.Limits.Or(DefaultLimits); task.Prompt == "" || min(l.Timeout, task.CheckTimeout, time.Duration(l.Steps)) <= 0 || l.USD <= 0 {
			t.Errorf("%+v was accepted", task)
		}
	})
}

func FuzzJUnitIsWellFormed(f *testing.F) {
	f.Add("]]></failure>\x1b[31m\x00\xff\uFFFE&\"'")
	f.Fuzz(func(t *testing.T, text string) {
		p := Plan{Suite: text, Tasks: []*Task{{Name: text}}, Variants: []Variant{{Name: text}}, Trials: 1}
		var got struct {
			Failures []struct{} `xml:"testsuite>testcase>failure"`
		}
		out := newReport(p, "", []*Trial{{Task: text, N: 1, Status: Failed, Why: text}}, 0).JUnit()
		if err := xml.Unmarshal(out, &got); err != nil || len(got.Failures) != 1 {
			t.Errorf("%v in %s", err, out)
		}
	})
}

func TestJournalOutlivesACrashAndRefusesOtherVersions(t *testing.T) {
	trials, err := parseJournal([]byte(`{"version":1}` + "\n" + `{"task":"a","sta` + "\n" + `{"task":"b"}` + "\n"))
	if err != nil || len(trials) != 1 || trials[0].Task != "b" {
		t.Errorf("%v, %v", trials, err)
	}
	if _, err := parseJournal([]byte(`{"version":2}`)); err == nil {
		t.Error("a newer journal was read")
	}
}

func FuzzJournal(f *testing.F) {
	f.Add(`{"task":"a","steps":1}` + "\nnull\n" + `{"task":"b","sta`)
	f.Fuzz(func(t *testing.T, damage string) {
		trials, err := parseJournal([]byte(`{"version":1}` + "\n" + damage + "\n" + `{"task":"last"}` + "\n"))
		if err != nil || len(trials) == 0 || trials[len(trials)-1].Task != "last" {
			t.Errorf("the trial after the damage is lost: %v", err)
		}
	})
}

func FuzzSplitPatch(f *testing.F) {
	f.Add("diff --git a/a b/a\nBinary files /dev/null and \"b/\\303\" differ\ndiff --git a/b b/b\n+x\n")
	f.Fuzz(func(t *testing.T, patch string) {
		const binary = "\nBinary files "
		text, added := splitPatch(patch)
		if strings.Contains(text, binary) {
			t.Errorf("a binary file is left in %q", text)
		}
		if !strings.Contains("\n"+patch, binary) && (added != nil || text != strings.TrimSuffix(patch, "\n")+"\n") {
			t.Errorf("a patch of text became %q and %q", text, added)
		}
	})
}
