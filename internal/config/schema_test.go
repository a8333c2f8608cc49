package config

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"rein/internal/textfile"
)

const top = "../.."

// schemaOf reads docs/settings.schema.json.
func schemaOf(t *testing.T) (schema *jsonschema.Schema) {
	t.Helper()
	if err := json.Unmarshal([]byte(textOf(t, "docs/settings.schema.json")), &schema); err != nil {
		t.Fatal(err)
	}
	return schema
}

func textOf(t *testing.T, name string) string {
	t.Helper()
	text, err := textfile.Read(filepath.Join(top, name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// eachKey visits the keys under a schema, with dots between their parts. A definition's start with #.
func eachKey(schema *jsonschema.Schema, prefix string, visit func(string, *jsonschema.Schema)) {
	for name, definition := range schema.Definitions {
		eachKey(definition, "#"+name+".", visit)
	}
	for name, member := range schema.Properties {
		visit(prefix+name, member)
		eachKey(member, prefix+name+".", visit)
	}
}

// decodedInto gives the struct, by its folder and name, for each object that is read as a whole.
var decodedInto = map[string]string{
	"undo": "internal/workspace/undo settings", "worktree": "internal/crew/worktree Settings", "team": "internal/crew/team Settings",
	"webSearch": "internal/tool/web Engine", "#languageServer": "internal/tool/lsp Definition",
	"#model": "internal/provider facts", "#provider": "internal/provider Provider", "#provider.quirks": "llm/openai Quirks",
	"#hookGroup": "internal/guard/hook group", "#hook": "internal/guard/hook handler",
	"#mcpServer": "internal/tool/mcp Entry", "#mcpServer.oauth": "internal/tool/mcp OAuth", "#mcpPattern": "internal/tool/mcp serverPattern",
}

// keysInCode returns those that the source asks for, in lower case, with those above them.
func keysInCode(t *testing.T) map[string]bool {
	t.Helper()
	keys := map[string]bool{}
	add := func(key string) {
		for parts := strings.Split(strings.ToLower(key), "."); len(parts) > 0 && key != ""; parts = parts[:len(parts)-1] {
			keys[strings.Join(parts, ".")] = true
		}
	}
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			if err == nil && entry.IsDir() && slices.Contains([]string{".git", "scripts", "testdata", "tasks"}, entry.Name()) {
				return fs.SkipDir
			}
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		folder, _ := filepath.Rel(top, filepath.Dir(path))
		for node := range ast.Preorder(file) {
			for _, key := range keysAt(node, filepath.ToSlash(folder)) {
				add(key)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	maps.DeleteFunc(keys, func(key string, _ bool) bool { return key[0] == '#' && !strings.Contains(key, ".") })
	return keys
}

var (
	dottedKey = regexp.MustCompile(`^(permissions|sandbox)(\.[a-zA-Z]+)+$`)
	readsKey  = regexp.MustCompile(`^((\w+\.)?(cfg|c|l|layer)(\.Managed\(\))?\.(Get|List|ManagedIf)|(config\.)?(Says|Join\[.*)|readPatterns)$`)
)

// keysAt returns the keys that a piece of source names.
func keysAt(node ast.Node, folder string) (keys []string) {
	text := func(e ast.Expr) string {
		literal, ok := e.(*ast.BasicLit)
		if !ok {
			return ""
		}
		unquoted, _ := strconv.Unquote(literal.Value)
		return unquoted
	}
	switch n := node.(type) {
	case *ast.BasicLit:
		if folder == "internal/config" || folder == "internal/guard/permission" { // which keep keys in tables
			return dottedKey.FindAllString(text(n), 1)
		}
	case *ast.CallExpr:
		if i := slices.IndexFunc(n.Args, func(e ast.Expr) bool { return text(e) != "" }); i >= 0 && readsKey.MatchString(types.ExprString(n.Fun)) {
			return []string{text(n.Args[i])}
		}
	case *ast.ValueSpec:
		if n.Type != nil && folder == "internal/guard/hook" && types.ExprString(n.Type) == "event" && len(n.Values) == 1 {
			return []string{"hooks." + text(n.Values[0])}
		}
	case *ast.TypeSpec:
		for key, decoded := range decodedInto {
			if decoded != folder+" "+n.Name.Name {
				continue
			}
			for _, field := range n.Type.(*ast.StructType).Fields.List {
				tagged := ""
				if field.Tag != nil {
					tagged, _, _ = strings.Cut(reflect.StructTag(text(field.Tag)).Get("json"), ",")
				}
				for _, name := range field.Names {
					if name.IsExported() && tagged != "-" {
						keys = append(keys, key+"."+cmp.Or(tagged, name.Name))
					}
				}
			}
		}
	}
	return keys
}

func TestSchemaHasTheKeysThatAreRead(t *testing.T) {
	read, manual := keysInCode(t), textOf(t, "docs/settings.md")
	read["$schema"] = true
	eachKey(schemaOf(t), "", func(key string, member *jsonschema.Schema) {
		lower := strings.ToLower(key)
		if !read[lower] {
			t.Errorf("%s is in the schema, and nothing reads it", key)
		}
		if delete(read, lower); member.Description == "" {
			t.Errorf("%s has no description", key)
		}
		if strings.Contains(key, ".") {
			return
		}
		if !strings.Contains(manual, "`"+key+"`") {
			t.Errorf("%s is missing from docs/settings.md", key)
		}
		notForProjects := key == "$schema" || strings.HasSuffix(member.Description, "administrator's settings.") || strings.Contains(member.Description, "Not in a project's")
		if listed := among(harmlessKeys, lower) || among(powerfulKeys, lower); listed == notForProjects {
			t.Errorf("%s: a project can set it: %v, which the schema contradicts", key, listed)
		}
	})
	for key := range read {
		t.Errorf("%s is read, and missing from the schema", key)
	}
}

func TestExamplesInTheDocsFitTheSchema(t *testing.T) {
	schema := schemaOf(t)
	// Editors must let Claude Code's other keys pass. In an example, one is a slip.
	forbidOthers := func(_ string, s *jsonschema.Schema) {
		if s.Properties != nil {
			s.AdditionalProperties = &jsonschema.Schema{Not: new(jsonschema.Schema)}
		}
	}
	eachKey(schema, "", forbidOthers)
	for name, definition := range schema.Definitions {
		forbidOthers(name, definition)
	}
	forbidOthers("", schema)
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := fs.Glob(os.DirFS(top), "docs/*.md")
	examples, block := 0, regexp.MustCompile("(?s)```json\n(.*?)```|--settings '(\\{.*?\\})'")
	for _, page := range append(pages, "README.md") {
		for _, found := range block.FindAllStringSubmatch(textOf(t, page), -1) {
			text := found[1] + found[2]
			// Settings start with one of their keys. Other JSON does not.
			if _, rest, _ := strings.Cut(text, `"`); schema.Properties[strings.Split(rest, `"`)[0]] == nil {
				continue
			}
			var example any
			err := json.Unmarshal([]byte(text), &example)
			if examples++; cmp.Or(err, resolved.Validate(example)) != nil {
				t.Errorf("%s: %v\n%s", page, cmp.Or(err, resolved.Validate(example)), text)
			}
		}
	}
	if examples < 8 || resolved.Validate(map[string]any{"undo": map[string]any{"maxMB": "big"}}) == nil {
		t.Errorf("only %d examples were found, or a wrong one passes", examples)
	}
}
