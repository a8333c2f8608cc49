package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"rein/internal/jsonx"
	"rein/internal/textfile"
)

// loadDotenv takes rein's own variables from a project's .env, if trusted.
func (c *Config) loadDotenv(path string) error {
	text, err := textfile.Read(path)
	if err != nil {
		return nil //nolint:nilerr // The file is the project's: it may be absent, a folder or a pipe.
	}
	name, _ := filepath.Rel(c.Root, path) // cannot fail: the file is in the project
	values, err := c.env.ownVariables(text)
	if err != nil {
		// Until the file is trusted, its faults are as much without effect as the rest of it.
		g := Grant{Name: filepath.ToSlash(name), Text: fmt.Sprintf("cannot be read: line %v", err), Content: text}
		if c.Grants = append(c.Grants, g); !c.trustAll && c.trusted[g.Name] == "" {
			return nil
		}
		return fmt.Errorf("%s:%w", path, err)
	}
	if len(values) == 0 {
		return nil
	}
	shown := maps.Clone(values)
	for name := range shown {
		if c.env.isSecret(name) {
			shown[name] = "(a key)"
		}
	}
	g := Grant{Name: filepath.ToSlash(name), Text: showEnv(jsonx.Encode(shown)), Content: string(jsonx.Encode(values))}
	if c.Grants = append(c.Grants, g); c.Trusts(g) {
		c.env.overlay(values)
		if c.env.fromDotenv == nil {
			c.env.fromDotenv = map[string]string{}
		}
		maps.Copy(c.env.fromDotenv, values)
	}
	return nil
}

// maxDotenvLine and maxCopied bound a line of a .env, and what all references
// in the file come to, in bytes. Forty lines of A=$A$A would fill any memory.
const maxDotenvLine, maxCopied = 16 << 10, 1 << 20

var errDotenvLine = errors.New(`write the line as NAME=value, in at most 16 KiB, with any quotes closed; ${OTHER} must be set on a line above`)

// ownVariables returns those of a .env that are rein's. The other lines are the
// project's business, in whatever dialect, and count only where they are referred to.
func (e *environment) ownVariables(text string) (map[string]string, error) {
	isOwn := func(line string) bool {
		name := strings.ToUpper(assigned(line))
		return e.isSecret(name) && !slices.Contains(collectorKeys, name) || slices.Contains(ownSettings, name)
	}
	lines := strings.Split(text, "\n")
	refers := slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "$") && isOwn(line) })
	own, file := map[string]string{}, dotenv{values: map[string]string{}}
	for i, line := range lines {
		if !refers && !isOwn(line) {
			continue
		}
		switch value, ok := file.add(line); {
		case !isOwn(line):
		case !ok || value == "" && strings.Contains(line, "${"):
			return nil, fmt.Errorf("%d: %w", i+1, errDotenvLine) // the parser's own message would quote the key
		case value != "":
			own[strings.ToUpper(assigned(line))] = value
		}
	}
	return own, nil
}

// assigned returns the name that a line gives a value, or "".
func assigned(line string) string {
	name, _, assigns := strings.Cut(line, "=")
	if !assigns {
		return ""
	}
	return strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name), "export "))
}

// dotenv is a file as far as it has been read.
type dotenv struct {
	values map[string]string
	copied int
}

// add reads one more line. The parser is given a mark for each value that the
// line may refer to, so that its work does not grow with the lines above.
func (d *dotenv) add(line string) (value string, ok bool) {
	if len(line) > maxDotenvLine {
		return "", false
	}
	var marks, swaps []string
	for _, reference := range strings.Split(line, "$")[1:] {
		reference = strings.TrimPrefix(reference, "{")
		name := strings.TrimSuffix(reference, strings.TrimLeft(reference, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"))
		if above := d.values[name]; above != "" {
			marks, swaps = append(marks, name+"=\x01"+name+"\x02"), append(swaps, "\x01"+name+"\x02", above)
			d.copied += len(above)
		}
	}
	parsed, err := godotenv.Unmarshal(strings.Join(append(marks, line), "\n"))
	if err != nil || marks != nil && d.copied > maxCopied || strings.Contains(line, "\x01") {
		return "", false
	}
	value = strings.NewReplacer(swaps...).Replace(parsed[assigned(line)])
	d.values[assigned(line)] = value
	return value, true
}
