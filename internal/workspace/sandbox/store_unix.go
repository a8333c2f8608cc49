//go:build unix

package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"rein/internal/textfile"
	"rein/internal/workspace"
)

// store is a cell's folders. Two overlays must not share a layer, so each rein
// that is running in a project has a numbered slot of its own.
type store struct {
	home        string
	temp, cache string // writable
	shown       string // readable
	layers      string // of the caches, kept for the next rein
	run         string // holds shown and tmpLayer, and goes with the cell
	tmpLayer    string
	lock, inUse *flock.Flock // of the slot, and of all the caches
}

func openStore(s *Sandbox) (st *store, err error) {
	st = &store{home: s.ws.Home, cache: s.cfg.CacheDir()}
	if st.temp, err = s.ws.Temp(); err != nil {
		return nil, err
	}
	project := shelf(filepath.Dir(st.cache))
	if st.inUse, err = project.use(s.life); err != nil {
		return nil, err
	}
	for n, locked := 0, false; !locked; n++ {
		slot := project.path("sandbox", strconv.Itoa(n))
		if err := os.MkdirAll(slot, 0o700); err != nil {
			return nil, cmp.Or(err, st.inUse.Close())
		}
		st.lock, st.layers, st.run = flock.New(filepath.Join(slot, "lock")), filepath.Join(slot, "layers"), filepath.Join(slot, "run")
		if locked, err = st.lock.TryLock(); err != nil {
			return nil, cmp.Or(err, st.inUse.Close())
		}
	}
	_ = workspace.RemoveTree(st.run) // of a rein that was killed
	st.shown, st.tmpLayer = filepath.Join(st.run, "shown"), filepath.Join(st.run, "tmp")
	if err := cmp.Or(os.MkdirAll(st.shown, 0o700), os.MkdirAll(st.cache, 0o700)); err != nil {
		st.close()
		return nil, err
	}
	return st, nil
}

// env returns the variables that lead commands to the store.
func (st *store) env() []string {
	env := []string{"TMPDIR=" + st.temp}
	if _, err := os.Lstat(filepath.Join(st.home, ".netrc")); err == nil {
		env = append(env, "NETRC="+os.DevNull) // some tools fail on one that they cannot read
	}
	// npm keeps its mirror and its tokens in one file, so it gets a copy without the tokens.
	if text, err := textfile.Read(filepath.Join(st.home, ".npmrc")); err == nil {
		var kept strings.Builder
		for line := range strings.Lines(text) {
			// Each setting for a login starts with _, or with the //host that it is for.
			if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && strings.IndexAny(name, "_/#;") != 0 && !isToken(strings.TrimSpace(name), value) {
				kept.WriteString(name + "=" + withoutLogins(strings.Trim(value, ` "`)) + "\n")
			}
		}
		if path := filepath.Join(st.shown, "npmrc"); os.WriteFile(path, []byte(kept.String()), 0o600) == nil {
			env = append(env, "npm_config_userconfig="+path)
		}
	}
	return env
}

func (st *store) close() {
	_ = workspace.RemoveTree(st.run)
	entries, _ := os.ReadDir(st.temp) // the workspace cannot remove what is read-only
	for _, entry := range entries {
		_ = workspace.RemoveTree(filepath.Join(st.temp, entry.Name()))
	}
	st.lock.Close()
	st.inUse.Close()
}
