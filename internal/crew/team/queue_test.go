package team

import "testing"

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
