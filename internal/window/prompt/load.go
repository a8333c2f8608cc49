package prompt

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"rein/internal/textfile"
	"rein/internal/workspace"
)

// read returns a file's text if it exists and may be shown.
func (s *search) read(src source) (text string, ok bool) {
	real := workspace.Real(src.path)
	if s.excluded(src.path) || !exists(real) {
		return "", false
	}
	usersOwn := strings.EqualFold(filepath.Ext(real), ".md") && (workspace.Within(s.cfg.ClaudeDir, real) || workspace.Within(s.cfg.UserDir, real))
	if !usersOwn && (src.fence != "" && !workspace.Within(src.fence, real) || !s.mayRead(real)) {
		s.report(fmt.Errorf("%s is left out of the instructions: it is outside the project, or may not be read. Your own AGENTS.md can import what is outside", real))
		return "", false
	}
	text, err := textfile.Read(real)
	if err == nil && strings.ContainsRune(text, 0) {
		err = errors.New(real + " is not text: save it as UTF-8")
	}
	if err != nil {
		s.report(fmt.Errorf("an instruction file is left out: %w", err))
	}
	return text, err == nil
}

// load adds a file and what it imports, each once.
func (s *search) load(src source, hops int) {
	real := workspace.Real(src.path)
	if s.seen[real] {
		return
	}
	s.seen[real] = true
	text, ok := s.read(src)
	if fields, body, err := textfile.FrontMatter(text); err == nil && fields["paths"] != nil {
		text = body
	}
	if text = strings.TrimSpace(textfile.WithoutComments(text)); !ok || text == "" {
		return
	}
	if s.size += len(text); s.size > maxTotal {
		s.report(fmt.Errorf("%s is left out: the instruction files come to more than %d MiB", src.path, maxTotal>>20))
		return
	}
	if key := filepath.Dir(src.path) + "\x00" + text; !s.seen[key] { // a CLAUDE.md that is a copy of AGENTS.md
		s.seen[key], s.files = true, append(s.files, file{src.path, text})
	}
	if hops < maxImportHops {
		for _, path := range textfile.Imports(text, s.cfg.Home, filepath.Dir(src.path)) {
			s.load(source{path, src.fence}, hops+1)
		}
	}
}

func (s *search) report(problem error) {
	if text := problem.Error(); !s.reported[text] {
		s.reported[text] = true
		s.agent.Notify("%s.", text)
	}
}
