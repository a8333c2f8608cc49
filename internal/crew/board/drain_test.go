package board

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("BOARD_WORKER_DIR"); dir != "" {
		if err := work(dir, os.Args[1]); err != nil {
			fmt.Println("error", err)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// work is a worker process. It says what it does, and after each claim, or when
// there is nothing to claim, waits for a line.
func work(dir, name string) error {
	ctx, b, in := context.Background(), New(dir), bufio.NewScanner(os.Stdin)
	as := Actor{Name: name, Session: "s", Lease: filepath.Join(dir, name)}
	for {
		task, ok, err := b.Claim(ctx, as)
		if err != nil {
			return err
		}
		if fmt.Println("claimed", task.ID, len(task.WaitsFor)); !in.Scan() {
			return b.Close()
		}
		if !ok {
			continue
		}
		if _, err := b.Update(ctx, as, task.ID, Change{Status: Completed, Result: new(task.Result + "+" + name)}); err != nil {
			return err
		}
	}
}

type worker struct {
	*exec.Cmd
	name string
	in   io.WriteCloser
	dead bool
}

type report struct {
	from *worker
	line string
}

func TestProcessesDrainTheGraphWhileSomeAreKilled(t *testing.T) {
	const workers = 8
	tasks, killEvery := 1000, 40
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		tasks, killEvery = 60, 10 // SQLite is some 30 times slower there
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	b := New(dir)
	defer b.Close()
	for id := 1; id <= tasks; id++ {
		c := Change{Subject: new("task")}
		for range min(id-1, random.IntN(4)) {
			c.AddBlockedBy = append(c.AddBlockedBy, 1+random.IntN(id-1))
		}
		if _, err := b.Create(t.Context(), Actor{Name: "lead", Session: "s"}, c); err != nil {
			t.Fatal(err)
		}
	}

	reports, started := make(chan report, 4*tasks), 0
	start := func() {
		started++
		w := &worker{name: "w" + strconv.Itoa(started)}
		w.Cmd = exec.CommandContext(t.Context(), os.Args[0], w.name)
		w.Env = []string{"BOARD_WORKER_DIR=" + dir, "GORACE=atexit_sleep_ms=0"}
		w.in, _ = w.StdinPipe()
		out, _ := w.StdoutPipe()
		if err := w.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = w.Wait() }) // the context's end kills it
		go func() {
			for lines := bufio.NewScanner(out); lines.Scan(); {
				reports <- report{w, lines.Text()}
			}
		}()
	}
	for range workers {
		start()
	}

	holders, claims, killed := map[int]*worker{}, 0, 0
	for idle := []*worker(nil); len(idle) < workers; {
		r := <-reports
		var id, waits int
		if _, err := fmt.Sscanf(r.line, "claimed %d %d", &id, &waits); err != nil || waits > 0 {
			t.Fatalf("%s says: %s", r.from.name, r.line)
		}
		if r.from.dead {
			continue
		}
		if id == 0 {
			idle = append(idle, r.from)
			continue
		}
		if earlier := holders[id]; earlier != nil && !earlier.dead {
			t.Fatalf("%s and %s both got task %d", earlier.name, r.from.name, id)
		}
		holders[id] = r.from
		if claims++; claims%killEvery == 0 {
			if killed++; killed%2 == 0 {
				fmt.Fprintln(r.from.in) // so that it dies somewhere in its next transactions
			}
			r.from.dead = true
			_ = r.from.Process.Kill()
			_, _ = r.from.Process.Wait()
			start()
		} else {
			idle = append(idle, r.from)
		}
		for _, w := range idle {
			fmt.Fprintln(w.in)
		}
		idle = nil
	}

	all, err := b.List(t.Context(), Actor{})
	if err != nil || len(all) != tasks || killed < tasks/killEvery {
		t.Fatalf("%d tasks, %d killed, %v", len(all), killed, err)
	}
	for _, task := range all {
		if task.Status != Completed || strings.Count(task.Result, "+") != 1 || task.Result != "+"+task.Owner {
			t.Errorf("%v ended with %q", task, task.Result)
		}
	}
}
