package parallel

import (
	"slices"
	"sync"
	"testing"
)

func TestEachItemIsDoneOnce(t *testing.T) {
	for _, n := range []int{0, 1, 9, 10, 5000} {
		counts := make([]int, n)
		if Each(counts, 10, func(count *int) { *count++ }); !slices.Equal(counts, slices.Repeat([]int{1}, n)) {
			t.Errorf("%d items: %v", n, counts)
		}
	}
}

// Each item waits for the others, so this ends only if all are under way at once.
func TestItemsOverlap(t *testing.T) {
	var begun sync.WaitGroup
	begun.Add(most)
	done := make([]bool, most)
	if Each(done, 1, func(d *bool) { begun.Done(); begun.Wait(); *d = true }); slices.Contains(done, false) {
		t.Error(done)
	}
}
