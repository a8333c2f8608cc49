package search

import (
	"context"
	"iter"
	"runtime"
	"sync"
)

const (
	maxWorkers = 12
	// Items are handed over in batches, since waking a goroutine takes as long
	// as searching a small file.
	batchSize = 32
	// maxAhead is how many batches may wait behind a slow one.
	maxAhead = 128
)

type batch[T any] struct {
	items []T
	done  chan struct{}
}

// inParallel yields the items of source in their order, each after a worker has
// been at it. Several goroutines call work, which must go through all of its
// share. They have ended when the loop does.
func inParallel[T any](ctx context.Context, source func(context.Context) iter.Seq[T], work func(context.Context, iter.Seq[*T])) iter.Seq[T] {
	return func(yield func(T) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		todo, ordered := make(chan batch[T], maxAhead), make(chan batch[T], maxAhead)
		share := func(take func(*T) bool) {
			for b := range todo {
				for i := 0; i < len(b.items) && ctx.Err() == nil; i++ {
					take(&b.items[i])
				}
				close(b.done)
			}
		}
		running.Go(func() {
			defer close(todo)
			defer close(ordered)
			workers := 0
			for items := range batches(source(ctx)) {
				if workers < min(runtime.GOMAXPROCS(0), maxWorkers) {
					workers++
					running.Go(func() { work(ctx, share) })
				}
				b := batch[T]{items, make(chan struct{})}
				select {
				case ordered <- b:
					todo <- b
				case <-ctx.Done():
					return
				}
			}
		})
		for b := range ordered {
			<-b.done
			for _, item := range b.items {
				if ctx.Err() != nil || !yield(item) {
					return
				}
			}
		}
	}
}

// batches starts with small ones, so that a few large files are shared out too.
func batches[T any](source iter.Seq[T]) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		items, made := make([]T, 0, 1), 0
		for item := range source {
			if items = append(items, item); len(items) == cap(items) {
				if !yield(items) {
					return
				}
				made++
				items = make([]T, 0, min(1+made/2, batchSize))
			}
		}
		if len(items) > 0 {
			yield(items)
		}
	}
}
