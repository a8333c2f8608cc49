package reduce

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/proptest"
)

const budget = 20_000

func fold(t interface{ Fatal(...any) }, output string, listing bool) string {
	text, _, err := Fold(strings.NewReader(output), Options{Budget: budget, Listing: listing})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// Each log is the real tool's output, on a generated project with one fault
// halfway through several hundred items.
func TestRealLogsKeepTheirFailure(t *testing.T) {
	for name, c := range map[string]struct {
		most int
		want []string
	}{
		"go-test": {1500, []string{"--- FAIL: Test", "a_test.go:303: got 41, want 42", "FAIL\tsample"}},
		"pytest":  {3000, []string{"FAILED  ", "total = 41", "E       assert 41 == 42", "1 failed, 599 passed"}},
		"cargo":   {2500, []string{"... FAILED", "panicked at src/lib.rs:301", "left: 41", "599 passed; 1 failed"}},
		"npm":     {2500, []string{"1) accepts the mixed token\n    ✔", "599 passing", "41 !== 42", "a.js:"}},
		"make":    {2500, []string{"undeclared_total", "int f200(void)", "Error 1", "not remade"}},
		"tsc":     {budget, []string{"Cannot find name 'missingName'", "error TS2322"}},
	} {
		log, err := os.ReadFile("testdata/" + name + ".log")
		if err != nil {
			t.Fatal(err)
		}
		text := fold(t, string(log), false)
		t.Logf("%s: %d to %d bytes", name, len(log), len(text))
		if len(text) > c.most || strings.Contains(text, "\x1b") {
			t.Errorf("%s: %d bytes, want at most %d and no colour", name, len(text), c.most)
		}
		for _, want := range c.want {
			if !strings.Contains(text, want) {
				t.Errorf("%s: %q is gone", name, want)
			}
		}
	}
}

func TestOneOddLineSurvivesAnywhere(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		form := rapid.SampledFrom([]string{"ok   case_%d (0.01s)", "t.py::test_%x PASSED", "第 %d 项 通过", "%d", "INFO job %x done"}).Draw(t, "form")
		odd := rapid.SampledFrom([]string{"FAIL case_x: want 4", "t.py::test_a XPASS", "第 7 项 超时", "Segmentation fault", "INFO job a crashed"}).Draw(t, "odd")
		lines := make([]string, rapid.IntRange(100, 4000).Draw(t, "lines"))
		for i := range lines {
			lines[i] = fmt.Sprintf(form, i*7919)
		}
		at := rapid.IntRange(1, len(lines)-2).Draw(t, "at")
		lines[at] = odd
		text := fold(t, strings.Join(lines, "\r\n"), false)
		if !strings.Contains(text, strings.Join(lines[at-1:at+2], "\n")) || len(text) > 2000 {
			t.Fatal(text)
		}
	})
}

func TestRedrawsAndLongLines(t *testing.T) {
	progress := strings.Repeat("\r\x1b[K[====   ] 50%", 20_000) + "\r\x1b[K\x1b[32mdone\x1b[0m\r\x1b[K\n"
	if got := fold(t, "a\r\n"+progress+"b", false); got != "a\ndone\nb" {
		t.Errorf("got %.200q", got)
	}
	got := fold(t, "start"+strings.Repeat("中", 1_000_000)+"end", false)
	if !strings.HasPrefix(got, "start中") || !strings.HasSuffix(got, "中end") || len(got) > longestLine {
		t.Errorf("got %d bytes: %.50q", len(got), got)
	}
}

func TestListingsKeepTheirNames(t *testing.T) {
	var ls strings.Builder
	for i := range 300 {
		fmt.Fprintf(&ls, "-rw-r--r-- 1 me me %d Jan 2 %c%c.go\n", i, 'a'+i/26, 'a'+i%26)
	}
	if got := fold(t, ls.String(), true); got+"\n" != ls.String() {
		t.Error(got)
	}
}

// The gaps and the lines that are shown account for every line, within the budget.
func FuzzFold(f *testing.F) {
	f.Add("ok 1\n", "error: x\n  at y\n", uint16(900))
	f.Add("\x1b[1ma\rb\n", "\xff\n\n", uint16(3))
	f.Fuzz(func(t *testing.T, common, rare string, n uint16) {
		common, rare = strings.ReplaceAll(common, "lines", ""), strings.ReplaceAll(rare, "lines", "")
		half := strings.Repeat(common[:min(len(common), 200)], int(n%2000))
		output := "first\n" + half + rare + half + "\nlast"
		text, lines := fold(t, output, n%2 == 0), 0
		for line := range strings.Lines(text) {
			var from, to int
			if n, _ := fmt.Sscanf(line, "[lines %d-%d", &from, &to); n == 2 && from == lines+1 {
				lines = to
			} else {
				lines++
			}
		}
		if want := strings.Count(output, "\n") + 1; lines != want || len(text) > 2*budget {
			t.Fatalf("%d bytes account for %d of %d lines", len(text), lines, want)
		}
	})
}

func BenchmarkFold(b *testing.B) {
	log, err := os.ReadFile("testdata/go-test.log")
	if err != nil {
		b.Fatal(err)
	}
	output := strings.Repeat(string(log), 100)
	b.SetBytes(int64(len(output)))
	for b.Loop() {
		fold(b, output, false)
	}
}
