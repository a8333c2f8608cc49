//go:build unix

package helper

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/proptest"
)

func TestMessagesKeepEveryByte(t *testing.T) {
	anyBytes := rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })
	proptest.Check(t, func(t *rapid.T) {
		m := message{kind: kindStart, id: rapid.IntMin(0).Draw(t, "id"), number: rapid.IntMin(0).Draw(t, "number"), lists: rapid.SliceOf(rapid.SliceOf(anyBytes)).Draw(t, "lists")}
		got, err := decode(m.encode()[4:])
		if err != nil || got.kind != m.kind || got.id != m.id || got.number != m.number || fmt.Sprintf("%q", got.lists) != fmt.Sprintf("%q", m.lists) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add(message{id: 300, lists: words("a", "")}.encode()[4:])
	f.Fuzz(func(t *testing.T, b []byte) {
		if m, err := decode(b); err == nil && len(m.encode()[4:]) > len(b) {
			t.Errorf("%v holds more than was sent", m)
		}
	})
}
