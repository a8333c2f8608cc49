// Package store keeps the fleet's jobs, checkpoints and results in a shared
// folder or a bucket. No object is ever changed: see [Fence].
package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/gcerrors"

	"rein/internal/fleet/job"
	"rein/internal/jsonx"
	"rein/internal/workspace"
)

// Store is safe for concurrent use.
type Store struct {
	// Folder holds the objects, if they are on this machine's file system.
	Folder string
	bucket *blob.Bucket
}

// Open takes a folder, or the URL of a bucket whose driver the program imports.
func Open(ctx context.Context, address string) (*Store, error) {
	if strings.Contains(address, "://") {
		u, err := url.Parse(address)
		switch {
		case err != nil || u.User != nil: // neither is quoted
			return nil, errors.New("the store must be a folder or s3://BUCKET, with no login: that comes from AWS_ACCESS_KEY_ID and the other usual places")
		case u.Scheme == fileblob.Scheme && u.Host == "":
			address = filepath.FromSlash(u.Path)
		case u.Scheme == fileblob.Scheme:
			return nil, fmt.Errorf("the store %s names a host: write file:///path, or just the path", address)
		case strings.Trim(u.Path, "/") != "": // the driver would pass over it
			return nil, fmt.Errorf("the store %s has a path: write it as ?prefix=%s/", address, strings.Trim(u.Path, "/"))
		default:
			bucket, err := blob.OpenBucket(ctx, address)
			return &Store{bucket: bucket}, err
		}
	}
	folder, err := filepath.Abs(address)
	if err = cmp.Or(err, os.MkdirAll(folder, 0o700)); err != nil {
		return nil, fmt.Errorf("the store cannot be opened: %w", err)
	}
	bucket, err := fileblob.OpenBucket(folder, &fileblob.Options{NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	return &Store{workspace.Real(folder), bucket}, err
}

// Close lets go of the bucket.
func (s *Store) Close() error { return s.bucket.Close() }

// Put stores all that write gives, or nothing.
func (s *Store) Put(ctx context.Context, key string, write func(io.Writer) error) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var file *os.File
	w, err := s.bucket.NewWriter(ctx, key, &blob.WriterOptions{
		ContentType: "application/octet-stream",
		BeforeWrite: func(as func(any) bool) error { as(&file); return nil },
	})
	if err != nil {
		return err
	}
	if err = write(w); err == nil && file != nil {
		err = file.Sync() // or a power cut could leave the name without the content
	}
	if err != nil {
		abandon()
	}
	return cmp.Or(err, w.Close())
}

// Get copies an object to w.
func (s *Store) Get(ctx context.Context, key string, w io.Writer) error {
	return s.read(ctx, key, func(r io.Reader) error { _, err := io.Copy(w, r); return err })
}

func (s *Store) read(ctx context.Context, key string, read func(io.Reader) error) error {
	r, err := s.bucket.NewReader(ctx, key, nil)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return fmt.Errorf("the store has no %s: it has been deleted, or not every rein-fleet has the same --store", key)
	}
	if err != nil {
		return err
	}
	defer r.Close()
	return read(r)
}

// Has reports whether there is such an object.
func (s *Store) Has(ctx context.Context, key string) (bool, error) { return s.bucket.Exists(ctx, key) }

// Add stores a value, which has a version, under a key that comes from its content.
func (s *Store) Add(ctx context.Context, folder string, value any) (key string, err error) {
	text := jsonx.Line(value)
	key = fmt.Sprintf("%s/%.16x.json", folder, sha256.Sum256(text))
	return key, s.Put(ctx, key, func(w io.Writer) error { _, err := w.Write(text); return err })
}

// Load reads what [Store.Add] has stored.
func (s *Store) Load(ctx context.Context, key string, value any) error {
	var text bytes.Buffer
	if err := s.Get(ctx, key, &text); err != nil {
		return err
	}
	return decode(key, text.Bytes(), value)
}

func decode(key string, text []byte, value any) error {
	var head struct{ Version int }
	if err := json.Unmarshal(text, &head); err != nil {
		return fmt.Errorf("%s in the store is damaged: %w", key, err)
	}
	return cmp.Or(job.CheckVersion(key, head.Version), json.Unmarshal(text, value))
}
