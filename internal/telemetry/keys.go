package telemetry

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/config"
)

// Keys returns rein's own: those in the environment and the settings, those
// that rein login has saved to a file, and those for the collector.
func Keys(cfg *config.Config) []string {
	keys := slices.Clone(cfg.Secrets())
	var logins struct {
		Providers map[string]struct{ Key string }
	}
	text, _ := os.ReadFile(filepath.Join(cfg.StateDir, "logins.json")) // most users have none
	_ = json.Unmarshal(text, &logins)                                  // whoever uses the file reports its faults
	for _, login := range logins.Providers {
		keys = append(keys, login.Key)
	}
	headers, _ := pairs(otlpVariable(cfg.Getenv, "HEADERS")) // likewise
	for _, header := range headers {
		if words := strings.Fields(header.value); len(words) > 0 && strings.ContainsAny(header.value, "0123456789") {
			keys = append(keys, words[len(words)-1]) // after any "Bearer"
		}
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return len(key) < 8 }) // a placeholder, which may be a word
	// The longest first, so that none is cut in two by another that it holds.
	slices.SortFunc(keys, func(a, b string) int { return len(b) - len(a) })
	return keys
}
