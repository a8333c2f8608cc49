package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this binary in PATH as rein, where it runs main. So the tests
// drive the real program, under the race detector when they are.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"rein": main}) }
