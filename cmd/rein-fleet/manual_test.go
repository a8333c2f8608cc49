package main

import (
	"os"
	"testing"

	"rein/cmd/internal/manual"
)

func TestManualNamesRealCommandsAndFlags(t *testing.T) {
	pages, err := manual.Pages(os.DirFS("../.."))
	if err != nil || len(pages) == 0 {
		t.Fatalf("%d pages, %v", len(pages), err)
	}
	for _, fault := range manual.WrongCommands(rootCommand(), pages) {
		t.Error(fault)
	}
}
