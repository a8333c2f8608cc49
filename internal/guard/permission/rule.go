package permission

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"rein/agent"
)

// Rule is a permission rule as the user wrote it.
type Rule struct {
	Verdict agent.Verdict
	Text    string
	Source  string // a file, a flag, or when it was approved
}

func (r Rule) String() string {
	return fmt.Sprintf("the %s rule %s from %s", r.Verdict, r.Text, r.Source)
}

// The tools whose rules have a specifier of their own, in lower case.
const (
	agentTool = "agent"
	bashTool  = "bash"
	readTool  = "read"
	editTool  = "edit"
	fetchTool = "webfetch"
	netTool   = "net" // no tool: the hosts that commands reach
)

// rule is a parsed Tool or Tool(specifier).
type rule struct {
	Rule
	tool string // in lower case
	spec string // empty for the whole tool

	pattern       wildcard      // the specifier as text
	paths, except []pathPattern // for Read and Edit
	host          endpoint      // for WebFetch and Net
}

// parseRule reads a rule. A path that starts with one slash starts at anchor.
func (g *Gate) parseRule(written Rule, anchor string) (*rule, error) {
	written.Text = strings.TrimSpace(written.Text)
	r := &rule{Rule: written}
	err := r.split()
	switch {
	case err != nil || r.spec == "":
	case r.tool == readTool || r.tool == editTool:
		r.paths, err = g.parsePath(strings.TrimPrefix(r.spec, "!"), anchor, r.Verdict)
	case r.tool == netTool:
		r.host, err = parseEndpoint(r.spec, r.Verdict)
	case r.tool == fetchTool:
		if domain, ok := strings.CutPrefix(strings.ToLower(r.spec), "domain:"); ok {
			r.host, err = parseEndpoint(domain, agent.Deny)
		} else {
			err = errors.New("name a host, as in WebFetch(domain:example.com)")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the %s rule %q is malformed: %w", r.Verdict, r.Text, err)
	}
	return r, nil
}

// split takes the rule's text apart.
func (r *rule) split() error {
	tool, spec, hasSpec := strings.Cut(r.Text, "(")
	spec, closed := strings.CutSuffix(spec, ")")
	r.tool, r.spec = strings.ToLower(strings.TrimSpace(tool)), strings.TrimSpace(spec)
	notInName := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_-.*", c)
	}
	server, _, hasServer := strings.Cut(strings.TrimPrefix(r.tool, "mcp__"), "__")
	switch {
	case r.tool == "" || strings.ContainsFunc(r.tool, notInName) || hasSpec && (!closed || r.spec == ""):
		return errors.New("write Tool or Tool(specifier), as in Bash(git push *)")
	case r.Verdict == agent.Allow && strings.Contains(r.tool, "*") && (!hasServer || strings.Contains(server, "*")):
		return errors.New("name the tool, or one server's tools as in mcp__server__*")
	case r.Verdict == agent.Allow && strings.HasPrefix(r.spec, "!") && r.tool != bashTool:
		return errors.New("only deny and ask rules can have exceptions")
	}
	if r.spec == "*" && r.tool != netTool {
		r.spec = ""
	}
	if r.tool == "task" {
		r.tool = agentTool
	}
	if r.spec != "" {
		r.tool = family(r.tool)
	}
	if prefix, ok := strings.CutSuffix(r.spec, ":*"); ok {
		r.pattern = parseWildcard(prefix + " *")
	} else {
		r.pattern = parseWildcard(r.spec)
	}
	return nil
}

// family returns the tool whose rules also speak for this one.
func family(tool string) string {
	switch tool {
	case "grep", "glob", "ls":
		return readTool
	case "write", "multiedit", "notebookedit":
		return editTool
	}
	return tool
}

// names reports whether the rule is about a tool, given in lower case.
func (r *rule) names(tool string) bool {
	if strings.Contains(r.tool, "*") {
		return parseWildcard(r.tool).matches(tool)
	}
	server, isMCP := strings.CutPrefix(r.tool, "mcp__")
	return r.tool == tool || r.tool == family(tool) || isMCP && !strings.Contains(server, "__") && strings.HasPrefix(tool, r.tool+"__")
}

// coversCall reports whether the rule covers a call whatever its effects: by
// the tool's name, by what the call is about, or by a parameter.
func (r *rule) coversCall(tool, subject string, input json.RawMessage) bool {
	switch {
	case r.Verdict != agent.Allow && r.spec == "" && (tool == "readmcpresourcetool" || tool == "listmcpresourcestool"):
		// What limits a server's tools limits its resources, whose subject starts with its name.
		server, _, _ := strings.Cut(strings.ToLower(subject), " ")
		return r.names(tool) || server != "" && r.names("mcp__"+server+"__")
	case !r.names(tool):
		return false
	case r.spec == "":
		return true
	case r.Verdict != agent.Allow && r.matchesParameter(input):
		return true
	case r.tool == bashTool || r.tool == fetchTool || r.paths != nil:
		return false
	}
	if r.tool == agentTool { // whose types go by any letter case
		return parseWildcard(strings.ToLower(r.spec)).matches(strings.ToLower(strings.TrimSpace(cmp.Or(subject, parameter(input, "subagent_type"), "general-purpose"))))
	}
	for _, name := range []string{subject, parameter(input, "skill")} {
		if name != "" && r.pattern.matchesCommand(name) {
			return true
		}
	}
	return false
}

// matchesParameter is for rules such as Agent(model:opus).
func (r *rule) matchesParameter(input json.RawMessage) bool {
	name, want, ok := strings.Cut(r.spec, ":")
	if !ok || strings.Contains(strings.TrimSpace(name), " ") {
		return false
	}
	value := parameter(input, strings.TrimSpace(name))
	return value != "" && parseWildcard(strings.TrimSpace(want)).matches(value)
}

// parameter returns a member of a call's input as text, or "".
func parameter(input json.RawMessage, name string) string {
	var members map[string]any
	decoder := json.NewDecoder(bytes.NewReader(input))
	if decoder.UseNumber(); decoder.Decode(&members) != nil || members[name] == nil { // as a float, 1000000 would read 1e+06
		return ""
	}
	return fmt.Sprint(members[name])
}
