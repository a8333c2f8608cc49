package mcp

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const (
	prefix = "mcp__"
	// maxName is the longest name for a tool that every provider takes, and
	// maxKey the part of it that the server's name may use.
	maxName, maxKey = 64, 40
)

func isNameChar(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
}

// spell puts an underscore for each character that a name cannot have.
func spell(name string) string {
	return strings.Map(func(r rune) rune {
		if isNameChar(r) {
			return r
		}
		return '_'
	}, name)
}

// withDigest cuts short to fit in limit, with an ending that tells original from any other.
func withDigest(short, original string, limit int) string {
	digest := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(original)))
	return short[:min(len(short), limit-len(digest))] + digest
}

// serverKey is a server's part in the names of its tools. It neither holds two
// underscores in a row nor ends in one, or a rule for one server would cover another.
func serverKey(name string) string {
	key := strings.Join(strings.FieldsFunc(spell(name), func(r rune) bool { return r == '_' }), "_")
	if key == "" || len(key) > maxKey {
		return withDigest(key, name, maxKey)
	}
	return key
}

// aliases maps a server's own names, for tools or for prompts, to rein's. They
// do not depend on the order of names.
func aliases(key string, names []string) map[string]string {
	alias, spelled := map[string]string{}, map[string]int{}
	for _, name := range names {
		if alias[name] == "" {
			alias[name] = prefix + key + "__" + spell(name)
			spelled[alias[name]]++
		}
	}
	for name, full := range alias {
		if len(full) > maxName || spelled[full] > 1 && spell(name) != name {
			alias[name] = withDigest(full, name, maxName)
		}
	}
	return alias
}
