package skill

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/textfile"
	"rein/llm"
)

const (
	maxBody        = 128 << 10 // bytes of a skill's instructions
	maxDescription = 1536
)

// Skill is what is known of a skill or a command file before it is used.
type Skill struct {
	Name string // as typed after the slash
	Path string
	Head
	// Problem says why it does not load, if it does not.
	Problem error

	real string // its path without links
	// foreign is set where whoever wrote the repository may have written it.
	foreign bool
	off     bool // by the settings
}

// Head is what a skill's file says of itself.
type Head struct {
	// Description says what it is for, and Hint what arguments it takes.
	Description string `json:"description"`
	Hint        string `json:"hint,omitempty"`
	// Alias is another name that it answers to.
	Alias string `json:"alias,omitempty"`
	// ForUser and ForModel say who may load it.
	ForUser  bool `json:"user"`
	ForModel bool `json:"model"`
	// Paths, if any, keep it out of the model's list until a matching file is touched.
	Paths []string `json:"paths,omitempty"`
	// Stamp changes with the file.
	Stamp string `json:"stamp"`
}

// document is the whole of a skill's file.
type document struct {
	text, body string
	fields     textfile.Fields // folded
}

func parse(text string) (document, error) {
	if strings.ContainsRune(text, 0) {
		return document{}, errors.New("this is not text; save it as UTF-8")
	}
	fields, body, err := textfile.FrontMatter(text)
	d := document{text, strings.TrimSpace(body), fields.Folded()}
	switch {
	case err != nil:
		return d, err
	case len(d.body) > maxBody:
		return d, fmt.Errorf("it is larger than %d KiB; move the detail into files beside it", maxBody>>10)
	}
	return d, nil
}

// describe fills in what the document says of the skill.
func (s *Skill) describe(d document) error {
	about := cmp.Or(d.fields.String("description"), firstLine(d.body))
	s.Description = clip.Line(about+" "+d.fields.String("whentouse"), maxDescription)
	s.Hint = clip.Line(d.fields.String("argumenthint"), 80)
	s.Alias, s.Paths = d.fields.String("name"), d.fields.List("paths")
	hidden, err := d.flag("disable-model-invocation", false)
	if s.ForModel = !hidden; err != nil {
		return err
	}
	s.ForUser, err = d.flag("user-invocable", true)
	return err
}

func firstLine(body string) string {
	line, _, _ := strings.Cut(body, "\n")
	return strings.TrimLeft(line, "# ")
}

// flag reads a field that says yes or no. An error names its line.
func (d document) flag(key string, unset bool) (bool, error) {
	value, err := textfile.Fields{key: d.fields[textfile.Fold(key)]}.Bool(key, unset)
	if err != nil {
		before, _, _ := strings.Cut(textfile.Fold(d.text), "\n"+textfile.Fold(key))
		err = fmt.Errorf("line %d: %w", strings.Count(before, "\n")+2, err)
	}
	return value, err
}

func (d document) words(key string) []string { return d.fields.Words(textfile.Fold(key)) }

// unsupported names the fields that ask for something that rein does not do.
func (d document) unsupported() []string {
	var names []string
	for _, field := range []struct {
		name string
		set  bool
	}{
		{"hooks", d.fields["hooks"] != nil},
		{"shell", d.fields["shell"] != nil && !strings.EqualFold(d.fields.String("shell"), "bash")},
		{"effort", d.fields["effort"] != nil && d.effort() == ""},
	} {
		if field.set {
			names = append(names, field.name)
		}
	}
	return names
}

// effort is the level that the skill asks for, or "".
func (d document) effort() string {
	if level := strings.ToLower(d.fields.String("effort")); slices.Contains(llm.Efforts, level) {
		return level
	}
	return ""
}

// grant returns what in the skill needs the user's trust, if anything does. It
// covers the whole text, since that decides what a pre-approval is used for.
func (s *Skill) grant(root string, d document) (g config.Grant, needed bool) {
	var lines []string
	if rules := d.words("allowed-tools"); len(rules) > 0 {
		lines = append(lines, "allows "+strings.Join(rules, ", "))
	}
	for _, p := range split(d.body) {
		if p.snippet {
			lines = append(lines, "runs "+p.text)
		}
	}
	name, err := filepath.Rel(root, s.Path)
	if err != nil { // on another drive
		name = s.Path
	}
	return config.Grant{Name: filepath.ToSlash(name), Text: strings.Join(lines, "\n"), Content: d.text}, s.foreign && len(lines) > 0
}
