//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/txtar"

	"rein/internal/config"
)

// This file turns a home folder into one text archive, and back. A file's name
// there follows its mode and its form: text, folder, or packed for gzip in base64.

// formatsPlace is what stored files say of where they were made: the home folder, and the project's name in the state folder.
type formatsPlace [2]string

var formatsNowhere = formatsPlace{"/HOME", "project-DIGEST"}

func (t *trial) formatsPlace() formatsPlace {
	cfg, err := config.Load(config.Options{Dir: t.dir, Env: t.env})
	t.must(err)
	return formatsPlace{t.home, filepath.Base(cfg.ProjectState)}
}

func (from formatsPlace) moved(text string, to formatsPlace) string {
	return strings.NewReplacer(from[0], to[0], from[1], to[1]).Replace(text)
}

// formatsLeftOut are the folders and files that are caches, or a secret.
var formatsLeftOut = []string{"sandbox", "cache", "token", "state.db-shm", "state.db-wal"}

// formatsPack spoils the home folder's databases.
func (t *trial) formatsPack() *txtar.Archive {
	here, archive := t.formatsPlace(), &txtar.Archive{Comment: []byte("A home folder that rein has worked in. See docs/testing.md.\n")}
	t.must(filepath.Walk(t.home, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == t.home || slices.ContainsFunc(strings.Split(path[len(t.home):], "/"), func(name string) bool { return slices.Contains(formatsLeftOut, name) }) {
			return err
		}
		if info.Name() == "state.db" {
			t.formatsMoveDatabase(path, here, formatsNowhere)
		}
		form, data := "text", t.get(path)
		if utf8.ValidString(data) && !strings.Contains(data, "\x00") && (data == "" || strings.HasSuffix(data, "\n")) {
			data = here.moved(data, formatsNowhere)
		} else {
			form = "packed"
		}
		if top := filepath.Base(filepath.Dir(t.home)); strings.Contains(data, top) {
			t.Errorf("%s names %s, where it was made", path, top)
		}
		if info.IsDir() {
			form = "folder"
		} else if form == "packed" {
			data = t.formatsSqueeze(data)
		}
		name := fmt.Sprintf("%o %s %s", info.Mode().Perm(), form, here.moved(path[len(t.home)+1:], formatsNowhere))
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(data)})
		return nil
	}))
	return archive
}

func (t *trial) formatsSqueeze(data string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, data)
	t.must(errors.Join(err, w.Close()))
	return base64.StdEncoding.EncodeToString(packed.Bytes()) + "\n"
}

func (t *trial) formatsUnpack(archive *txtar.Archive) {
	here := t.formatsPlace()
	for _, file := range archive.Files {
		var mode fs.FileMode
		var form, name string
		_, err := fmt.Sscanf(file.Name, "%o %s %s", &mode, &form, &name)
		t.must(err)
		switch name = "~/" + formatsNowhere.moved(name, here); form {
		case "folder":
			t.must(os.MkdirAll(t.path(name), mode))
		case "text":
			t.put(name, formatsNowhere.moved(string(file.Data), here))
		default:
			r, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(file.Data)))
			t.must(err)
			data, err := io.ReadAll(r)
			t.must(err)
			t.put(name, string(data))
		}
		if t.must(os.Chmod(t.path(name), mode)); filepath.Base(name) == "state.db" {
			t.formatsMoveDatabase(t.path(name), formatsNowhere, here)
		}
	}
}

// formatsQuery runs SQL on a database, and returns the first column of any rows.
func (t *trial) formatsQuery(path, statement string, args ...any) (values []string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	t.must(err)
	defer db.Close()
	rows, err := db.QueryContext(t.Context(), statement, args...)
	t.must(err)
	defer rows.Close()
	for rows.Next() {
		var value string
		t.must(rows.Scan(&value))
		values = append(values, value)
	}
	t.must(rows.Err())
	return values
}

func (t *trial) formatsMoveDatabase(path string, from, to formatsPlace) {
	updates := t.formatsQuery(path, `SELECT format('UPDATE %s SET %s = replace(replace(%s, ?1, ?2), ?3, ?4)', t.name, c.name, c.name)
		FROM pragma_table_list t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND c.type = 'TEXT'`)
	t.formatsQuery(path, "BEGIN;"+strings.Join(updates, ";")+";COMMIT;VACUUM", from[0], to[0], from[1], to[1])
}
