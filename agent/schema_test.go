package agent

import (
	"encoding/json"
	"testing"
)

func TestInputKeepsLongIntegers(t *testing.T) {
	type input struct {
		IDs  []int64 `json:"ids"`
		Note string  `json:"note,omitempty"`
	}
	call := &Call{Tool: NewTool[input]("Find", "", nil, nil)}
	if err := call.SetInput(json.RawMessage(`{"note": null, "ids": [9007199254740993]}`)); err != nil || string(call.Input) != `{"ids":[9007199254740993]}` {
		t.Errorf("got %s, %v", call.Input, err)
	}
}

// Those who judge a call read the checked form, and so does its tool.
func FuzzCheckedInputIsReadInOneWay(f *testing.F) {
	for _, seed := range []string{`{"path": "a", "path": "b"}`, `{"path": "a", "Path": "b"}`, `{"path": "\ud800", "n": 1e18, "list": null}`, `[]`} {
		f.Add(seed)
	}
	type input struct {
		Path string   `json:"path"`
		N    int64    `json:"n,omitempty"`
		List []string `json:"list,omitempty"`
	}
	s := schemaOf[input]()
	f.Fuzz(func(t *testing.T, text string) {
		checked, err := s.check(json.RawMessage(text))
		if err != nil {
			return
		}
		var asMap map[string]any
		var asStruct input
		if json.Unmarshal(checked, &asStruct) == nil && (json.Unmarshal(checked, &asMap) != nil || asMap["path"] != asStruct.Path) {
			t.Fatalf("%s is read as %v and as %v", checked, asMap, asStruct)
		}
		if again, err := s.check(checked); err != nil || string(again) != string(checked) {
			t.Fatalf("%s becomes %s, %v", checked, again, err)
		}
	})
}
