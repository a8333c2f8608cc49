package subagent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/config"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

// maxEntries bounds the files and folders looked at under one agents folder.
const maxEntries = 1000

// files finds the files that define types, the strongest first. It reads none.
func (r *Roles) files() []file {
	c := r.Config
	files := folder(filepath.Join(c.ManagedDir, ".claude"), false)
	for _, dir := range slices.Backward(c.ProjectDirs()) {
		if c.Only.Reads(config.FromProject) {
			files = slices.Concat(files, folder(filepath.Join(dir, ".rein"), true), folder(filepath.Join(dir, ".claude"), true))
		}
	}
	if !c.Only.Reads(config.FromUser) {
		return files
	}
	return slices.Concat(files, folder(c.UserDir, false), folder(c.ClaudeDir, false))
}

func folder(dir string, inProject bool) (files []file) {
	dir, entries := filepath.Join(dir, "agents"), 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error { // each fault goes into files
		f := file{path: filepath.Join(dir, path), inProject: inProject, problem: err}
		switch entries++; {
		case textfile.Missing(err):
		case entries > maxEntries:
			f.problem = fmt.Errorf("rein looks at %d files in one agents folder at most; this one and the rest are left out", maxEntries)
			files = append(files, f)
			return fs.SkipAll
		case err != nil || !entry.IsDir() && entry.Name()[0] != '.' && isMarkdown(path):
			files = append(files, f)
		}
		return nil
	})
	return files
}

func isMarkdown(path string) bool { return strings.EqualFold(filepath.Ext(path), ".md") }

// read fills in the files, and returns them.
func (r *Roles) read(files []file) []file {
	for i := range files {
		switch f := &files[i]; {
		case f.problem != nil:
		case f.inProject && !r.belongs(workspace.Real(f.path)):
			f.problem = errors.New("it leads out of the project, or to a file that may not be read")
		default:
			f.problem = f.read()
		}
	}
	return files
}

// belongs keeps a repository from putting the user's other files into a prompt.
func (r *Roles) belongs(path string) bool {
	return workspace.Within(r.Config.Root, path) && isMarkdown(path) && r.MayRead(path)
}
