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
