package telemetry

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
)

// otlpVariable returns the one for traces, or else the one for all signals.
func otlpVariable(getenv func(string) string, name string) string {
	return cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name))
}

type pair struct{ name, value string }

// pairs parses a list such as a=1,b=two%20words.
func pairs(list string) (parsed []pair, err error) {
	for item := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		name, value, ok := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		if value, err = url.PathUnescape(strings.TrimSpace(value)); err != nil || !ok || name == "" {
			return nil, errors.New("write it as name=value,name=value, with %25 for a % and %2C for a comma") // not quoted: it may hold a key
		}
		parsed = append(parsed, pair{name, value})
	}
	return parsed, nil
}
