package session

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rein/internal/jsonx"
)

// What the log's encoder writes, its quicker decoder must read as encoding/json does.
func FuzzDecodersAgree(f *testing.F) {
	f.Add(`{"seq":1,"time":"2027-01-02T08:00:00.123Z","from":"tool","data":{"a":[null]},"message":{"content":[{"content":[{"text":"\ud83d\ude00\ud800<\u2028","data":"AAE="}]}]}}`)
	f.Add(`{"epoch":{"prompt":{"system":["a"],"tools":[{"name":"b"}]},"lead":[{"usage":{"input_tokens":-1},"content":[{"input":{},"raw":"x"}]}]}}`)
	f.Fuzz(func(t *testing.T, line string) {
		var anyhow, source, want, got Record
		_ = jsonx.Decode([]byte(line), &anyhow) // it must not panic
		if json.Unmarshal([]byte(line), &source) != nil {
			return
		}
		written, err := json.Marshal(source)
		if err != nil { // a time that has no form
			return
		}
		must(t, json.Unmarshal(written, &want))
		must(t, jsonx.Decode(written, &got))
		if want, got := string(jsonx.Line(want)), string(jsonx.Line(got)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestALineNestedWithoutEndIsDamage(t *testing.T) {
	path, deep := filepath.Join(t.TempDir(), logName), 8<<20
	line := `{"seq":1,"data":` + strings.Repeat("[", deep) + strings.Repeat("]", deep) + "}\n"
	must(t, os.WriteFile(path, []byte(`{"type":"session","version":1}`+"\n"+line+`{"seq":2}`), 0o600))
	if _, err := resume(path); err == nil || !strings.Contains(err.Error(), ":2 is damaged") {
		t.Fatal(err)
	}
}
