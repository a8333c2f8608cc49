package telemetry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// settings are what OpenTelemetry's standard variables say.
type settings struct {
	endpoint, host string // empty if no spans are wanted
	header         http.Header
	json, gzip     bool
	timeout        time.Duration
	tls            *tls.Config
	resource       []message
	parent         spanID
	content        bool
}

func readSettings(getenv func(string) string) (s settings, err error) {
	exporters := strings.ToLower(getenv("OTEL_TRACES_EXPORTER"))
	named := strings.Contains(exporters, "otlp")
	if otlpVariable(getenv, "ENDPOINT") == "" && !named || exporters != "" && !named || strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") {
		return settings{}, nil
	}
	var sampled bool
	if s.parent, sampled = traceParent(getenv("TRACEPARENT")); !sampled {
		return settings{}, nil
	}
	capture := strings.ToLower(getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))
	s.content = slices.Contains([]string{"true", "span_only", "span_and_event"}, capture)
	for _, read := range []func(func(string) string) error{s.readEndpoint, s.readHeader, s.readTimeout, s.readCertificates, s.readResource} {
		if err := read(getenv); err != nil {
			return settings{}, err
		}
	}
	return s, nil
}

func (s *settings) readEndpoint(getenv func(string) string) error {
	address, err := url.Parse(cmp.Or(otlpVariable(getenv, "ENDPOINT"), "http://localhost:4318"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL, such as http://localhost:4318")
	}
	if getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		address = address.JoinPath("v1/traces")
	}
	s.endpoint, s.host = address.String(), address.Host
	return nil
}

func (s *settings) readHeader(getenv func(string) string) error {
	headers, err := pairs(otlpVariable(getenv, "HEADERS"))
	if err != nil {
		return fmt.Errorf("OTEL_EXPORTER_OTLP_HEADERS cannot be read: %w", err)
	}
	s.header = http.Header{"User-Agent": {"rein"}}
	for i, h := range headers {
		if !httpguts.ValidHeaderFieldName(h.name) || !httpguts.ValidHeaderFieldValue(h.value) {
			return fmt.Errorf("item %d of OTEL_EXPORTER_OTLP_HEADERS has a character that no header may have", i+1)
		}
		s.header.Set(h.name, h.value)
	}
	switch protocol := strings.ToLower(otlpVariable(getenv, "PROTOCOL")); protocol {
	case "", "http/protobuf":
		s.header.Set("Content-Type", "application/x-protobuf")
	case "http/json":
		s.json = true
		s.header.Set("Content-Type", "application/json")
	default:
		return fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %s, which rein does not speak. "+
			"Set it to http/protobuf or http/json, with the collector's HTTP port, which is usually 4318", protocol)
	}
	if s.gzip = strings.EqualFold(otlpVariable(getenv, "COMPRESSION"), "gzip"); s.gzip {
		s.header.Set("Content-Encoding", "gzip")
	}
	return nil
}

func (s *settings) readTimeout(getenv func(string) string) error {
	text := cmp.Or(otlpVariable(getenv, "TIMEOUT"), "10000")
	millis, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return fmt.Errorf("OTEL_EXPORTER_OTLP_TIMEOUT is %q: it must be a number of milliseconds", text)
	}
	s.timeout = time.Duration(millis) * time.Millisecond
	return nil
}

func (s *settings) readCertificates(getenv func(string) string) error {
	s.tls = new(tls.Config)
	if path := otlpVariable(getenv, "CERTIFICATE"); path != "" {
		text, err := os.ReadFile(path)
		if s.tls.RootCAs = x509.NewCertPool(); err != nil || !s.tls.RootCAs.AppendCertsFromPEM(text) {
			return fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE cannot be used: %w", cmp.Or(err, errors.New(path+" holds no certificate in PEM")))
		}
	}
	if path := otlpVariable(getenv, "CLIENT_CERTIFICATE"); path != "" {
		own, err := tls.LoadX509KeyPair(path, otlpVariable(getenv, "CLIENT_KEY"))
		if err != nil {
			return fmt.Errorf("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY cannot be used: %w", err)
		}
		s.tls.Certificates = []tls.Certificate{own}
	}
	return nil
}

func (s *settings) readResource(getenv func(string) string) error {
	given, err := pairs(getenv("OTEL_RESOURCE_ATTRIBUTES"))
	if err != nil {
		return fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES cannot be read: %w", err)
	}
	values := map[string]string{}
	for _, p := range given {
		values[p.name] = p.value
	}
	values["service.name"] = cmp.Or(getenv("OTEL_SERVICE_NAME"), values["service.name"], "rein")
	for _, name := range slices.Sorted(maps.Keys(values)) {
		s.resource = append(s.resource, attribute(name, values[name]))
	}
	return nil
}

// traceParent parses W3C's traceparent. One that is missing or invalid starts a
// trace afresh, which is sampled.
func traceParent(text string) (parent spanID, sampled bool) {
	parts := strings.Split(text, "-")
	if len(parts) < 4 || len(parts) > 4 && parts[0] == "00" || parts[0] == "ff" {
		return spanID{}, true
	}
	var version, flags [1]byte
	for i, into := range [][]byte{version[:], parent.trace[:], parent.id[:], flags[:]} {
		decoded, err := hex.DecodeString(parts[i])
		if err != nil || len(decoded) != len(into) {
			return spanID{}, true
		}
		copy(into, decoded)
	}
	if parent.trace == [16]byte{} || parent.id == [8]byte{} {
		return spanID{}, true
	}
	return parent, flags[0]&1 == 1
}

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
