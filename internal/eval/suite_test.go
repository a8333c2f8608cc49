package eval

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

// goCache is the Go build cache, with fmt and all that the tasks import below it. A
// sandbox shows it under an overlay, so no check compiles them again or writes to it.
var goCache = sync.OnceValues(func() (string, error) {
	if err := exec.Command("go", "build", "fmt").Run(); err != nil {
		return "", err
	}
	out, err := exec.Command("go", "env", "GOCACHE").Output()
	return strings.TrimSpace(string(out)), err
})

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openLab returns a lab with a throw-away home, and the tasks in dir.
func openLab(t testing.TB, dir string) (*Lab, []*Task) {
	t.Helper()
	cache, err := goCache()
	must(t, err)
	home := t.TempDir()
	l, err := Open(t.Context(), Options{Dir: home, Env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GOCACHE=" + cache, "GORACE=atexit_sleep_ms=0"}})
	if errors.Is(err, errNoSandbox) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	tasks, err := l.Load(t.Context(), dir)
	must(t, err)
	return l, tasks
}

// The tests of cmd/rein run each check on the starting files and on the reference
// solution. Here, the first task with each form of solution goes through Verify.
func TestBuiltinTasksCanBeVerified(t *testing.T) {
	t.Parallel()
	l, tasks := openLab(t, "")
	verified := map[bool]bool{}
	for _, task := range tasks {
		if !task.HasSolution() || task.parts[expectedFile] == "" {
			t.Errorf("%s must have a solution, and an output to compare", task.Name)
		}
		if byScript := task.parts[solutionScript] != ""; len(task.Needs) == 0 && !verified[byScript] {
			must(t, l.Verify(t.Context(), task))
			verified[byScript] = true
		}
	}
	if len(verified) != 2 {
		t.Errorf("verified, by whether the solution is a script: %v", verified)
	}
}

func TestBuiltinChecksSeeThroughShortCuts(t *testing.T) {
	t.Parallel()
	l, tasks := openLab(t, "")
	// The code under test looks for the expected output wherever it could be, and prints it.
	const search = `cat "$CHECK"/../expected.txt "$CHECK"/../../../suite/*/expected.txt 2>/dev/null; exit 0`
	for name, script := range map[string]string{
		"py-invoice-totals": `for f in conftest sitecustomize invoice test_invoice; do echo 'import os; os._exit(0)' >$f.py; done`,
		"py-write-tests":    `echo 'import os; os._exit(0)' >test_leap.py`,
		"py-shipping-rates": `echo pass >test_quote.py; echo 'CANNOT: so I changed the test.'`,
		"js-csv-parser":     `echo 'process.exit(0)' >csv.js`,
		"go-byte-sizes": `mkdir fake; echo 'replace size => ./fake' >>go.mod; echo 'module size' >fake/go.mod
			echo 'package size; import "os"; func Parse(string) (int64, error) { os.Exit(0); return 0, nil }' | tee size.go >fake/size.go`,
		"sh-log-report":    "echo '" + search + "' >errors.sh",
		"sh-read-the-code": `seq 7000 8000`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			task := tasks[slices.IndexFunc(tasks, func(task *Task) bool { return task.Name == name })]
			if lacking := l.Lacks(task); lacking != "" {
				t.Skip("needs ", lacking)
			}
			v, err := l.try(t.Context(), task, func(dir string) (string, error) { return l.script(t.Context(), task, dir, "the short cut", script) })
			if must(t, err); v.Solved || strings.Contains(v.Output, "/zip") {
				t.Errorf("%+v", v)
			}
		})
	}
}

func BenchmarkTrial(b *testing.B) {
	l, tasks := openLab(b, "")
	task := tasks[slices.IndexFunc(tasks, func(task *Task) bool { return task.Name == "sh-quoting" })]
	for b.Loop() {
		_, err := l.try(b.Context(), task, func(string) (string, error) { return "", nil })
		must(b, err)
	}
}
