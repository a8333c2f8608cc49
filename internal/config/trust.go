package config

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/jsonx"
	"rein/internal/textfile"
)

// Grant is something in a project that would run code, widen rein's rights or
// redirect its requests. It has no effect until the user has trusted it as it
// now stands.
type Grant struct {
	Name string // the file, and the part of it
	// Text is what the user is shown, and Content what must not change.
	Text, Content string
}

func (g Grant) digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(g.Content))) }

// Trusts reports whether g may take effect.
func (c *Config) Trusts(g Grant) bool { return c.trustAll || c.trusted[g.Name] == g.digest() }

// Untrusted returns the names of the grants that were left without effect.
func (c *Config) Untrusted() []string {
	var names []string
	for _, g := range c.Grants {
		if !c.Trusts(g) {
			names = append(names, g.Name)
		}
	}
	return names
}

const trustVersion = 1

// trustFile is the stored form of the user's trust in one project.
type trustFile struct {
	Version int               `json:"version"`
	Root    string            `json:"root"`
	Grants  map[string]string `json:"grants"`
}

func (c *Config) trustPath() string { return filepath.Join(c.Project().ProjectState, "trust.json") }

func (c *Config) loadTrust() error {
	text, err := os.ReadFile(c.trustPath())
	if textfile.Missing(err) {
		return nil
	}
	var file trustFile
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err == nil && file.Version != trustVersion {
		err = fmt.Errorf("it has version %d, and this rein reads %d", file.Version, trustVersion)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be read (%w): delete it, then run rein trust again", c.trustPath(), err)
	}
	c.trusted = file.Grants
	return nil
}

// Trust records the user's trust in grants, from the next start on.
func (c *Config) Trust(grants []Grant) error {
	file := trustFile{Version: trustVersion, Root: c.Project().Root, Grants: map[string]string{}}
	maps.Copy(file.Grants, c.trusted) // such as those of another folder in the project
	for _, g := range grants {
		file.Grants[g.Name] = g.digest()
	}
	return WritePrivate(c.trustPath(), jsonx.Line(file))
}

// Distrust withdraws all trust in the project.
func (c *Config) Distrust() error { return os.RemoveAll(c.trustPath()) }

// A project may set the harmless keys without trust, some to one value only:
// they choose a model, or forbid. Keys in neither list are dropped, so that a
// key added later cannot take effect unasked.
const (
	harmlessKeys = ` model fallbackmodel effortlevel idletimeoutseconds claudemdexcludes disableautomode` +
		` disabledmcpjsonservers deniedmcpservers disableskillshellexecution skilloverrides` +
		` permissions.deny permissions.ask permissions.disablebypasspermissionsmode permissions.disableautomode` +
		` permissions.blockreadsoutsideworkingdirectories permissions.blockwritesoutsideworkingdirectories` +
		` sandbox.autoallowbashifsandboxed=false sandbox.allowunsandboxedcommands=false sandbox.failifunavailable=true` +
		` sandbox.credentials.files sandbox.credentials.envvars sandbox.filesystem.denyread sandbox.filesystem.denywrite sandbox.network.denieddomains `
	powerfulKeys = ` permissions sandbox hooks disableallhooks allowedhttphookurls httphookallowedenvvars env models providers` +
		` maxturns maxbudgetusd maxretries compactattokens undo automemoryenabled` +
		` maxsubagents worktree team cron websearch languageservers` +
		` mcpservers allowedmcpservers `
)

func among(keys, key string) bool {
	return !strings.Contains(key, " ") && strings.Contains(keys, " "+key+" ")
}

// withholdUntrusted takes out of a project's layer what the user has not trusted.
func (c *Config) withholdUntrusted(l *Layer) error {
	file, _ := filepath.Rel(c.Root, l.Path) // cannot fail: the layer is in the project
	maps.DeleteFunc(l.values, func(key string, _ json.RawMessage) bool {
		return !among(harmlessKeys, key) && !among(powerfulKeys, key)
	})
	if err := c.withhold(filepath.ToSlash(file), "", l.values); err != nil {
		return fmt.Errorf("%s: %w", l.Path, err)
	}
	return nil
}

// withhold does so for the members of one object, whose keys start with prefix.
func (c *Config) withhold(file, prefix string, values map[string]json.RawMessage) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch key := prefix + name; {
		case among(harmlessKeys, key), among(harmlessKeys, key+"="+string(values[name])):
		case !strings.Contains(key, " ") && strings.Contains(harmlessKeys, " "+key+"."): // some of its members are
			inner, err := members(values[name])
			if err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
			if err := c.withhold(file, key+".", inner); err != nil {
				return err
			}
			values[name] = jsonx.Encode(inner)
		case !c.grants(file, key, values[name]):
			delete(values, name)
		}
	}
	return nil
}

// grants notes that a value needs trust, and reports whether it has it.
func (c *Config) grants(file, key string, value json.RawMessage) bool {
	content := string(jsonx.Encode(value))
	// An empty list of what hooks may use switches them off, and with them the user's guards.
	if content == "{}" || content == "null" || content == "[]" && !among(" allowedhttphookurls httphookallowedenvvars ", key) {
		return key == "allowedmcpservers" // which then forbids; of any other, nothing is lost
	}
	g := Grant{Name: file + ": " + key, Text: content, Content: content}
	if key == "env" {
		g.Text = showEnv(value)
	}
	c.Grants = append(c.Grants, g)
	return c.Trusts(g)
}

// showEnv writes an env object for the user to judge, without its keys.
func showEnv(object json.RawMessage) string {
	var values map[string]any
	if json.Unmarshal(object, &values) != nil {
		return string(object)
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if isOwnSecret(name) {
			values[name] = "(a key)"
		}
		lines = append(lines, fmt.Sprintf("%s=%v", name, values[name]))
		if strings.HasSuffix(name, "_BASE_URL") {
			lines[len(lines)-1] += "   (your requests, with your own key unless one is set here, will go there)"
		}
	}
	return strings.Join(lines, "\n")
}
