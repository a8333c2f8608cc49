package search

import (
	"io"
	"os"
	"path/filepath"
)

// opener opens the files under root, or root itself.
type opener struct{ root string }

func (o *opener) open(rel string) (io.ReadCloser, error) { return os.Open(filepath.Join(o.root, rel)) }

func (o *opener) close() {}
