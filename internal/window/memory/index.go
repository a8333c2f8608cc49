package memory

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"time"

	"rein/internal/config"
	"rein/internal/parallel"
	"rein/internal/statedb"
)

// The full-text table holds words only. Its rows are those of memory_passages.
var tables = statedb.Part{Name: "memory", Migrations: []string{`
	CREATE TABLE memory_sources (path TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
	CREATE TABLE memory_passages (id INTEGER PRIMARY KEY, path TEXT NOT NULL, number INTEGER NOT NULL, UNIQUE (path, number));
	CREATE TABLE memory_texts (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
	CREATE VIRTUAL TABLE memory_words USING fts5(words, content='', contentless_delete=1, tokenize='porter unicode61 remove_diacritics 2');
	CREATE TRIGGER memory_drop AFTER DELETE ON memory_passages BEGIN
		DELETE FROM memory_texts WHERE id = old.id;
		DELETE FROM memory_words WHERE rowid = old.id;
	END`,
}}

const (
	// batchSize is how many bytes of sources one transaction takes in. Others wait for it.
	batchSize = 2 << 20
	// smallBacklog is how many bytes of logs a search catches up with unnoticed.
	smallBacklog = 512 << 10
)

// Index searches a project's notes and past sessions. It holds nothing that is
// not in their files, and catches up with those before each search.
type Index struct {
	cfg     *config.Config
	current string // the id of the session to leave out

	busy chan struct{} // a lock that a cancelled search need not wait for
	db   *sql.DB       // nil until first use
}

// NewIndex opens nothing yet. The session with the id current is not searched.
func NewIndex(cfg *config.Config, current string) *Index {
	return &Index{cfg: cfg, current: current, busy: make(chan struct{}, 1)}
}

// Close waits for any use that is under way.
func (x *Index) Close() error {
	x.busy <- struct{}{}
	defer func() { <-x.busy }()
	if x.db == nil {
		return nil
	}
	return x.db.Close()
}

