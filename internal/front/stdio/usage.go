package stdio

import (
	"cmp"

	"rein/internal/window/compact"
)

// contextUsage is what rein context reports, in the SDK's form.
func (s *server) contextUsage() (object, error) {
	r, err := compact.Measure(s.agent.LogPath())
	if err != nil {
		return nil, err
	}
	info := s.agent.Model().Info()
	window, tokens := cmp.Or(r.Window, info.Window), map[string]int{}
	parts := map[string][]object{"system prompt": {}, "tools": {}}
	for _, p := range r.Parts {
		tokens[p.Group] += p.Tokens
		parts[p.Group] = append(parts[p.Group], object{"name": p.Name, "tokens": p.Tokens})
	}
	category := func(id, name, kind string, tokens int) object {
		return object{"id": id, "name": name, "kind": kind, "tokens": tokens, "color": ""}
	}
	usage := object{
		"categories": []object{
			category("system_prompt", "System prompt", "used", tokens["system prompt"]),
			category("system_tools", "System tools", "used", tokens["tools"]),
			category("messages", "Messages", "used", tokens["conversation"]+tokens["results"]),
			category("free_space", "Free space", "free", max(0, window-r.Tokens)),
		},
		"model": cmp.Or(r.Model, info.ID), "totalTokens": r.Tokens, "maxTokens": window, "rawMaxTokens": window, "percentage": 0,
		"systemPromptSections": parts["system prompt"], "systemTools": parts["tools"], "isAutoCompactEnabled": true,
		"gridRows": []any{}, "memoryFiles": []any{}, "mcpTools": []any{}, "agents": []any{}, "apiUsage": nil,
	}
	if window > 0 {
		usage["percentage"] = 100 * float64(r.Tokens) / float64(window)
	}
	if r.At > 0 {
		usage["autoCompactThreshold"] = r.At
	}
	return usage, nil
}
