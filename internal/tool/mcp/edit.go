package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"rein/internal/config"
	"rein/internal/jsonx"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

// Add writes a new server to a scope, and returns the file. The user has typed
// it, so one that goes into the project is trusted.
func Add(cfg *config.Config, scope, name string, e Entry) (path string, err error) {
	if serverKey(name) != name {
		return "", fmt.Errorf("%q cannot name a server: use up to %d letters, digits, hyphens and single underscores", name, maxKey)
	}
	if err := e.check(); err != nil {
		return "", fmt.Errorf("%s was not added: %w", name, err)
	}
	path, err = edit(cfg, scope, func(servers entries) error {
		if servers[name] != nil {
			return fmt.Errorf("there is a server named %s in that scope already: rein mcp remove --scope %s %[1]s", name, scope)
		}
		servers[name] = jsonx.Encode(e)
		return nil
	})
	if err == nil && scope == Project {
		err = cfg.Trust([]config.Grant{config.MCPGrant(config.MCPFile, name, jsonx.Encode(e))})
	}
	return path, err
}

// Remove takes a server out of a scope or, for "", out of the only one that has it.
func Remove(cfg *config.Config, scope, name string) (path string, err error) {
	var scopes []string
	for _, each := range []string{Local, Project, User} {
		s, err := readSource(scopeFile(cfg, each))
		if scope != "" && scope != each || textfile.Missing(err) {
			continue
		}
		if err != nil {
			return "", err
		}
		if s.servers[name] != nil {
			scopes = append(scopes, each)
		}
	}
	switch len(scopes) {
	case 0:
		return "", fmt.Errorf("no server named %q is in a file that rein mcp writes: rein mcp list shows where each one comes from", name)
	case 1:
		return edit(cfg, scopes[0], func(servers entries) error { delete(servers, name); return nil })
	default:
		return "", fmt.Errorf("%s is in the scopes %s: choose one with --scope", name, strings.Join(scopes, " and "))
	}
}

// edit changes the servers of a scope, and keeps all else that its file has.
func edit(cfg *config.Config, scope string, change func(entries) error) (path string, err error) {
	if path = scopeFile(cfg, scope); path == "" {
		return "", fmt.Errorf("--scope is %q: it must be local, project or user", scope)
	}
	lock, err := lockFile(scopeFile(cfg, User))
	if err != nil {
		return "", err
	}
	defer lock.Close()

	file, servers := map[string]json.RawMessage{}, entries{}
	text, err := textfile.Read(path)
	if textfile.Missing(err) || err == nil && strings.TrimSpace(text) == "" {
		text, err = "{}", nil
	}
	if err = cmp.Or(err, json.Unmarshal([]byte(text), &file)); err != nil || file == nil {
		return "", fmt.Errorf("%s was left as it is: %w", path, cmp.Or(err, errors.New("it is not a JSON object")))
	}
	key := "mcpServers"
	for written, value := range file {
		if strings.EqualFold(written, key) && string(value) != "null" {
			key, err = written, json.Unmarshal(value, &servers)
		}
	}
	if err = cmp.Or(err, change(servers)); err != nil {
		return "", err
	}
	if file[key] = jsonx.Encode(servers); scope != Project {
		file["version"] = jsonx.Encode(1)
	}
	return path, save(path, file, scope == Project)
}

// save replaces a file as a whole. One that is shared keeps its mode.
func save(path string, file any, shared bool) error {
	path = workspace.Real(path)
	mode := os.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := config.WritePrivate(path, indent(jsonx.Line(file))); err != nil || !shared {
		return err
	}
	return os.Chmod(path, mode)
}

// lockFile keeps other reins from changing the file at path, until Close.
func lockFile(path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	return lock, lock.Lock()
}
