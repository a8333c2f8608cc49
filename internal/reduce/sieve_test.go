package reduce

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
)

func FuzzSieveFindsTroubleHoweverItArrives(f *testing.F) {
	f.Add(uint16(0), uint16(0), "")
	f.Add(uint16(5000), uint16(4095), "all is well\n")
	f.Add(uint16(50), uint16(6), "\n")
	f.Fuzz(func(t *testing.T, repeats, chunk uint16, noise string) {
		if mayAlarm([]byte(noise+noise+noise)) || len(noise) > 100 {
			t.Skip()
		}
		noise = strings.Repeat(noise, int(repeats)) + "\n"
		s := &Sieve{Budget: 4000}
		for piece := range slices.Chunk([]byte(noise+"--- \x1b[31mFAIL\x1b[0m: Test1\r\n  why\n"+noise+"\n\n\n--- FAIL: Test2\n"+noise+"KeyError: x"), int(chunk)+1) {
			_, _ = s.Write(piece)
		}
		got := s.Trouble()
		if !strings.HasPrefix(got, "--- FAIL: Test1\n  why\n") || !strings.HasSuffix(got, "KeyError: x") || strings.Contains(got, "Test2") {
			t.Fatalf("kept %q", got)
		}
	})
}

func BenchmarkSieve(b *testing.B) {
	log, err := os.ReadFile("testdata/go-test.log")
	if err != nil {
		b.Fatal(err)
	}
	for name, output := range map[string][]byte{"log": log, "one line": bytes.Repeat([]byte("still waiting\n"), 4000)} {
		b.Run(name, func(b *testing.B) {
			s := &Sieve{Budget: 1 << 20}
			b.SetBytes(int64(len(output)))
			for b.Loop() {
				_, _ = s.Write(output)
			}
		})
	}
}
