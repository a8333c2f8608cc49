package acp

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/handle"
	"rein/internal/jsonx"
	"rein/session"
)

// openSession serves session/new, session/load and session/resume.
func (s *server) openSession(r request) error {
	p, o := r.Params, s.Agent
	if slices.ContainsFunc(append(p.AdditionalDirectories, p.Cwd), func(dir string) bool { return !filepath.IsAbs(dir) }) {
		return failure(invalidParams, "cwd and additionalDirectories must be absolute paths")
	}
	if r.Method != "session/new" {
		if _, err := s.find(p.Cwd, p.SessionID); err != nil {
			return err
		}
		if err := s.closeThread(p.SessionID); err != nil { // it may come back with other servers
			return err
		}
		o.Resume = p.SessionID
	}
	o.Dir, o.AddDirs = p.Cwd, slices.Concat(o.AddDirs, p.AdditionalDirectories)
	if len(p.MCPServers) > 0 {
		o.MCPConfig = append(slices.Clip(o.MCPConfig), mcpConfig(p.MCPServers))
	}
	t, err := s.newThread(o, r.Method == "session/load")
	if err != nil {
		return err
	}
	s.threads[t.id] = t
	result := object{"modes": t.modes(), "configOptions": t.options()}
	if o.Resume == "" {
		result["sessionId"] = t.id
	}
	s.respond(r, result, nil)
	if s.models == nil {
		s.models = sync.OnceValue(func() []handle.ModelChoice {
			ctx, cancel := context.WithTimeout(s.ctx, 10*time.Second)
			defer cancel()
			models, _ := handle.Of(t.agent).Models(ctx) // the one in use is offered in any case
			return models
		})
	}
	t.start(s.models)
	return nil
}

// mcpServer is one of the editor's.
type mcpServer struct {
	Type, Name, Command, URL string
	Args                     []string
	Env, Headers             []struct{ Name, Value string }
}

// mcpConfig gives the servers in the form of --mcp-config.
func mcpConfig(servers []mcpServer) string {
	byName := func(pairs []struct{ Name, Value string }) object {
		values := object{}
		for _, pair := range pairs {
			values[pair.Name] = pair.Value
		}
		return values
	}
	entries := object{}
	for _, m := range servers {
		if entries[m.Name] = (object{"type": m.Type, "url": m.URL, "headers": byName(m.Headers)}); m.Command != "" {
			entries[m.Name] = object{"command": m.Command, "args": m.Args, "env": byName(m.Env)}
		}
	}
	return string(jsonx.Encode(object{"mcpServers": entries}))
}

// find returns the stored session with exactly this id.
func (s *server) find(dir, id string) (entry session.Entry, err error) {
	if !session.IsID(id) {
		return entry, failure(notFound, "%.100q is not the id of a session", id)
	}
	cfg, err := config.Load(config.Options{Dir: dir, Env: s.Agent.Env})
	if err != nil {
		return entry, err
	}
	if entry, err = cfg.FindSession(id); err != nil {
		return entry, failure(notFound, "%v", err)
	}
	return entry, nil
}

// closeThread ends a session's work and closes it, if it is open.
func (s *server) closeThread(id string) error {
	t := s.threads[id]
	if t == nil {
		return nil
	}
	delete(s.threads, id)
	return t.close()
}

func (s *server) closeSession(r request) error {
	s.respond(r, object{}, s.closeThread(r.Params.SessionID))
	return nil
}

func (s *server) deleteSession(r request) error {
	entry, err := s.find("", r.Params.SessionID)
	if err == nil {
		err = s.closeThread(entry.ID)
	}
	if err == nil {
		err = entry.Remove()
	}
	s.respond(r, object{}, err)
	return nil
}

// pageSize is how many sessions one answer to session/list has.
const pageSize = 50

// listing is the sessions of a folder as they were at the first page. The later
// pages come from it too, so one that is written to meanwhile shifts no other.
type listing struct {
	dir     string
	entries []session.Entry
}

// listSessions gives the newest first, and none in which nothing was said.
func (s *server) listSessions(r request) error {
	var from int
	if cursor := r.Params.Cursor; cursor != "" {
		if from, _ = strconv.Atoi(cursor); from < 1 {
			return failure(invalidParams, "the cursor is not one that rein gave")
		}
	}
	if from == 0 || s.listing.dir != r.Params.Cwd || s.listing.entries == nil {
		entries, err := s.stored(r.Params.Cwd)
		if err != nil {
			return err
		}
		s.listing = listing{r.Params.Cwd, entries}
	}
	entries := s.listing.entries
	result, page := object{}, []object{}
	for i := from; i < len(entries); i++ {
		if len(page) == pageSize {
			result["nextCursor"] = strconv.Itoa(i)
			break
		}
		if header, prompt, err := entries[i].Peek(); err == nil && prompt != "" {
			page = append(page, object{"sessionId": header.ID, "cwd": header.Dir, "title": title(prompt), "updatedAt": entries[i].Updated.UTC()})
		}
	}
	result["sessions"] = page
	s.respond(r, result, nil)
	return nil
}

// stored returns the sessions of a folder or, for "", of all.
func (s *server) stored(dir string) (entries []session.Entry, err error) {
	cfg, err := config.Load(config.Options{Dir: dir, Env: s.Agent.Env})
	if err != nil {
		return nil, err
	}
	if dir != "" {
		return cfg.Sessions().List("")
	}
	for _, store := range cfg.AllSessions() {
		more, _ := store.List("") // one unreadable folder need not hide the others
		entries = append(entries, more...)
	}
	slices.SortStableFunc(entries, func(a, b session.Entry) int { return b.Updated.Compare(a.Updated) })
	return entries, nil
}

func title(text string) string { return clip.Inert(clip.Line(text, 200)) }
