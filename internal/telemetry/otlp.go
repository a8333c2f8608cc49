package telemetry

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"rein/agent"
)

// This file writes OTLP's messages for traces in both of its encodings. The
// official SDK would add megabytes to every rein, whether or not it sends a span.

// message is one of opentelemetry-proto's.
type message []field

// field has its number in protobuf and its name in JSON. Its value is a string,
// a bool, an int (for int64), a float64, an enum, an id as []byte, a time, a
// message or a []message.
type field struct {
	number int
	name   string
	value  any
}

type enum int

const (
	internalSpan enum = 1
	clientSpan   enum = 3
	errorStatus  enum = 2
)

// protobuf appends m in the wire format.
func (m message) protobuf(b []byte) []byte {
	const varint, fixed64, sized = 0, 1, 2
	for _, f := range m {
		tag := func(wire int) []byte { return binary.AppendUvarint(b, uint64(f.number<<3|wire)) }
		bytes := func(content []byte) []byte {
			return append(binary.AppendUvarint(tag(sized), uint64(len(content))), content...)
		}
		switch v := f.value.(type) {
		case string:
			b = bytes([]byte(strings.ToValidUTF8(v, "\uFFFD")))
		case []byte:
			b = bytes(v)
		case bool:
			b = append(tag(varint), map[bool]byte{true: 1}[v])
		case int:
			b = binary.AppendUvarint(tag(varint), uint64(v))
		case enum:
			b = binary.AppendUvarint(tag(varint), uint64(v))
		case float64:
			b = binary.LittleEndian.AppendUint64(tag(fixed64), math.Float64bits(v))
		case time.Time:
			b = binary.LittleEndian.AppendUint64(tag(fixed64), uint64(v.UnixNano()))
		case message:
			b = bytes(v.protobuf(nil))
		case []message:
			for _, each := range v {
				b = bytes(each.protobuf(nil))
			}
		}
	}
	return b
}

// json returns m as OTLP wants it in JSON: ids in hexadecimal, and 64-bit numbers as strings.
func (m message) json() object {
	members := make(object, len(m))
	for _, f := range m {
		switch v := f.value.(type) {
		case []byte:
			members[f.name] = hex.EncodeToString(v)
		case int:
			members[f.name] = strconv.Itoa(v)
		case time.Time:
			members[f.name] = strconv.FormatInt(v.UnixNano(), 10)
		case message:
			members[f.name] = v.json()
		case []message:
			list := make([]object, len(v))
			for i, each := range v {
				list[i] = each.json()
			}
			members[f.name] = list
		default:
			members[f.name] = v
		}
	}
	return members
}

// attribute returns a KeyValue, for a string, a bool, an int, a float64 or a []string.
func attribute(key string, value any) message {
	return message{{1, "key", key}, {2, "value", anyValue(value)}}
}

func anyValue(value any) message {
	switch v := value.(type) {
	case bool:
		return message{{2, "boolValue", v}}
	case int:
		return message{{3, "intValue", v}}
	case float64:
		return message{{4, "doubleValue", v}}
	case []string:
		values := make([]message, len(v))
		for i, s := range v {
			values[i] = anyValue(s)
		}
		return message{{5, "arrayValue", message{{1, "values", values}}}}
	default:
		return message{{1, "stringValue", v}}
	}
}

// exportRequest returns an ExportTraceServiceRequest.
func exportRequest(resource, spans []message) message {
	scope := message{{1, "scope", message{{1, "name", "rein"}}}, {2, "spans", spans}}
	return message{{1, "resourceSpans", []message{{
		{1, "resource", message{{1, "attributes", resource}}},
		{2, "scopeSpans", []message{scope}},
	}}}}
}

// spanID names a span. The zero value is no span.
type spanID struct {
	trace [16]byte
	id    [8]byte
}

type span struct {
	spanID
	parent     spanID
	kind       enum
	name       string
	began      time.Time
	attributes []message
	events     []message
	failed     bool
	size       int // about so many bytes
}

// newSpan begins the span of one of an agent's operations on its object.
func newSpan(parent spanID, kind enum, operation, object string, a *agent.Agent) *span {
	s := &span{spanID: parent, parent: parent, kind: kind, name: operation + " " + object, began: time.Now()}
	if rand.Read(s.id[:]); parent == (spanID{}) {
		rand.Read(s.trace[:])
	}
	s.set("gen_ai.operation.name", operation)
	s.set("gen_ai.conversation.id", a.ID())
	return s
}

// set adds an attribute, unless it is an empty string.
func (s *span) set(key string, value any) {
	if text, isText := value.(string); text != "" || !isText {
		s.attributes, s.size = append(s.attributes, attribute(key, value)), s.size+len(key)+len(text)
	}
}

func (s *span) fail(errorType string) {
	s.failed = true
	s.set("error.type", errorType)
}

func (s *span) event(name string, at time.Time, attributes ...message) {
	s.events = append(s.events, message{{1, "timeUnixNano", at}, {2, "name", name}, {3, "attributes", attributes}})
}

// end returns the Span, as it is now.
func (s *span) end() message {
	m := message{
		{1, "traceId", s.trace[:]}, {2, "spanId", s.id[:]}, {5, "name", s.name}, {6, "kind", s.kind},
		{7, "startTimeUnixNano", s.began}, {8, "endTimeUnixNano", time.Now()}, {9, "attributes", s.attributes}, {11, "events", s.events},
	}
	if s.parent != (spanID{}) {
		m = append(m, field{4, "parentSpanId", s.parent.id[:]})
	}
	if s.failed {
		m = append(m, field{15, "status", message{{3, "code", errorStatus}}})
	}
	return m
}
