package eval

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// goCache is the Go build cache, with the packages that the tasks import. A
// sandbox shows it under an overlay, so no check compiles them again or writes to it.
var goCache = sync.OnceValues(func() (string, error) {
	if err := exec.Command("go", "build", "fmt", "testing", "sync", "sort", "errors").Run(); err != nil {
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

func TestBuiltinChecksFailAtTheStartAndPassOnTheReference(t *testing.T) {
	t.Parallel()
	l, tasks := openLab(t, "")
	for _, task := range tasks {
		t.Run(task.Name, func(t *testing.T) {
			t.Parallel()
			if lacking := l.Lacks(task); lacking != "" {
				t.Skip("needs ", lacking)
			}
			if !task.HasSolution() || task.parts[expectedFile] == "" {
				t.Error("it must have a solution, and an output to compare")
			}
			must(t, l.Verify(t.Context(), task))
		})
	}
}
