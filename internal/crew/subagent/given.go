package subagent

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"rein/internal/crew"
	"rein/internal/textfile"
)

// ParseRoles reads types from a JSON object of definitions by name. Each has
// the fields of a file, and its body as "prompt".
func ParseRoles(text string) (roles []crew.Role, err error) {
	var definitions map[string]textfile.Fields
	if err := json.Unmarshal([]byte(text), &definitions); err != nil {
		return nil, fmt.Errorf(`%w. Write it like {"reviewer": {"description": "Reviews a diff", "prompt": "You review code."}}`, err)
	}
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		f := file{role: crew.Role{Name: name}}
		if err := f.define(definitions[name], definitions[name].String("prompt")); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		roles = append(roles, f.role)
	}
	return roles, nil
}
