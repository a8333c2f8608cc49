// Package textfile reads the small files that people write for rein: settings,
// instructions, skills.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest file that Read accepts, in bytes.
const MaxSize = 4 << 20

// Read returns a regular file's text with LF line ends. The file is UTF-8, or
// whatever its byte order mark says.
func Read(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxSize:
		return "", fmt.Errorf("%s is larger than %d MiB", path, MaxSize>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return Decode(io.LimitReader(file, MaxSize))
}

// Decode is [Read] for text from elsewhere. The caller bounds its size.
func Decode(r io.Reader) (string, error) {
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	return lineEnds.Replace(string(text)), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Missing reports whether err only says that there is no such file.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
