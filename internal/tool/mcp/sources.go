package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rein/internal/config"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

// The scopes that rein writes servers to.
const (
	Local   = "local"   // the user's, for this project
	Project = "project" // in the checkout
	User    = "user"    // the user's, for all projects
)

// scopeFile returns where a scope's servers are, or "" for an unknown scope.
// The user's may hold keys, so they are with rein's state, which commands cannot read.
func scopeFile(cfg *config.Config, scope string) string {
	switch scope {
	case Local:
		return filepath.Join(cfg.ProjectState, "mcp.json")
	case Project:
		return filepath.Join(cfg.Root, config.MCPFile)
	case User:
		return filepath.Join(cfg.StateDir, "mcp", "servers.json")
	default:
		return ""
	}
}

// entries maps the names of servers to their [Entry] values, not decoded yet.
type entries = map[string]json.RawMessage

// source is one place that names servers.
type source struct {
	path       string // or the flag that gave the text
	project    bool   // whoever wrote the repository wrote it
	everywhere bool   // it counts in all projects, also those that the user has never looked at
	managed    bool   // the administrator wrote it
	barred     error  // why none of its servers may run
	servers    entries
}

// findSources returns those that count, the weakest first. If the administrator
// has a file of servers, no others may run.
func findSources(cfg *config.Config, o Options) ([]source, error) {
	sources, err := usualSources(cfg, o)
	if err != nil {
		return nil, err
	}
	only, err := readSource(filepath.Join(cfg.ManagedDir, "managed-mcp.json"))
	if textfile.Missing(err) {
		return sources, nil
	}
	for i := range sources {
		sources[i].barred = fmt.Errorf("only the servers in %s may run", only.path)
	}
	only.everywhere, only.managed = true, true
	return append(sources, only), err
}

func usualSources(cfg *config.Config, o Options) (sources []source, err error) {
	var given []source
	for _, text := range o.Config {
		s, err := readGiven(cfg, text)
		if err != nil {
			return nil, fmt.Errorf("--mcp-config: %w", err)
		}
		given = append(given, s)
	}
	if o.Strict {
		return given, nil
	}
	layers := func(scopes ...config.Scope) (found []source) {
		for _, l := range cfg.Layers {
			if slices.Contains(scopes, l.Scope) {
				s := source{path: l.Path, project: l.Scope == config.Project, managed: l.Scope == config.Managed}
				s.everywhere = s.managed || l.Scope == config.User
				err = errors.Join(err, l.Get("mcpServers", &s.servers))
				found = append(found, s)
			}
		}
		return found
	}
	own := func(scope string) []source {
		if !cfg.Only.Reads(scope) { // the sources have the names of the scopes
			return nil
		}
		s, failure := readSource(scopeFile(cfg, scope))
		if s.everywhere = scope == User; !textfile.Missing(failure) {
			err = errors.Join(err, failure)
		}
		return []source{s}
	}
	claudeUser, claudeLocal := claudeSources(cfg)
	if !cfg.Only.Reads(User) {
		claudeUser = nil
	}
	if !cfg.Only.Reads(Local) {
		claudeLocal = nil
	}
	sources = slices.Concat(claudeUser, layers(config.User), own(User), layers(config.Project), claudeLocal, own(Local),
		layers(config.Flag), given, layers(config.Managed))
	return sources, err
}

func readGiven(cfg *config.Config, text string) (s source, err error) {
	if s.path = "--mcp-config"; strings.HasPrefix(strings.TrimSpace(text), "{") {
		s.servers, err = parseServers(text)
	} else {
		s, err = readSource(cfg.Workspace().Abs(text))
	}
	if err == nil && s.servers == nil {
		err = errors.New(`no servers are named: write {"mcpServers": {"NAME": {"command": "…"}}}`)
	}
	return s, err
}

func readSource(path string) (s source, err error) {
	text, err := textfile.Read(path)
	if err != nil {
		return s, err
	}
	if s.servers, err = parseServers(text); err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	return source{path: path, servers: s.servers}, nil
}

func parseServers(text string) (entries, error) {
	var file struct{ MCPServers entries }
	err := json.Unmarshal([]byte(text), &file)
	if line := textfile.JSONErrorLine(text, err); line > 0 {
		return nil, fmt.Errorf("line %d is not JSON: %w", line, err)
	}
	if err != nil {
		return nil, errors.New(`"mcpServers" must be an object in an object, with a member for each server`)
	}
	return file.MCPServers, nil
}

// claudeSources reads Claude Code's servers for all projects, and for this one.
// Its file can run to megabytes, so only those parts are decoded. It is not
// rein's, and its faults are left to its owner.
func claudeSources(cfg *config.Config) (user, local []source) {
	path := filepath.Join(cfg.Home, ".claude.json")
	if cfg.Getenv("CLAUDE_CONFIG_DIR") != "" {
		path = filepath.Join(cfg.ClaudeDir, ".claude.json")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil
	}
	project := gjson.GetBytes(text, "projects."+gjson.Escape(filepath.ToSlash(cfg.Root)))
	read := func(object gjson.Result, everywhere bool) []source {
		s := source{path: path, everywhere: everywhere}
		_ = json.Unmarshal([]byte(object.Raw), &s.servers)
		for _, name := range project.Get("disabledMcpServers").Array() {
			delete(s.servers, name.String())
		}
		return []source{s}
	}
	return read(gjson.GetBytes(text, "mcpServers"), true), read(project.Get("mcpServers"), false)
}

// guard keeps commands from changing one of the user's own files of servers,
// which would let them run anything unconfined, and from reading keys in it.
func (s source) guard(b *workspace.Boundary) {
	if s.project || len(s.servers) == 0 || !filepath.IsAbs(s.path) {
		return
	}
	path := workspace.Real(s.path)
	if workspace.WithinAny(b.Writable, path) {
		b.Protected = append(b.Protected, path)
		return
	}
	if !workspace.WithinAny(b.Secret, path) {
		b.Secret = append(b.Secret, path)
	}
}
