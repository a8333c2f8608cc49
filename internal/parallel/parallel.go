// Package parallel shares a loop out among goroutines.
package parallel

import (
	"sync"
	"sync/atomic"
)

// most is more than a small machine has cores, since a disk that has to be read
// answers several requests in the time of one.
const most = 8

// Each calls do with a pointer to each of items, and returns when all are done.
// It takes on one more goroutine for every share of them, so a few cost nothing.
func Each[T any](items []T, share int, do func(*T)) {
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1); i <= int64(len(items)); i = taken.Add(1) {
			do(&items[i-1])
		}
	}
	var helpers sync.WaitGroup
	for range min(len(items)/share, most-1) {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}
