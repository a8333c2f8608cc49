package blob

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/flate"
)

var errDamaged = errors.New("its stored copy is missing or damaged")

// Copy writes a blob to w. After an error, what it wrote must not be used.
func (s *Store) Copy(w io.Writer, h Hash) error {
	at, ok := s.places[h]
	if !ok {
		return errDamaged
	}
	file, err := s.open(h)
	if err != nil {
		return err
	}
	defer file.Close()
	if at.pack == "" {
		_, err := io.Copy(w, file)
		return err
	}
	digest := sha256.New()
	if err := unpack(io.MultiWriter(w, digest), io.NewSectionReader(file, at.offset, at.length)); err != nil {
		return err
	}
	if Hash(digest.Sum(nil)) != h {
		return errDamaged
	}
	return nil
}

func (s *Store) open(h Hash) (*os.File, error) {
	if pack := s.places[h].pack; pack != "" {
		return os.Open(s.path(pack + ".pack"))
	}
	return os.Open(s.path(adoptedName(h)))
}

// unpack decodes chunks, each a DEFLATE stream.
func unpack(w io.Writer, r io.Reader) error {
	in := bufio.NewReader(r) // from which flate takes no byte too many
	var plain bytes.Buffer
	for {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		if n, err := plain.ReadFrom(io.LimitReader(flate.NewReader(in), chunkSize+1)); err != nil || n > chunkSize {
			return errDamaged
		}
		if _, err := plain.WriteTo(w); err != nil {
			return err
		}
	}
}

// Text returns a blob that is known to be small.
func (s *Store) Text(h Hash) (string, error) {
	var text bytes.Buffer
	if err := s.Copy(&text, h); err != nil {
		return "", err
	}
	return text.String(), nil
}
