//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestCachesAreBoundedInSizeAndAge(t *testing.T) {
	projects := t.TempDir()
	stopped, stop := context.WithCancel(t.Context())
	stop() // so that only the test measures
	fill := func(name string, size int64, unused time.Duration, inUse bool) shelf {
		s := shelf(filepath.Join(projects, name))
		lock, err := s.use(stopped)
		err = cmp.Or(err, os.Mkdir(s.path("cache"), 0o700), os.WriteFile(s.path("cache", "f"), nil, 0o600),
			os.Truncate(s.path("cache", "f"), size), os.Chtimes(s.sizeFile(), time.Time{}, time.Now().Add(-unused)))
		if err != nil {
			t.Fatal(err)
		}
		if t.Cleanup(func() { lock.Close() }); !inUse {
			lock.Close()
		}
		return s
	}
	large, small := fill("large", mostCacheBytes+1, 0, false), fill("small", 1, 0, false)
	want := map[shelf]bool{
		large: false, small: true, fill("recent", 1, 29*day, false): true,
		fill("old", 1, 31*day, false): false, fill("old and running", 1, 31*day, true): true,
	}
	for _, s := range []shelf{small, large} {
		s.tidy(t.Context())
		lock, err := s.use(stopped)
		if err != nil {
			t.Fatal(err)
		}
		lock.Close()
	}
	small.tidy(t.Context())
	for s, kept := range want {
		_, err := os.Stat(s.path("cache", "f"))
		if _, litter := os.Stat(s.path("sandbox.old")); (err == nil) != kept || litter == nil {
			t.Errorf("%s: kept should be %v: %v, %v", s, kept, err, litter)
		}
	}
}
