package prompt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/textfile"
	"rein/internal/workspace"
	"rein/session"
)

// place is the part of the environment whose change is worth a note.
type place struct {
	Dir    string `json:"dir"`
	Date   string `json:"date"`
	Branch string `json:"branch,omitempty"`
}

const toldPlace session.Kind[place] = "environment"

// Environment returns the mechanism that says where and when the model is. It
// runs no program, so it is as quick in a huge repository as in an empty one.
func Environment(ws *workspace.Workspace) agent.Mechanism {
	var told place
	fresh := false // the user has spoken since the last look
	return agent.Mechanism{
		Name: "environment",
		Observe: func(r *session.Record) {
			fresh = fresh || r.From == session.FromUser
			if p, ok := toldPlace.Of(r); ok {
				told = p
			}
		},
		Section: func(context.Context, *agent.Agent) (string, []*session.Record, error) {
			now := look(ws)
			text := fmt.Sprintf("# Environment\n%sPlatform: %s\n%s", now, runtime.GOOS, listing(now.Dir))
			return text, []*session.Record{toldPlace.New(now)}, nil
		},
		BeforeStep: func(context.Context, *agent.Agent) ([]*session.Record, error) {
			if !fresh {
				return nil, nil
			}
			fresh = false
			if now := look(ws); now != told {
				return []*session.Record{agent.Note("environment", strings.TrimSpace(now.String())), toldPlace.New(now)}, nil
			}
			return nil, nil
		},
	}
}

func look(ws *workspace.Workspace) place {
	return place{ws.Dir(), time.Now().Format(time.DateOnly), branch(ws.Root)}
}

func (p place) String() string {
	text := fmt.Sprintf("Working directory: %s\nDate: %s\n", p.Dir, p.Date)
	if p.Branch != "" {
		text += "Git branch: " + p.Branch + "\n"
	}
	return text
}

// branch returns what is checked out in root, or "" outside git.
func branch(root string) string {
	gitDir := filepath.Join(root, ".git")
	if pointer, err := textfile.Read(gitDir); err == nil { // a linked worktree or a submodule
		if gitDir = strings.TrimSpace(strings.TrimPrefix(pointer, "gitdir:")); !filepath.IsAbs(gitDir) {
			gitDir = filepath.Join(root, gitDir)
		}
	}
	head, err := textfile.Read(filepath.Join(gitDir, "HEAD"))
	if err != nil {
		return ""
	}
	switch name, onBranch := strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/"); {
	case !onBranch:
		return "(detached)"
	case name == ".invalid": // the reftable format keeps it elsewhere
		return "(ask git)"
	default:
		return clip.Line(name, 100)
	}
}

// listing names what is at the top of dir, which saves the model a first step.
func listing(dir string) string {
	const mostRead, mostShown = 500, 400 // entries, bytes
	folder, err := os.Open(dir)
	if err != nil {
		return ""
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(mostRead) // what could be read will do
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && entry.IsDir() {
			names = append(names, name+"/")
		} else if name[0] != '.' {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return "Files: " + clip.Line(strings.Join(names, ", "), mostShown)
}
