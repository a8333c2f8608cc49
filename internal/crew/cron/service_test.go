package cron

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rein/internal/config"
)

const awkward = `/a b/100%h/$HOME/"q"/back\slash/<&>`

func awkwardEnv(name string) string { return map[string]string{"PATH": awkward}[name] }

func TestSystemdReadsTheUnitAsMeant(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("needs systemd-analyze")
	}
	home := t.TempDir()
	program := filepath.Join(home, "my tools 100%h ${x};", "rein")
	s, err := NewService(&config.Config{UserDir: filepath.Join(home, "rein")}, "linux", program, awkwardEnv)
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{config.WritePrivate(s.Path, []byte(s.Text)), config.WritePrivate(program, []byte("#!/bin/sh\n")), os.Chmod(program, 0o700)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "systemd-analyze", "verify", "--user", s.Path)
	cmd.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home, "SYSTEMD_LOG_LEVEL=debug", "SYSTEMD_LOG_TARGET=console"}
	// It fails for a program that it cannot find, and prints the unit as it has read it.
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "Environment: PATH="+awkward+"\n") {
		t.Errorf("%v\n%s\n%s", err, s.Text, out[max(0, len(out)-6000):])
	}
}

func TestLaunchdFileIsXML(t *testing.T) {
	s, err := NewService(&config.Config{Home: "/Users/u"}, "darwin", awkward, awkwardEnv)
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
		Env       []string `xml:"dict>dict>string"`
	}
	if err == nil {
		err = xml.Unmarshal([]byte(s.Text), &plist)
	}
	if err != nil || !slices.Equal(plist.Arguments, []string{awkward, "cron", "run"}) || !slices.Equal(plist.Env, []string{awkward}) {
		t.Errorf("%v, %q from\n%s", err, plist, s.Text)
	}
}

func TestServiceThatCannotBeWritten(t *testing.T) {
	for _, c := range [][3]string{{"linux", "/a\nExecStartPre=b", "cannot hold"}, {"linux", "/it's/rein", "quote"}, {"windows", `C:\rein`, "--once"}} {
		if _, err := NewService(new(config.Config), c[0], c[1], awkwardEnv); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: %v", c, err)
		}
	}
}
