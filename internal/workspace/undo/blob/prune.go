package blob

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// smallPack is the size under which packs are joined, so that they stay few.
const smallPack = 1 << 20

// Prune drops every blob that is not wanted. No other process may have the
// store open, and this one must open it afresh if Prune fails.
func (s *Store) Prune(ctx context.Context, wanted map[Hash]bool) error {
	if err := s.Close(); err != nil {
		return err
	}
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	packs := map[string][]Hash{}
	for hash, at := range s.places {
		if !wanted[hash] {
			delete(s.places, hash)
		} else if at.pack != "" {
			packs[at.pack] = append(packs[at.pack], hash)
		}
	}
	defer func(limit int64) { s.limit = limit }(s.limit)
	s.limit = math.MaxInt64 // making room takes some
	var emptied []string
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), filepath.Ext(file.Name()))
		if hash, ok := adoptedHash(file.Name()); ok && !wanted[hash] || !ok && packs[name] == nil {
			err = s.remove(file.Name()) // at once, since the disk may be full
		} else if strings.HasSuffix(file.Name(), ".pack") && s.wasteful(name, packs[name]) {
			emptied, err = append(emptied, name+".index", name+".pack"), s.move(ctx, packs[name])
		}
		if err != nil {
			return err
		}
	}
	if err := s.Sync(); err != nil {
		return err
	}
	for _, name := range emptied {
		if err := s.remove(name); err != nil {
			return err
		}
	}
	return nil
}

// wasteful reports whether a pack is small, or a tenth of it is not wanted.
func (s *Store) wasteful(pack string, wanted []Hash) bool {
	used := int64(0)
	for _, hash := range wanted {
		used += s.SizeOf(hash)
	}
	info, err := os.Stat(s.path(pack + ".pack"))
	return err == nil && (used < smallPack || used < info.Size()-info.Size()/10)
}

// move copies blobs, which share a pack, into this process's.
func (s *Store) move(ctx context.Context, hashes []Hash) error {
	file, err := s.open(hashes[0])
	if err != nil {
		return err
	}
	defer file.Close()
	buf := make([]byte, chunkSize)
	for _, hash := range hashes {
		at := s.places[hash]
		for done := int64(0); done < at.length; done += chunkSize {
			part := buf[:min(chunkSize, at.length-done)]
			if _, err := io.ReadFull(io.NewSectionReader(file, at.offset+done, chunkSize), part); err != nil {
				return err
			}
			if err := s.write(part, done); err != nil {
				return err
			}
		}
		if s.keep(hash, at.length); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func (s *Store) remove(name string) error {
	if info, err := os.Stat(s.path(name)); err == nil && strings.HasSuffix(name, ".pack") {
		s.size -= info.Size()
	}
	return os.Remove(s.path(name))
}
