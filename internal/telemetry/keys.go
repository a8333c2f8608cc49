package telemetry

import (
	"slices"
	"strings"

	"rein/internal/config"
	"rein/internal/provider"
)

// Keys returns rein's own: those in the environment and the settings, those
// that rein login has saved to a file, and those for the collector.
func Keys(cfg *config.Config) []string {
	keys := slices.Concat(cfg.Secrets(), provider.SavedKeys(cfg))
	for _, name := range []string{"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"} {
		headers, _ := pairs(cfg.Getenv(name)) // readSettings reports the faults
		for _, header := range headers {
			if words := strings.Fields(header.value); len(words) > 0 && strings.ContainsAny(header.value, "0123456789") {
				keys = append(keys, words[len(words)-1]) // after any "Bearer"
			}
		}
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return len(key) < 8 }) // a placeholder, which may be a word
	// The longest first, so that none is cut in two by another that it holds.
	slices.SortFunc(keys, func(a, b string) int { return len(b) - len(a) })
	return keys
}
