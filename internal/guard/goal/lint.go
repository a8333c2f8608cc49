package goal

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// node is a schema, or one of the schemas in it.
type node = map[string]any

// The keywords that hold schemas.
const (
	// sameValue apply to the value that their own schema applies to.
	sameValue = "allOf anyOf oneOf not if then else dependentSchemas dependencies"
	others    = "properties patternProperties additionalProperties propertyNames unevaluatedProperties " +
		"items prefixItems additionalItems unevaluatedItems contains contentSchema $defs definitions"
	// byName, of both kinds, hold them in an object.
	byName = "properties patternProperties $defs definitions dependentSchemas dependencies"
)

// children calls visit with each schema that n holds under these keywords, and
// the JSON Pointer to it, given that n's own is at.
func children(n node, at, keywords string, visit func(node, string)) {
	try := func(value any, at string) {
		if child, ok := value.(node); ok {
			visit(child, at)
		}
	}
	for keyword := range strings.FieldsSeq(keywords) {
		switch value := n[keyword].(type) {
		case []any:
			for i, item := range value {
				try(item, fmt.Sprintf("%s/%s/%d", at, keyword, i))
			}
		case node:
			if !slices.Contains(strings.Fields(byName), keyword) {
				visit(value, at+"/"+keyword)
				continue
			}
			for _, name := range slices.Sorted(maps.Keys(value)) {
				try(value[name], at+"/"+keyword+"/"+strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1"))
			}
		}
	}
}

// walk visits n and, as long as visit says so, the schemas under it.
func walk(n node, at string, visit func(node, string) bool) {
	if visit(n, at) {
		children(n, at, sameValue+" "+others, func(child node, at string) { walk(child, at, visit) })
	}
}

// lint finds the faults that the validator lets through, and would then fail
// every answer for, ignore, or never return from.
func lint(root node) (err error) {
	walk(root, "#", func(n node, at string) bool {
		types, many := n["type"].([]any)
		if !many && n["type"] != nil {
			types = []any{n["type"]}
		}
		const known = "object array string number integer boolean null"
		for _, t := range types {
			if name, _ := t.(string); !slices.Contains(strings.Fields(known), name) {
				err = cmp.Or(err, fmt.Errorf("the type at %s is %v: it must be one of %s", at, t, known))
			}
		}
		if _, list := n["items"].([]any); list && root["$schema"] != draft7 {
			err = cmp.Or(err, fmt.Errorf("items at %s is a list: write prefixItems, or set $schema to %s", at, draft7))
		}
		return true
	})
	return cmp.Or(err, findLoop(root))
}

// findLoop reports references that lead back to where they started without
// going into the value.
func findLoop(root node) error {
	next := sameValueGraph(root)
	done := map[string]bool{} // false while the search is under it
	var search func(at string) error
	search = func(at string) error {
		if finished, seen := done[at]; finished {
			return nil
		} else if seen {
			return fmt.Errorf("the schema at %s refers to itself without end", at)
		}
		done[at] = false
		for _, to := range next[at] {
			if err := search(to); err != nil {
				return err
			}
		}
		done[at] = true
		return nil
	}
	for _, at := range slices.Sorted(maps.Keys(next)) {
		if err := search(at); err != nil {
			return err
		}
	}
	return nil
}

// sameValueGraph leads from each schema, and each name that one has, to the
// schemas that are then applied to the same value.
func sameValueGraph(root node) map[string][]string {
	next := map[string][]string{}
	link := func(from, to string) { next[from] = append(next[from], to) }
	// Within the document that begins at top, with the address base.
	var add func(n node, at, top string, base *url.URL)
	add = func(n node, at, top string, base *url.URL) {
		address := func(keyword, prefix string) (*url.URL, bool) {
			text, _ := n[keyword].(string)
			u, err := base.Parse(prefix + text)
			return u, text != "" && err == nil
		}
		name := func(u *url.URL) string { return "<" + u.Scheme + u.Opaque + u.Host + u.Path + "#" + u.Fragment + ">" }
		if id, ok := address("$id", ""); ok && id.Fragment == "" {
			top, base = at, id
		}
		here := *base
		here.Fragment = strings.TrimPrefix(at, top)
		link(name(&here), at)
		for keyword, prefix := range map[string]string{"$id": "", "$anchor": "#", "$dynamicAnchor": "#"} {
			if u, ok := address(keyword, prefix); ok {
				link(name(u), at)
			}
		}
		for _, keyword := range []string{"$ref", "$dynamicRef"} {
			if u, ok := address(keyword, ""); ok {
				link(at, name(u))
			}
		}
		children(n, at, sameValue, func(_ node, child string) { link(at, child) })
		children(n, at, sameValue+" "+others, func(child node, at string) { add(child, at, top, base) })
	}
	add(root, "#", "#", &url.URL{Path: "/"})
	return next
}
