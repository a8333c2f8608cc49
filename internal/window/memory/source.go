package memory

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/jsonx"
	"rein/internal/secret"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

const (
	passageSize = 6 << 10  // in bytes
	maxMessage  = 64 << 10 // bytes of one message that are searched
	sessionKind = "session"
)

// source is a note or a past session.
type source struct {
	kind, name, path string // kind is sessionKind, or the scope of a note
	updated          time.Time
	size             int64
}

// stamp changes with the source.
func (s source) stamp() string { return fmt.Sprintf("%x-%x", s.size, s.updated.UnixNano()) }

// findSources lists the notes, then the project's sessions, the newest first.
func findSources(cfg *config.Config) ([]source, error) {
	var notes, sessions []source
	for _, folder := range []Notes{ProjectNotes(cfg), UserNotes(cfg)} {
		list, err := folder.List()
		if err != nil {
			return nil, err
		}
		for _, note := range list {
			notes = append(notes, source{folder.Scope, note.Name, note.Path, note.Updated, note.size})
		}
	}
	for _, store := range cfg.AllSessions() {
		if store != cfg.Sessions() && !inProject(cfg, store) {
			continue
		}
		entries, err := store.List("")
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			sessions = append(sessions, source{sessionKind, e.ID, e.Path, e.Updated, e.Size})
		}
	}
	slices.SortStableFunc(sessions, func(a, b source) int { return b.updated.Compare(a.updated) })
	return append(notes, sessions...), nil
}

// inProject reports whether the store's sessions were started in this project,
// and not in another inside it. All were started in one folder, so one will do.
func inProject(cfg *config.Config, store session.Store) bool {
	folders, _ := os.ReadDir(string(store)) // one that cannot be read is as good as another project's
	for _, folder := range folders {
		entries, _ := store.List(folder.Name())
		for _, entry := range entries {
			if h, _, _ := entry.Peek(); h.Dir != "" {
				return workspace.Within(cfg.Root, h.Dir) && workspace.FindRoot(h.Dir, cfg.Home) == cfg.Root
			}
		}
	}
	return false
}

// passages returns what can be searched of the source, in pieces, without
// secrets. A file that cannot be read gives none.
func (s source) passages(secrets []string) []string {
	if s.kind != sessionKind {
		text, _ := Notes{secrets: secrets}.Read(Note{Path: s.path}) // rein memory names it
		return cut(s.name + "\n" + text)
	}
	log, err := session.ReadHistory(s.path, session.Mentioning(session.FromUser, session.FromModel, string(session.Rewound)))
	if err != nil {
		return nil
	}
	var text strings.Builder
	for _, r := range log.Records {
		if !log.LeftBehind(r) {
			text.WriteString(secret.Redact(transcript(r), secrets))
		}
	}
	return cut(text.String())
}

// transcript is what the user or the model said, and what the model's calls
// were about. Results are left out: they are most of a log, and can be had again.
func transcript(r *session.Record) string {
	if r.From != session.FromUser && r.From != session.FromModel {
		return ""
	}
	var text strings.Builder
	for _, b := range r.Message.Content {
		if said := strings.TrimSpace(b.Text); b.Type == llm.TextBlock && said != "" {
			fmt.Fprintf(&text, "%s: %s\n", r.From, clip.Head(said, maxMessage))
		}
		var in struct {
			Command string
			Path    string `json:"file_path"`
		}
		if b.Type == llm.CallBlock && jsonx.Decode(b.Input, &in) == nil && in.Command+in.Path != "" {
			fmt.Fprintf(&text, "%s: %s\n", b.Name, clip.Head(in.Command+in.Path, 1<<10))
		}
	}
	return text.String()
}

// cut splits text at the ends of lines, or of words. Text that has only grown
// keeps all of its passages but the last.
func cut(text string) []string {
	var passages []string
	for len(text) > passageSize {
		head := clip.Head(text, passageSize)
		for _, gap := range []string{"\n", " ", "。"} {
			if i := strings.LastIndex(head, gap); i > passageSize/2 {
				head = head[:i+len(gap)]
				break
			}
		}
		passages, text = append(passages, head), text[len(head):]
	}
	if text != "" {
		passages = append(passages, text)
	}
	return passages
}
