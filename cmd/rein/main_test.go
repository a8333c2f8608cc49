package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this binary in PATH as rein, where it runs main. So the tests
// drive the real program, under the race detector when they are.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"rein": main}) }

// TestScripts runs the scripts in testdata, which need no model of their own.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
		env.Setenv("OLLAMA_HOST", "127.0.0.1:0") // so that no test finds a real local server
		env.Setenv("LLAMA_ARG_PORT", "0")
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		return nil
	}})
}
