// Package otel reads the spans that rein sends with OpenTelemetry's own protobuf types.
package otel

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"rein/llm"
	"rein/llm/llmtest"
)

const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSpans(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "http/json"} {
		t.Run(protocol, func(t *testing.T) { judge(t, run(t, protocol)) })
	}
}

// run returns the spans of a run with a retry, a subagent and a failing call, in the order of their starts.
func run(t *testing.T, protocol string) (spans []*trace.Span) {
	var mu sync.Mutex
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		request, err := decode(r)
		if err != nil || r.URL.Path != "/otlp/v1/traces" || r.Header.Get("Authorization") != "Bearer a=b,c" {
			t.Errorf("%s with %v: %v", r.URL, r.Header, err)
			return
		}
		resource := request.ResourceSpans[0]
		expect(t, resource.Resource.Attributes, map[string]any{"service.name": "builder", "team": "支付"})
		mu.Lock()
		defer mu.Unlock()
		spans = append(spans, resource.ScopeSpans[0].Spans...)
	}))
	defer server.Close()
	delegate := llmtest.Use(llmtest.Call{ID: "toolu_1", Name: "Agent", Input: map[string]any{
		"description": "Look", "prompt": "Look.", "subagent_type": "Explore", "model": "inherit", "run_in_background": false,
	}})
	delegate.Usage = &llm.Usage{Input: 1000, Output: 600, CacheRead: 100_000, CacheWrite: 5000}
	model, err := llmtest.Start(llmtest.Steps(llmtest.Reply{Status: 529, Text: "Overloaded"}, delegate,
		llmtest.Use(llmtest.Call{Name: "Read", Input: map[string]string{"file_path": "missing"}})))
	check(t, err)
	defer model.Close()

	home := t.TempDir()
	check(t, os.WriteFile(filepath.Join(home, "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	cmd := exec.CommandContext(t.Context(), os.Getenv("REIN"), "-p", "Do the task.")
	cmd.Dir, cmd.Env = t.TempDir(), []string{
		"HOME=" + home, "PATH=" + os.Getenv("PATH"), "ANTHROPIC_API_KEY=made-up-key", "ANTHROPIC_BASE_URL=" + model.URL,
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL + "/otlp/", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=" + protocol, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
		"OTEL_EXPORTER_OTLP_HEADERS=Authorization = Bearer%20a=b%2Cc,", "OTEL_EXPORTER_OTLP_CERTIFICATE=" + filepath.Join(home, "ca.pem"),
		"OTEL_EXPORTER_OTLP_COMPRESSION=gzip", "OTEL_SERVICE_NAME=builder", "OTEL_RESOURCE_ATTRIBUTES=service.name=weaker,team=%E6%94%AF%E4%BB%98",
		"TRACEPARENT=00-" + traceID + "-" + parentID + "-01", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY",
	}
	if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "not delivered") {
		t.Fatalf("%v\n%s", err, out)
	}
	server.Close()
	slices.SortFunc(spans, func(a, b *trace.Span) int { return int(a.StartTimeUnixNano) - int(b.StartTimeUnixNano) })
	return spans
}

var hexID = regexp.MustCompile(`"(traceId|spanId|parentSpanId)":"([0-9a-f]*)"`)

func decode(r *http.Request) (*collector.ExportTraceServiceRequest, error) {
	unpacked, err := gzip.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(unpacked)
	if err != nil {
		return nil, err
	}
	request := new(collector.ExportTraceServiceRequest)
	if r.Header.Get("Content-Type") == "application/json" {
		// OTLP has ids in hexadecimal where protobuf's own JSON has base64. Unknown members are errors.
		return request, protojson.Unmarshal(hexID.ReplaceAllFunc(body, func(member []byte) []byte {
			m := hexID.FindSubmatch(member)
			id, _ := hex.DecodeString(string(m[2]))
			return []byte(`"` + string(m[1]) + `":"` + base64.StdEncoding.EncodeToString(id) + `"`)
		}), request)
	}
	// What has a wrong number or type is dropped, and so makes the message shorter.
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(body, request); err != nil || proto.Size(request) != len(body) {
		return nil, errors.Join(err, errors.New("the message has unknown fields"))
	}
	return request, nil
}

func attribute(attributes []*common.KeyValue, key string) any {
	for _, a := range attributes {
		if a.Key != key {
			continue
		}
		switch v := a.Value.Value.(type) {
		case *common.AnyValue_StringValue:
			return v.StringValue
		case *common.AnyValue_IntValue:
			return int(v.IntValue)
		case *common.AnyValue_DoubleValue:
			return float32(v.DoubleValue)
		case *common.AnyValue_BoolValue:
			return v.BoolValue
		case *common.AnyValue_ArrayValue:
			return [1]string{v.ArrayValue.Values[0].GetStringValue()}
		}
	}
	return nil
}

func expect(t *testing.T, attributes []*common.KeyValue, wanted map[string]any) {
	t.Helper()
	for key, want := range wanted {
		if got := attribute(attributes, key); got != want {
			t.Errorf("%s is %#v, want %#v", key, got, want)
		}
	}
}

func judge(t *testing.T, spans []*trace.Span) {
	const chat = "chat " + llm.DefaultModel
	var tree []string
	indents := map[string]string{parentID: ""}
	for _, s := range spans {
		indent, known := indents[hex.EncodeToString(s.ParentSpanId)]
		indents[hex.EncodeToString(s.SpanId)] = indent + " "
		tree = append(tree, indent+s.Name)
		if !known || hex.EncodeToString(s.TraceId) != traceID || len(s.SpanId) != 8 || s.EndTimeUnixNano <= s.StartTimeUnixNano ||
			(s.Kind == trace.Span_SPAN_KIND_CLIENT) != (s.Name == chat) || (s.Status.GetCode() == trace.Status_STATUS_CODE_ERROR) != (s.Name == "execute_tool Read") {
			t.Errorf("a wrong span: %v", s)
		}
	}
	want := []string{"invoke_agent rein", " " + chat, " execute_tool Agent", "  invoke_agent Explore", "   " + chat, "   execute_tool Read", "   " + chat, " " + chat}
	if !slices.Equal(tree, want) {
		t.Fatalf("the spans are\n%s", strings.Join(tree, "\n"))
	}
	expect(t, spans[0].Attributes, map[string]any{"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "rein", "rein.stop_reason": "completed"})
	expect(t, spans[1].Attributes, map[string]any{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "anthropic", "gen_ai.request.model": llm.DefaultModel, "gen_ai.request.stream": true,
		"gen_ai.usage.input_tokens": 106_000, "gen_ai.usage.output_tokens": 600, "gen_ai.usage.cache_read.input_tokens": 100_000,
		"gen_ai.usage.cache_write.input_tokens": 5000, "rein.cost_usd": float32(0.061), "gen_ai.response.finish_reasons": [1]string{"tool_use"},
		"server.address": "127.0.0.1", "error.type": nil,
	})
	if len(spans[1].Events) != 1 || spans[1].Events[0].Name != "rein.retry" {
		t.Errorf("the first request's events are %v", spans[1].Events)
	}
	expect(t, spans[2].Attributes, map[string]any{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "Agent", "gen_ai.tool.call.id": "toolu_1"})
	expect(t, spans[5].Attributes, map[string]any{"error.type": "tool_error", "gen_ai.tool.call.arguments": `{"file_path":"missing"}`})
	var input []struct {
		Role  string
		Parts []struct{ Type, ID string }
	}
	text, _ := attribute(spans[7].Attributes, "gen_ai.input.messages").(string)
	if check(t, json.Unmarshal([]byte(text), &input)); input[0].Role != "tool" || input[0].Parts[0].Type != "tool_call_response" || input[0].Parts[0].ID != "toolu_1" {
		t.Errorf("the last request's input is %s", text)
	}
}
