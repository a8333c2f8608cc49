// Package blob keeps the contents of files, each once, under its hash.
//
// A process appends to a pack of its own, and lists what it has written in the
// pack's index only afterwards. So processes need no lock to add, and a crash
// leaves nothing worse than bytes that no index names.
package blob

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
)

// Hash names a blob. The zero value names none.
type Hash [sha256.Size]byte

// ErrFull says that the store has reached its limit.
var ErrFull = errors.New("the store has reached its size limit")

// ErrSource marks a failure to read what was to be stored.
var ErrSource = errors.New("cannot be read")

const (
	chunkSize  = 256 << 10
	smallChunk = 32 << 10
	entrySize  = sha256.Size + 8 + 8 // in an index: hash, offset, length
)

// place is where a blob is: in a pack, or, with no pack, in a file of its own.
type place struct {
	pack           string
	offset, length int64
}

// Store is a folder of blobs. Put and Has may be called from several goroutines at
// once, while no other method is.
type Store struct {
	// Hurry leaves small contents uncompressed, for when a step is waiting.
	Hurry bool

	putting sync.Mutex // held while a blob is written

	dir         string
	size, limit int64
	places      map[Hash]place

	name        string // of this process's pack
	pack, index *os.File
	end         int64  // of the pack
	unlisted    []byte // index entries that await Flush
}

// encoder is the megabyte that storing a blob takes. Stores share a few, since a
// server has one store for each session.
type encoder struct {
	plain   []byte
	packed  bytes.Buffer
	deflate *flate.Writer
}

var encoders = sync.Pool{New: func() any { return &encoder{plain: make([]byte, chunkSize)} }}

// Open reads the indexes in dir. The packs may grow to limit bytes in all.
func Open(dir string, limit int64) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, limit: limit, places: map[Hash]place{}}
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return nil, err
		}
		if hash, ok := adoptedHash(file.Name()); ok {
			s.places[hash] = place{length: info.Size()}
		} else if name, ok := strings.CutSuffix(file.Name(), ".pack"); ok {
			index, err := os.ReadFile(s.path(name + ".index"))
			if err != nil && !errors.Is(err, os.ErrNotExist) {
				return nil, err
			}
			s.list(name, index, info.Size())
		}
	}
	return s, nil
}

// list notes the blobs that an index names and its pack really has room for.
func (s *Store) list(pack string, index []byte, size int64) {
	s.size += size
	for ; len(index) >= entrySize; index = index[entrySize:] {
		offset := int64(binary.LittleEndian.Uint64(index[sha256.Size:]))
		length := int64(binary.LittleEndian.Uint64(index[sha256.Size+8:]))
		if offset >= 0 && length >= 0 && length <= size-offset {
			s.places[Hash(index)] = place{pack, offset, length}
		}
	}
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

// Size is how many bytes the packs take.
func (s *Store) Size() int64 { return s.size }

// Has reports whether the store holds a blob.
func (s *Store) Has(h Hash) bool {
	s.putting.Lock()
	defer s.putting.Unlock()
	_, ok := s.places[h]
	return ok
}

// SizeOf is how many bytes a blob takes in the store.
func (s *Store) SizeOf(h Hash) int64 { return s.places[h].length }

// Put stores what r holds. Other processes can find it after [Store.Flush].
func (s *Store) Put(r io.Reader) (Hash, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	digest := sha256.New()
	next := func() (last bool, _ error) {
		n, err := io.ReadFull(r, e.plain)
		if last = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !last {
			return false, fmt.Errorf("%w: %w", ErrSource, err)
		}
		digest.Write(e.plain[:n])
		e.encode(e.plain[:n], s.Hurry)
		return last, nil
	}
	last, err := next() // most files are one chunk, so most work needs no lock
	s.putting.Lock()
	defer s.putting.Unlock()
	length := int64(0)
	for ; err == nil && !last; last, err = next() {
		if err := s.write(e.packed.Bytes(), length); err != nil {
			return Hash{}, err
		}
		length += int64(e.packed.Len())
	}
	if err != nil {
		return Hash{}, err
	}
	hash := Hash(digest.Sum(nil))
	if _, held := s.places[hash]; held {
		return hash, nil // the next blob overwrites any earlier chunks
	}
	if err := s.write(e.packed.Bytes(), length); err != nil {
		return Hash{}, err
	}
	s.keep(hash, length+int64(e.packed.Len()))
	return hash, nil
}

// encode makes packed a DEFLATE stream of chunk.
func (e *encoder) encode(chunk []byte, hurry bool) {
	e.packed.Reset()
	if n := len(chunk); hurry && n <= smallChunk {
		e.packed.Write([]byte{1, byte(n), byte(n >> 8), ^byte(n), ^byte(n >> 8)}) // the head of a last, stored block
		e.packed.Write(chunk)
		return
	}
	if e.deflate == nil {
		e.deflate, _ = flate.NewWriter(nil, flate.BestSpeed) // only a wrong level fails
	}
	e.deflate.Reset(&e.packed)
	_, _ = e.deflate.Write(chunk) // to a buffer, which takes all
	_ = e.deflate.Close()
}

// write puts b into the pack, so far past its end.
func (s *Store) write(b []byte, past int64) error {
	if s.size+past+int64(len(b)) > s.limit {
		return ErrFull
	}
	if s.pack == nil {
		name := rand.Text()
		index, err := os.OpenFile(s.path(name+".index"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		pack, err := os.OpenFile(s.path(name+".pack"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return errors.Join(err, index.Close())
		}
		s.name, s.pack, s.index, s.end = name, pack, index, 0
	}
	_, err := s.pack.WriteAt(b, s.end+past)
	return err
}

// keep moves the pack's end past a blob that has been written there.
func (s *Store) keep(h Hash, length int64) {
	s.places[h] = place{s.name, s.end, length}
	s.unlisted = append(s.unlisted, h[:]...)
	s.unlisted = binary.LittleEndian.AppendUint64(s.unlisted, uint64(s.end))
	s.unlisted = binary.LittleEndian.AppendUint64(s.unlisted, uint64(length))
	s.end += length
	s.size += length
}

// Flush makes all that was put outlast this process.
func (s *Store) Flush() error {
	if len(s.unlisted) == 0 {
		return nil
	}
	n, err := s.index.Write(s.unlisted)
	s.unlisted = slices.Clone(s.unlisted[n:])
	return err
}

// Sync makes all that was put outlast a loss of power.
func (s *Store) Sync() error {
	if s.pack == nil {
		return nil
	}
	return cmp.Or(s.pack.Sync(), s.Flush(), s.index.Sync())
}

// Close flushes the store. Whatever is put after it goes into a new pack.
func (s *Store) Close() error {
	if s.pack == nil {
		return nil
	}
	err := cmp.Or(s.Flush(), s.pack.Truncate(s.end), s.pack.Close(), s.index.Close())
	s.pack, s.index, s.unlisted = nil, nil, nil
	return err
}
