package lsp

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rein/internal/config"
)

// Definition says how to start a language server, and for which files.
type Definition struct {
	Name    string   `json:"-"`
	Command []string `json:"command"`
	// Extensions maps the end of a file's name, with its dot, to the protocol's id of the language.
	Extensions map[string]string `json:"extensions"`
	Options    json.RawMessage   `json:"initializationOptions"`
	// SettleMillis is how long the server must have been silent for its answer
	// to count as whole. Some send it in instalments.
	SettleMillis int `json:"settleMs"`
}

func presets() map[string]Definition {
	return map[string]Definition{
		"gopls": {
			Command: []string{"gopls"}, Extensions: map[string]string{".go": "go"},
			Options: json.RawMessage(`{"diagnosticsDelay": "0s"}`), SettleMillis: 30,
		},
		"pyright": {Command: []string{"pyright-langserver", "--stdio"}, Extensions: map[string]string{".py": "python", ".pyi": "python"}},
		"typescript-language-server": {
			Command: []string{"typescript-language-server", "--stdio"},
			Extensions: map[string]string{
				".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "typescriptreact",
				".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".jsx": "javascriptreact",
			},
			Options: json.RawMessage(`{"disableAutomaticTypingAcquisition": true}`), SettleMillis: 1000,
		},
		"rust-analyzer": {
			Command: []string{"rust-analyzer"}, Extensions: map[string]string{".rs": "rust"},
			Options: json.RawMessage(`{"checkOnSave": false}`), // its results come too late to be told apart
		},
	}
}

// Read returns the definitions in force, the user's own first.
func Read(cfg *config.Config) (list []Definition, err error) {
	entries, all := map[string]json.RawMessage{}, presets()
	if err := cfg.Get("languageServers", &entries); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		d := all[name]
		if delete(all, name); string(entries[name]) == "false" {
			continue
		}
		decoder := json.NewDecoder(strings.NewReader(string(entries[name])))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&d); err != nil || len(d.Command) == 0 || len(d.Extensions) == 0 {
			return nil, fmt.Errorf(`languageServers.%s in the settings must be false, or like {"command": ["clangd"], "extensions": {".c": "c"}}`, name)
		}
		list = append(list, d.named(name))
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		list = append(list, all[name].named(name))
	}
	return list, nil
}

func (d Definition) named(name string) Definition {
	written := d.Extensions
	d.Name, d.Extensions = name, map[string]string{}
	for ending, language := range written {
		d.Extensions["."+strings.ToLower(strings.TrimLeft(ending, "*."))] = language
	}
	if d.SettleMillis <= 0 {
		d.SettleMillis = 200
	}
	return d
}
