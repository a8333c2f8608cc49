package statedb

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

var counter = Part{"counter", []string{`CREATE TABLE counter (n INTEGER); INSERT INTO counter VALUES (0)`}}

func mustOpen(t *testing.T, dir string, part Part) *sql.DB {
	t.Helper()
	db, err := Open(t.Context(), dir, part)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func value(t *testing.T, db *sql.DB, query string) (v string) {
	t.Helper()
	if err := db.QueryRowContext(t.Context(), query).Scan(&v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestMigrationsRunOnceAndWhole(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b#%20é")
	if mode := value(t, mustOpen(t, dir, counter), `PRAGMA journal_mode`); mode != "wal" {
		t.Errorf("the journal mode is %s", mode)
	}
	if info, err := os.Stat(filepath.Join(dir, "state.db")); err != nil || info.Size() == 0 || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("the file: %v, %v", info, err)
	}
	next := Part{"counter", []string{counter.Migrations[0], `UPDATE counter SET n = n + 1`, `nonsense`}}
	if _, err := Open(t.Context(), dir, next); err == nil {
		t.Error("a faulty migration passed")
	}
	next.Migrations = next.Migrations[:2]
	mustOpen(t, dir, next)
	mustOpen(t, dir, Part{"other", []string{`CREATE TABLE other (n)`}})
	if n := value(t, mustOpen(t, dir, next), `SELECT n FROM counter`); n != "1" {
		t.Errorf("the second migration ran %s times", n)
	}
	if _, err := Open(t.Context(), dir, counter); err == nil || !strings.Contains(err.Error(), "upgrade rein") {
		t.Errorf("an older rein got %v", err)
	}
}

func TestProcessesLoseNoUpdate(t *testing.T) {
	if dir := os.Getenv("STATEDB_CHILD"); dir != "" {
		db := mustOpen(t, dir, counter)
		for range 25 {
			err := Update(t.Context(), db, func(tx *sql.Tx) error {
				var n int
				if err := tx.QueryRowContext(t.Context(), `SELECT n FROM counter`).Scan(&n); err != nil {
					return err
				}
				_, err := tx.ExecContext(t.Context(), `UPDATE counter SET n = ?`, n+1)
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		return
	}
	dir := t.TempDir()
	var children []*exec.Cmd
	for range 6 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env, child.Stdout = append(os.Environ(), "STATEDB_CHILD="+dir), new(strings.Builder)
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		children = append(children, child)
	}
	for _, child := range children {
		if err := child.Wait(); err != nil {
			t.Errorf("%v: %s", err, child.Stdout)
		}
	}
	if n := value(t, mustOpen(t, dir, counter), `SELECT n FROM counter`); n != "150" {
		t.Errorf("counted %s of 150", n)
	}
}

func TestDamagedFileIsNamedWithTheCure(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "state.db"), []byte(strings.Repeat("junk", 2000)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), dir, counter); err == nil || !strings.Contains(err.Error(), "move it away") {
		t.Errorf("got %v", err)
	}
}
