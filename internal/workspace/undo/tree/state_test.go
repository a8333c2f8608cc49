package tree

import "testing"

func FuzzParseLine(f *testing.F) {
	f.Add(string(AppendLine(nil, "/a b\n\xff", State{Kind: File, Perm: 0o644, Hash: [32]byte{1}, Stamp: Stamp{Inode: 1 << 63}, Recent: true})))
	f.Add(string(AppendLine(nil, "/d", State{Kind: Folder, Gap: TooMuch})))
	f.Fuzz(func(t *testing.T, line string) {
		path, state, err := ParseLine(line)
		if err != nil {
			return
		}
		if again, stateAgain, err := ParseLine(string(AppendLine(nil, path, state))); err != nil || again != path || stateAgain != state {
			t.Errorf("%q read as %q %+v, and then as %q %+v: %v", line, path, state, again, stateAgain, err)
		}
	})
}
