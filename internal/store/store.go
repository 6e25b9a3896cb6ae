// Package store keeps a run folder: its items, the model's results, each
// harness's answers and the hidden states. docs/runs.md describes the format.
package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// The files of a run folder.
const (
	databaseFile = "run.db"
	lockFile     = "run.lock"
	statesFolder = "states"
	// StudyFile repeats the run.
	StudyFile = "study.yaml"
)

// A Run is an open run folder. It is not safe for concurrent use.
type Run struct {
	Dir  string
	Keys Keys

	db       *sql.DB
	manifest Manifest
	groups   []group      // from 1
	lock     *flock.Flock // nil for a reader
	madeDir  bool
}

// Open opens a run for reading, which is safe while another process writes it.
func Open(dir string) (*Run, error) {
	if _, err := os.Stat(filepath.Join(dir, databaseFile)); err != nil {
		return nil, usererr.Errorf("%s is not a run folder: it has no %s", dir, databaseFile)
	}
	r := &Run{Dir: dir}
	err := r.connect()
	if err == nil && r.manifest.Data.Hash == "" {
		err = usererr.Errorf("%s holds no items yet", dir)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// OpenForWriting opens a run, or starts an empty one, and keeps other writers out.
func OpenForWriting(dir string) (*Run, error) {
	r := &Run{Dir: dir}
	if err := r.lockFolder(); err != nil {
		return nil, err
	}
	if err := r.connect(); err != nil {
		return nil, errors.Join(err, r.release())
	}
	return r, nil
}

func (r *Run) makeDir() error {
	info, err := os.Stat(r.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		r.madeDir = true
		if err := os.MkdirAll(r.Dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil // a rival made and removed it meanwhile
	case err != nil:
		return usererr.Errorf("--out %s: %v", r.Dir, err)
	case !info.IsDir():
		return usererr.Errorf("--out %s is a file; a run needs a folder", r.Dir)
	case r.has(databaseFile):
		return nil
	}
	for _, name := range []string{statesFolder, StudyFile} {
		if r.has(name) {
			return usererr.Errorf("--out %s is not a run, and its %s would be overwritten; choose another folder", r.Dir, name)
		}
	}
	return nil
}

func (r *Run) has(name string) bool {
	_, err := os.Lstat(filepath.Join(r.Dir, name))
	return err == nil
}

func (r *Run) connect() error {
	path, err := filepath.Abs(filepath.Join(r.Dir, databaseFile))
	if err != nil {
		return err
	}
	// The rollback journal stays, since the write-ahead log is unsafe on NFS.
	// Readers connect as writers too, so that they can undo a crashed write.
	address := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_pragma=busy_timeout(120000)&_pragma=cache_size(-131072)&_txlock=immediate",
	}
	if r.db, err = sql.Open("sqlite", address.String()); err != nil {
		return err
	}
	r.db.SetMaxOpenConns(1)
	if err := r.checkFormat(); err != nil {
		return err
	}
	if err := r.readManifest(); err != nil {
		return err
	}
	return r.readStateGroups()
}

// IsEmpty reports whether the run holds no work: no results and no answers.
func (r *Run) IsEmpty() (bool, error) {
	var empty bool
	err := r.db.QueryRow(`SELECT NOT EXISTS (SELECT 1 FROM answers) AND NOT EXISTS (SELECT 1 FROM prompts)`).Scan(&empty)
	return empty && len(r.groups) == 0, err
}

// Close closes the run. A writer that leaves it empty removes it, so that a
// mistyped command leaves nothing behind.
func (r *Run) Close() error {
	isEmptyShard := r.manifest.Data.Shard != nil && r.manifest.Data.Items == 0 && r.manifest.Model != nil
	if r.lock == nil || isEmptyShard { // a merge needs every shard
		return r.release()
	}
	if empty, err := r.IsEmpty(); err != nil || !empty {
		return errors.Join(err, r.release())
	}
	err := r.db.Close()
	// The database goes last: after a kill, the others alone would be nobody's.
	for _, name := range []string{StudyFile, statesFolder, databaseFile} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(r.Dir, name)))
	}
	err = errors.Join(err, r.removeLock())
	if r.madeDir {
		_ = os.Remove(r.Dir) // fails only if someone else has put files there
	}
	return err
}

func (r *Run) release() (err error) {
	if r.db != nil {
		err = r.db.Close()
	}
	if r.lock != nil {
		err = errors.Join(err, r.lock.Unlock())
	}
	return err
}
