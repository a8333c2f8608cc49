//go:build linux

// Command bench times the real rein binary against the scripted model, for the
// figures in docs/performance.md. The model answers at once, so each time is
// rein's own.
//
//	go run ./bench [-rein BINARY] [-run REGEXP] [-keep DIR]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

func main() {
	binary := flag.String("rein", "", "the binary to time; by default it is built")
	only := flag.String("run", "", "a regular expression that selects cases")
	keep := flag.String("keep", "", "a new folder to work in and to leave behind, for profiling")
	flag.Parse()
	if err := run(*binary, *only, *keep); err != nil {
		log.Fatal(err)
	}
}

func run(binary, only, top string) error {
	selected, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if top == "" {
		if top, err = os.MkdirTemp("", "rein-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(top)
	} else if top, err = filepath.Abs(top); err != nil {
		return err
	}
	if binary == "" {
		binary = filepath.Join(top, "rein")
		build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, "rein/cmd/rein")
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		if err := build.Run(); err != nil {
			return err
		}
	}
	if binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	var failed error
	for _, c := range slices.Concat(cases, crewCases, teamCases, mcpCases, serveCases, wideCases) {
		if !selected.MatchString(c.name) {
			continue
		}
		fmt.Println(c.name)
		r := newRig(binary, filepath.Join(top, c.name))
		c.run(r)
		if r.close(); r.err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", c.name, r.err))
		}
	}
	return failed
}
