package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Adopt holds a file by a hard link, which takes no time and no room. It is
// only for a file that is never written to again and whose name tells its
// content, as git's objects are. The file at path must be the one of info.
func (s *Store) Adopt(path string, info fs.FileInfo) (Hash, error) {
	hash := Hash(sha256.Sum256(fmt.Appendf(nil, "adopted %s %d", filepath.Base(path), info.Size())))
	if s.Has(hash) {
		return hash, nil
	}
	link := s.path(adoptedName(hash))
	if err := os.Link(path, link); err != nil {
		return Hash{}, err
	}
	if linked, err := os.Lstat(link); err != nil || !os.SameFile(linked, info) {
		return Hash{}, errors.Join(fmt.Errorf("%s was replaced meanwhile", path), os.Remove(link))
	}
	s.places[hash] = place{length: info.Size()}
	return hash, nil
}

func adoptedName(h Hash) string { return hex.EncodeToString(h[:]) + ".link" }

func adoptedHash(name string) (Hash, bool) {
	digits, ok := strings.CutSuffix(name, ".link")
	hash, err := hex.DecodeString(digits)
	if !ok || err != nil || len(hash) != sha256.Size {
		return Hash{}, false
	}
	return Hash(hash), true
}
