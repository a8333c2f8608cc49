//go:build !linux

package tree

// watcher knows nothing here, so every refresh is a whole walk.
type watcher struct{}

func (*watcher) start()                  {}
func (*watcher) add(string)              {}
func (*watcher) drain() ([]string, bool) { return nil, false }
func (*watcher) stop()                   {}
