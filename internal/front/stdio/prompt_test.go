package stdio

import (
	"testing"

	"rein"
	"rein/internal/jsonx"
)

func FuzzLine(f *testing.F) {
	f.Add(`{"client_composed":true,"message":{"content":[{"type":"text","text":"/a"},{"type":"document","source":{"type":"text","data":"b"}}]}}`)
	f.Add(`{"hooks":{"Stop":[{"hookCallbackIds":["a"]}]},"mcpServers":{"a":{"type":"sdk"},"b":{"command":"c"}}}`)
	f.Fuzz(func(t *testing.T, line string) {
		if _, in, err := readPrompt([]byte(line)); err == nil && len(in.Content) == 0 {
			t.Fatalf("a prompt with no content: %s", jsonx.Encode(in))
		}
		_, _ = readSetup([]byte(line), &rein.Options{MCPConfig: []string{line}}) // it must not panic
	})
}
