// Package textfile reads the small files that people write for rein: settings,
// instructions, skills.
package textfile

import (
	"bytes"
	"encoding/json"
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
	raw, err := ReadBytes(path)
	if err != nil {
		return "", err
	}
	return decode(raw)
}

// ReadBytes is [Read] for a file that a program wrote, whose bytes must stay as they are.
func ReadBytes(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxSize:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, MaxSize>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// With room for the last, empty read, one buffer will do.
	raw := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = raw.ReadFrom(io.LimitReader(file, MaxSize))
	return raw.Bytes(), err
}

// Decode is [Read] for text from elsewhere. The caller bounds its size.
func Decode(r io.Reader) (string, error) {
	raw, err := io.ReadAll(r)
	if err != nil {
		return "", err
	}
	return decode(raw)
}

func decode(raw []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r", "\n"), err
}

// Missing reports whether err only says that there is no such file.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// JSONErrorLine returns the line at which text stops being JSON, if that is
// what err says, and else 0.
func JSONErrorLine(text string, err error) int {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return 0
	}
	return 1 + strings.Count(text[:max(0, syntax.Offset-1)], "\n")
}
