package config

import (
	"os"
	"path/filepath"
	"testing"

	"rein/internal/workspace"
)

func TestOwnProgramIsProtectedWhereItIsStartedByName(t *testing.T) {
	defer func(was bool) { startsItselfByName = was }(startsItselfByName)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	c, err := Load(Options{Dir: t.TempDir(), Env: []string{"HOME=" + t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	for byName, want := range map[bool]workspace.Zone{true: workspace.Protected, false: workspace.Writable} {
		startsItselfByName = byName
		if b, err := c.Boundary([]string{filepath.Dir(self)}); err != nil || b.Zone(workspace.Real(self)) != want {
			t.Errorf("by name %v: zone %v, %v", byName, b.Zone(workspace.Real(self)), err)
		}
	}
}