// use runs do with the database open, and nothing else using it.
func (x *Index) use(ctx context.Context, do func() error) (err error) {
	select {
	case x.busy <- struct{}{}:
		defer func() { <-x.busy }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if x.db == nil {
		if x.db, err = statedb.Open(ctx, x.cfg.ProjectState, tables); err != nil {
			return err
		}
	}
	return do()
}

// Rebuild makes the index afresh, and returns how many notes and sessions it holds.
func (x *Index) Rebuild(ctx context.Context) (count int, err error) {
	err = x.use(ctx, func() error {
		err := statedb.Update(ctx, x.db, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO memory_words (memory_words) VALUES ('delete-all'); DELETE FROM memory_passages; DELETE FROM memory_sources`)
			return err
		})
		if err != nil {
			return err
		}
		sources, err := x.catchUp(ctx)
		count = len(sources)
		return err
	})
	return count, err
}

// caughtUp is a file whose time says when the index last caught up. It lets
// [Index.prepare] see that there is little to do without opening the database.
func (x *Index) caughtUp() string { return filepath.Join(x.cfg.ProjectState, "indexed") }

// prepare catches up if there is enough to do that a search would be held up.
func (x *Index) prepare(ctx context.Context) error {
	var since time.Time
	if info, err := os.Stat(x.caughtUp()); err == nil {
		since = info.ModTime()
	}
	sources, err := findSources(x.cfg)
	var backlog int64
	for _, s := range sources {
		if !s.updated.Before(since) && s.name != x.current {
			backlog += s.size
		}
	}
	if backlog < smallBacklog {
		return err
	}
	return x.use(ctx, func() error {
		_, err := x.catchUp(ctx)
		// Most sessions never search, so the memory goes back.
		err, x.db = errors.Join(err, x.db.Close()), nil
		return err
	})
}

// update is the new text of a source, in passages.
type update struct {
	source
	text []string
	gone bool
}

// catchUp takes in what has changed, and returns the sources by path. If it is
// cancelled, the next one goes on from where it got to.
func (x *Index) catchUp(ctx context.Context) (map[string]source, error) {
	stamps, err := x.stamps(ctx) // first, so that what another rein adds meanwhile does not seem gone
	if err != nil {
		return nil, err
	}
	sources, err := findSources(x.cfg)
	if err != nil {
		return nil, err
	}
	byPath := make(map[string]source, len(sources))
	var stale []source
	for _, s := range sources {
		indexed := stamps[s.path]
		if delete(stamps, s.path); s.kind == sessionKind && s.name == x.current {
			continue
		}
		if byPath[s.path] = s; indexed != s.stamp() {
			stale = append(stale, s)
		}
	}
	var gone []update
	for path := range stamps {
		gone = append(gone, update{source: source{path: path}, gone: true})
	}
	if err := x.apply(ctx, gone); err != nil {
		return nil, err
	}
	for secrets := x.cfg.Secrets(); len(stale) > 0; {
		var batch []update
		for size := int64(0); len(stale) > 0 && size < batchSize; stale = stale[1:] {
			batch, size = append(batch, update{source: stale[0]}), size+max(stale[0].size, passageSize)
		}
		parallel.Each(batch, 8, func(u *update) { u.text = u.passages(secrets) })
		if err := x.apply(ctx, batch); err != nil {
			return nil, err
		}
	}
	return byPath, os.WriteFile(x.caughtUp(), nil, 0o600)
}

func (x *Index) stamps(ctx context.Context) (map[string]string, error) {
	rows, err := x.db.QueryContext(ctx, `SELECT path, stamp FROM memory_sources`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	stamps := map[string]string{}
	for rows.Next() {
		var path, stamp string
		if err := rows.Scan(&path, &stamp); err != nil {
			return nil, err
		}
		stamps[path] = stamp
	}
	return stamps, rows.Err()
}

func (x *Index) apply(ctx context.Context, batch []update) error {
	if len(batch) == 0 {
		return nil
	}
	return statedb.Update(ctx, x.db, func(tx *sql.Tx) error {
		// SQLite writes out its pending words before each statement that may
		// need them, so all that is old goes first, and the words come last.
		kept := make([]int, len(batch))
		for i, u := range batch {
			var err error
			if kept[i], err = u.dropOld(ctx, tx); err != nil {
				return err
			}
		}
		for i, u := range batch {
			if err := u.addNew(ctx, tx, kept[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// dropOld removes the passages from the first that differs, and returns how many stay.
func (u update) dropOld(ctx context.Context, tx *sql.Tx) (kept int, err error) {
	for ; kept < len(u.text); kept++ {
		var same bool
		err := tx.QueryRowContext(ctx, `SELECT count(*) FROM memory_passages JOIN memory_texts USING (id) WHERE path = ? AND number = ? AND text = ?`,
			u.path, kept+1, u.text[kept]).Scan(&same)
		if err != nil {
			return 0, err
		}
		if !same {
			break
		}
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM memory_passages WHERE path = ? AND number > ?`, u.path, kept); err != nil {
		return 0, err
	}
	if u.gone {
		_, err = tx.ExecContext(ctx, `DELETE FROM memory_sources WHERE path = ?`, u.path)
	} else {
		_, err = tx.ExecContext(ctx, `REPLACE INTO memory_sources VALUES (?, ?)`, u.path, u.stamp())
	}
	return kept, err
}

func (u update) addNew(ctx context.Context, tx *sql.Tx, kept int) error {
	for i, text := range u.text[kept:] {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO memory_passages (path, number) VALUES (?1, ?2);
			INSERT INTO memory_texts VALUES (last_insert_rowid(), ?3);
			INSERT INTO memory_words (rowid, words) VALUES (last_insert_rowid(), ?4)`, u.path, kept+i+1, text, spaced(text))
		if err != nil {
			return err
		}
	}
	return nil
}
