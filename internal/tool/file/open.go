package file

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	// maxSize is the largest file that is held in memory: to be changed, or to
	// be read as an image or a notebook.
	maxSize = 32 << 20
	// headSize is how much of a file is looked at to tell what kind it is.
	headSize = 8 << 10
)

var errLink = errors.New("a link in this path loops, or was changed after the call was allowed")

// opened is a regular file and what it held.
type opened struct {
	*os.File
	path string
	info fs.FileInfo
	// content is all of the file, unless it is large: then it is the head
	// only, and there is no digest.
	content []byte
	large   bool
	digest  string
}

// open opens the regular file at a real path. It never waits for a writer.
func open(path string, flag int) (*opened, error) {
	// Merely opening a device can set it going, so look first.
	info, err := os.Lstat(path)
	if err != nil {
		return nil, cause(path, err)
	}
	if err := regular(path, info); err != nil {
		return nil, err
	}
	file, err := openNoLinks(path, flag)
	if err != nil {
		return nil, cause(path, err)
	}
	o := &opened{File: file, path: path}
	if err := o.load(); err != nil {
		return nil, errors.Join(cause(path, err), file.Close())
	}
	return o, nil
}

func (o *opened) load() (err error) {
	if o.info, err = o.Stat(); err != nil {
		return err
	}
	if err := regular(o.path, o.info); err != nil {
		return err
	}
	// Some files of the kernel's pass for regular, yet wait for news. No file
	// on a disk takes a deadline.
	_ = o.SetReadDeadline(time.Now().Add(2 * time.Second))
	limit := int64(maxSize + 1)
	if o.large = o.info.Size() > maxSize; o.large {
		limit = headSize
	}
	buf := bytes.NewBuffer(make([]byte, 0, min(o.info.Size(), limit)+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(o.File, limit)); err != nil {
		return err
	}
	o.content, o.large = buf.Bytes(), o.large || buf.Len() > maxSize
	if !o.large {
		o.digest = digest(o.content)
	}
	return nil
}

// reader reads the whole file, once, from the given place in its head.
func (o *opened) reader(from int) io.Reader {
	if o.large {
		return io.MultiReader(bytes.NewReader(o.content[from:]), o.File)
	}
	return bytes.NewReader(o.content[from:])
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func regular(path string, info fs.FileInfo) error {
	switch mode := info.Mode(); {
	case mode.IsRegular():
		return nil
	case mode.IsDir():
		return fmt.Errorf("%s is a directory; list it with Glob or ls", path)
	case mode&fs.ModeSymlink != 0:
		return cause(path, errLink)
	default:
		return fmt.Errorf("%s is a device, pipe or socket, not a file", path)
	}
}

// cause words an error of the system's without the name of the system call.
func cause(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// create makes a file that does not exist, and the folders that it needs. If
// it cannot be written in full, it is removed again.
func create(path string, content []byte) error {
	const flag = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := openNoLinks(path, flag)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeFolders(filepath.Dir(path)); err == nil {
			file, err = openNoLinks(path, flag)
		}
	}
	if err != nil {
		return cause(path, err)
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(cause(path, err), removeNoLinks(path))
	}
	return nil
}

func makeFolders(dir string) error {
	err := mkdirNoLinks(dir)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = makeFolders(parent); err == nil {
			err = mkdirNoLinks(dir)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
