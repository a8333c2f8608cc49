// Package statedb opens a project's one SQLite file, which holds the state that
// agents and processes share. Each part of rein owns its tables and their version.
package statedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Part is the tables of one part of rein.
type Part struct {
	Name string
	// Migrations holds SQL. The one at index n takes the tables from version n
	// to n+1, so the list only ever grows.
	Migrations []string
}

// options make a writer wait for its turn, and take it when its transaction
// begins: SQLite fails one that asks midway, without waiting. What is
// deleted is overwritten. The cache is small, since the system has its own.
const options = "_busy_timeout=30000&_journal_mode=WAL&_synchronous=NORMAL&_txlock=immediate&_pragma=secure_delete(1)&_pragma=cache_size(-512)"

// Open opens the database in dir, making it if need be, with the part's tables
// up to date. It is for first use, not for start-up. The caller closes it.
func Open(ctx context.Context, dir string, part Part) (*sql.DB, error) {
	path := filepath.Join(dir, "state.db")
	db, err := open(ctx, path, part)
	if e, ok := errors.AsType[*sqlite.Error](err); ok && (e.Code() == sqlite3.SQLITE_NOTADB || e.Code() == sqlite3.SQLITE_CORRUPT) {
		return nil, fmt.Errorf("%s is damaged (%w): move it away, and rein makes a new one", path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be opened: %w", path, err)
	}
	return db, nil
}

func open(ctx context.Context, path string, part Part) (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Of two processes that turn on WAL at once, one would fail.
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()
	// SQLite would make the file readable by all. One that exists is left alone,
	// since closing it would drop the locks of this process's other connections.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, db, part); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// migrate runs under the lock. It writes only if there is something to do.
func migrate(ctx context.Context, db *sql.DB, part Part) error {
	if _, err := db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL)`); err != nil {
		return err
	}
	var version int
	err := db.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) FROM versions WHERE part = ?`, part.Name).Scan(&version)
	switch known := len(part.Migrations); {
	case err != nil || version == known:
		return err
	case version > known:
		return fmt.Errorf("its %s tables have format %d, and this rein reads up to %d: upgrade rein", part.Name, version, known)
	}
	return Update(ctx, db, func(tx *sql.Tx) error {
		for _, migration := range part.Migrations[version:] {
			if _, err := tx.ExecContext(ctx, migration); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `REPLACE INTO versions VALUES (?, ?)`, part.Name, len(part.Migrations))
		return err
	})
}

// Update runs change as the only writer, and keeps all that it did or nothing.
func Update(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to roll back.
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}
