package lsp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"rein/internal/jsonx"
)

const maxHeaders, maxMessage = 8, 16 << 20

// message is one of JSON-RPC's, in either direction.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

type object = map[string]any

func (m message) frame() []byte {
	m.Version = "2.0"
	body := jsonx.Encode(m)
	return append(fmt.Appendf(nil, "Content-Length: %d\r\n\r\n", len(body)), body...)
}

func readMessage(r *bufio.Reader) (m message, err error) {
	size := -1
	for range maxHeaders {
		line, err := r.ReadSlice('\n') // which bounds its length
		if err != nil {
			return m, err
		}
		if key, value, _ := strings.Cut(string(line), ":"); strings.EqualFold(key, "Content-Length") {
			size, _ = strconv.Atoi(strings.TrimSpace(value)) // no number is no body, and so no JSON
		} else if strings.TrimSpace(key) == "" {
			break
		}
	}
	if size < 0 || size > maxMessage {
		return m, fmt.Errorf("it sent a message with no length, or one over %d MiB", maxMessage>>20)
	}
	body, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err != nil {
		return m, err
	}
	err = json.Unmarshal(body, &m)
	return m, err
}

func uriOf(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// pathOf undoes uriOf, however the server has chosen to escape it.
func pathOf(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return ""
	}
	if drive := filepath.VolumeName(strings.TrimPrefix(u.Path, "/")); drive != "" {
		return filepath.Clean(strings.ToUpper(drive) + u.Path[1+len(drive):])
	}
	return filepath.Clean(u.Path)
}
