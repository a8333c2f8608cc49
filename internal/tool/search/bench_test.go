//go:build unix

package search

import (
	"cmp"
	"fmt"
	"go/build"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// BenchmarkGrep searches Go's own source, or the folder in SEARCH_BENCH_DIR. If
// ripgrep is in PATH, it takes turns with Grep, and the ratios of their quickest
// runs and of their processor time are reported.
func BenchmarkGrep(b *testing.B) {
	f := sourceTree(b)
	for _, c := range [][2]string{
		{"literal", `func ParseInLocation\w*\(`},
		{"common letters", `return err.*state`},
		{"ignore case", `(?i)listenandserve`},
		{"alternation", `SetDeadline|ReadFull|TrimSpace|panicking|mutex`},
		{"alternation ignoring case", `(?i)todo|fixme|hack|deprecated`},
		{"no literal", `\w{20}\s\w{20}`},
		{"sets", `[A-Z]{3}[0-9]{4}[a-z]`},
		{"word", `\bstate\b`},
		{"chinese", `世界|日本語`},
		{"han", `\p{Han}{4}`},
	} {
		b.Run(c[0], func(b *testing.B) { race(b, f, c[1]) })
	}
}

func BenchmarkGrepTrees(b *testing.B) {
	for _, files := range []int{10, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			f := fixtureIn(b, b.TempDir())
			for i := range files {
				f.put(fmt.Sprintf("d%d/d%d/f%d.go", i/1000, i/20, i), strings.Repeat(fmt.Sprintf("func name%d() {}\n", i), 50))
			}
			f.put(".gitignore", "*.o\n/build/\nnode_modules\n")
			f.put("a.o", "")
			f.must(f.command("git", "init", "-q").Run())
			race(b, f, `name7\(`)
		})
	}
}

func BenchmarkGlob(b *testing.B) {
	f := sourceTree(b)
	for b.Loop() {
		f.glob("**/*_test.go")
	}
}

func sourceTree(b *testing.B) *fixture {
	return fixtureIn(b, cmp.Or(os.Getenv("SEARCH_BENCH_DIR"), filepath.Join(build.Default.GOROOT, "src")))
}

func race(b *testing.B, f *fixture, pattern string) {
	var ours, theirs runs
	_, noRipgrep := exec.LookPath("rg")
	for b.Loop() {
		ours.add(func() { f.grep(grepInput{Pattern: pattern, Mode: "count"}) }) // the mode that never stops early
		if noRipgrep == nil {
			b.StopTimer()
			rg := f.command("rg", "--count", "-e", pattern, ".")
			rg.Stdout = io.Discard
			theirs.add(func() { _ = rg.Run() }) // it fails if nothing matches
			b.StartTimer()
		}
	}
	b.ReportMetric(slices.Min(ours.wall).Seconds()*1000, "best-ms")
	if noRipgrep == nil {
		b.ReportMetric(float64(slices.Min(ours.wall))/float64(slices.Min(theirs.wall)), "best/rg")
		b.ReportMetric(float64(ours.cpu)/float64(theirs.cpu), "cpu/rg")
	}
}

type runs struct {
	wall []time.Duration
	cpu  int64
}

func (r *runs) add(run func()) {
	start, cpu := time.Now(), cpuTime()
	run()
	r.wall, r.cpu = append(r.wall, time.Since(start)), r.cpu+cpuTime()-cpu
}

func cpuTime() (nanos int64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		nanos += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return nanos
}
