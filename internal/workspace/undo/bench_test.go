package undo

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rein/agent"
)

// bigProject has so many files of 8 KB, 20 to a folder.
func bigProject(b *testing.B, files int) *project {
	p := newProject(b)
	for i := range files {
		p.put(fmt.Sprintf("d%d/e%d/f%d.go", i/400, i/20, i), strings.Repeat(fmt.Sprintf("\tresult := compute(input, %6d)\n", i), 240))
	}
	return p
}

// BenchmarkStep is all that undo adds to a command that writes one file, and the write.
func BenchmarkStep(b *testing.B) {
	for _, files := range []int{200, 12_000} {
		p := bigProject(b, files)
		for _, walk := range []bool{false, true} {
			b.Run(fmt.Sprintf("files=%d/walk=%v", files, walk), func(b *testing.B) {
				p.walkOnly = walk
				s := p.start()
				defer s.close()
				file, err := os.OpenFile(p.path("d0/e0/f0.go"), os.O_WRONLY, 0)
				p.must(err)
				defer file.Close()
				s.step(agent.Effects{}, func() {})
				for i := 0; b.Loop(); i++ {
					s.step(agent.Effects{}, func() { _, _ = file.WriteAt(fmt.Append(nil, i), 0) })
				}
			})
		}
	}
}

// BenchmarkCapture is the first capture of a run, with and without an earlier one.
func BenchmarkCapture(b *testing.B) {
	p := bigProject(b, 12_000)
	for _, again := range []bool{false, true} {
		b.Run(fmt.Sprint("again=", again), func(b *testing.B) {
			for b.Loop() {
				if !again {
					p.must(os.RemoveAll(storeDir(p.cfg.ProjectState)))
				}
				p.prompt(func() {})
			}
		})
	}
}
