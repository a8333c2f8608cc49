package config

import (
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/jsonx"
	"rein/internal/textfile"
)

// MCPFile is the name of the file in which a project lists its MCP servers.
const MCPFile = ".mcp.json"

// MCPGrant is the grant for one server in an MCP file, whose path is from the project's root.
func MCPGrant(file, server string, entry json.RawMessage) Grant {
	content := string(jsonx.Encode(entry))
	g := Grant{Name: file + ": " + server, Text: content, Content: content}
	if names := variablesIn(content); len(names) > 0 {
		g.Text += "\n(it gets your variables " + strings.Join(names, ", ") + ")"
	}
	return g
}

// variablesIn returns the names that the strings in JSON refer to as ${NAME},
// which escapes could hide from a reader.
func variablesIn(text string) (names []string) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // or one that is too large would end the search
	for {
		token, err := decoder.Token()
		if err != nil {
			return slices.Compact(slices.Sorted(slices.Values(names)))
		}
		value, _ := token.(string)
		for _, reference := range strings.Split(value, "${")[1:] {
			if end := strings.IndexAny(reference, ":}"); end > 0 {
				names = append(names, reference[:end])
			}
		}
	}
}

// loadMCPFiles makes a layer of each of the project's MCP files, below its
// settings, with the servers that the user has trusted.
func (c *Config) loadMCPFiles() error {
	if !c.Only.Reads(FromProject) {
		return nil
	}
	var layers []Layer
	for _, dir := range c.ProjectDirs() {
		l := Layer{Scope: Project, Path: filepath.Join(dir, MCPFile)}
		file, _ := filepath.Rel(c.Root, l.Path) // cannot fail: the file is in the project
		file = filepath.ToSlash(file)
		var servers map[string]json.RawMessage
		switch err := errors.Join(l.load(), l.Get("mcpServers", &servers)); {
		case textfile.Missing(err):
		case err != nil: // until the file is trusted, its faults are as much without effect as the rest of it
			g := Grant{Name: file, Text: "cannot be read: " + err.Error(), Content: err.Error()}
			if c.Grants = append(c.Grants, g); c.Trusts(g) {
				return err
			}
		default:
			if err := c.withholdServers(file, servers); err != nil {
				return err
			}
			l.values = map[string]json.RawMessage{"mcpservers": jsonx.Encode(servers)}
			layers = append(layers, l)
		}
	}
	above := slices.IndexFunc(c.Layers, func(l Layer) bool { return l.Scope >= Project })
	if above < 0 {
		above = len(c.Layers)
	}
	c.Layers = slices.Insert(c.Layers, above, layers...)
	return nil
}

// withholdServers takes out those that are disabled or not trusted. Only the
// command line and the administrator can enable one without trust: a setting
// that lasts would speak for servers that the user has never seen.
func (c *Config) withholdServers(file string, servers map[string]json.RawMessage) error {
	var all bool
	var enabled []string
	disabled, err := c.List("disabledMcpjsonServers")
	for _, l := range c.Layers {
		if l.Scope >= Flag {
			err = errors.Join(err, l.Get("enableAllProjectMcpServers", &all), l.Get("enabledMcpjsonServers", &enabled))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		g := MCPGrant(file, name, servers[name])
		if slices.Contains(disabled, name) {
			delete(servers, name)
		} else if !all && !slices.Contains(enabled, name) {
			if c.Grants = append(c.Grants, g); !c.Trusts(g) {
				delete(servers, name)
			}
		}
	}
	return err
}
