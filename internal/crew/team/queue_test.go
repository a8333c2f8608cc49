package team

import (
	"strings"
	"testing"
)

func TestACheckThatNamesTheCheckoutIsNoticed(t *testing.T) {
	for command, want := range map[string]bool{
		"cd /my app && make": true, "test -e '/my app/x'": true, "make -C /my app": true, "DIR=/my app/src make": true,
		"test -e src/my app/x": false, "ls /my apple": false, "make": false, "": false,
	} {
		if got := names(command, "/my app"); got != want {
			t.Errorf("%q: got %v", command, got)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("cd", "&& make")
	f.Fuzz(func(t *testing.T, before, after string) {
		if !names(before+" /app/x "+after, "/app") {
			t.Error("a path in the folder was missed")
		}
		if command := before + after; names(command, "/app") && !strings.Contains(command, "/app") {
			t.Error("a path was found that is not there")
		}
	})
}
