package llm

import "testing"

func TestLookupSeesThroughSpellings(t *testing.T) {
	for id, input := range map[string]float64{
		"claude-opus-5-5": 4, "claude-opus-5": 5, "Claude-Opus-4.8": 5, "anthropic/claude-sonnet-5.5": 2,
		"claude-haiku-4-5-20251001": 1, "us.anthropic.claude-haiku-4-5-20251001-v1:0": 1, "claude-opus-4-5@20251101": 5,
	} {
		if p := Lookup(id).Price; p == nil || p.Input != input {
			t.Errorf("%s: price %+v, want input %v", id, p, input)
		}
	}
	for id, family := range map[string]string{"claude-opus-5-9": Claude, "claude-opus-55": Claude, "glm-5.3": "glm-5.3"} {
		if info := Lookup(id); info.Price != nil || info.Family != family {
			t.Errorf("%s: %+v, want family %s and no price", id, info, family)
		}
	}
}

func TestLongPromptsCostMoreOnHaiku(t *testing.T) {
	price := Lookup("claude-haiku-5-5").Price
	short, long := price.Cost(Usage{Input: 100_000}), price.Cost(Usage{Input: 100_000, CacheRead: 1})
	if short != 0.01 || long < 0.05 {
		t.Errorf("got %v and %v", short, long)
	}
}
