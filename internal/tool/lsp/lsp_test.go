package lsp

import (
	"bufio"
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/proptest"
)

func TestMovedErrorsAreNotNew(t *testing.T) {
	problems := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) problem {
		return problem{rapid.StringMatching(`[ab]`).Draw(t, "path"), rapid.StringMatching(`[xy]`).Draw(t, "message"), rapid.IntRange(1, 5).Draw(t, "line")}
	}), 0, 8)
	proptest.Check(t, func(t *rapid.T) {
		old, added, shift := problems.Draw(t, "old"), problems.Draw(t, "added"), rapid.IntRange(0, 2).Draw(t, "shift")
		now := slices.Clone(old)
		for i := range now {
			now[i].line += shift
		}
		if fresh := subtract(append(now, added...), old); len(fresh) != len(added) {
			t.Fatalf("%v are new", fresh)
		}
	})
}

func FuzzReadMessage(f *testing.F) {
	f.Add(message{Method: "a", Params: []byte(`{"b":"中"}`)}.frame())
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := readMessage(bufio.NewReader(bytes.NewReader(data)))
		if err != nil {
			return
		}
		if again, err := readMessage(bufio.NewReader(bytes.NewReader(m.frame()))); err != nil || again.Method != m.Method {
			t.Errorf("%+v became %+v, %v", m, again, err)
		}
	})
}

func TestANullErrorIsNoError(t *testing.T) {
	p := new(process)
	answer := message{ID: []byte("1"), Result: []byte("{}"), Error: []byte("null")}.frame()
	if err := p.listen(bufio.NewReader(bytes.NewReader(answer))); !p.initialized {
		t.Errorf("not initialized: %v", err)
	}
}
