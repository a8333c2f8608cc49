package web

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"rein/llm"
)

func TestDomainsAsModelsWriteThem(t *testing.T) {
	for _, written := range []string{"a.test", "https://A.test/docs", "*.a.test"} {
		in := searchInput{Allowed: bareDomains([]string{written, ""})}
		if !in.admits("https://www.a.test/x") || in.admits("https://data.test/") || len(in.Allowed) != 1 {
			t.Errorf("%s became %q", written, in.Allowed)
		}
	}
}

func TestEnginesThatAreDownAreNotNothingFound(t *testing.T) {
	_, err := readHits(gjson.Parse(`{"results": [], "unresponsive_engines": [["google", "timeout"]]}`))
	if !strings.Contains(fmt.Sprint(err), "google") {
		t.Errorf("got %v", err)
	}
	if _, err := readHits(gjson.Parse(`{"results": [], "unresponsive_engines": []}`)); err != nil {
		t.Error(err)
	}
}

func TestOnlySearchesThatWorkedAreCounted(t *testing.T) {
	reply := new(llm.Message)
	for _, raw := range []string{
		`{"type": "web_search_tool_result", "content": {"error_code": "unavailable"}}`,
		`{"type": "web_search_tool_result", "content": [{"url": "https://a.test/"}]}`,
		`{"type": "web_search_tool_result", "content": {"error_code": "max_uses_exceeded"}}`,
		`{"type": "web_search_call", "status": "completed", "action": {"type": "search", "sources": [{"url": "https://b.test/"}]}}`,
		`{"type": "web_search_call", "status": "completed", "action": {"type": "open_page"}}`,
		`{"type": "web_search_call", "status": "failed", "action": {"type": "search"}}`,
	} {
		reply.Content = append(reply.Content, llm.Block{Type: llm.OpaqueBlock, Raw: json.RawMessage(raw)})
	}
	if f, searches, _ := readFindings(reply); searches != 2 || len(f.hits) != 2 {
		t.Errorf("%d searches, %v", searches, f.hits)
	}
}
