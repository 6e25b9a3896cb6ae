// Package store keeps a run folder: its items, the model's results, each
// harness's answers and the activations. docs/architecture.md describes the format.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// The files of a run folder.
const (
	databaseFile = "run.db"
	lockFile     = "run.lock"
	draftsFile   = "run.drafts"
	statesFolder = "states"
	// StudyFile repeats the run.
	StudyFile = "study.yaml"
)

// A Reader is a run folder that is open for reading, which is safe while another
// process writes it. A Reader is not safe for concurrent use.
type Reader struct {
	Dir  string
	Keys Keys

	db          *sql.DB
	manifest    Manifest
	stateGroups []stateGroup // in the order of their ids
	part        infer.Part   // see OfPart
}

// Open opens a run for reading.
func Open(dir string) (*Reader, error) {
	if !IsRun(dir) {
		return nil, notARun(dir)
	}
	r := &Reader{Dir: dir}
	err := r.connect(r.adaptFormat)
	if err == nil && r.manifest.Data.Hash == "" {
		err = usererr.Errorf("%s holds no items yet", dir)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// IsRun reports whether dir is a run folder.
func IsRun(dir string) bool { return exists(dir, databaseFile) }

// Close closes the run.
func (r *Reader) Close() error {
	if r.db == nil {
		return nil
	}
	return r.db.Close()
}

// A Writer is a run folder that is open for writing, and locked against other writers.
type Writer struct {
	*Reader
	lock    *flock.Flock
	madeDir bool
	format  int // on disk
	drafts  map[string][]int32
}

// OpenForWriting opens a run, or starts an empty one.
func OpenForWriting(dir string) (*Writer, error) {
	r := &Writer{Reader: &Reader{Dir: dir}}
	if err := r.lockFolder(); err != nil {
		return nil, err
	}
	if err := r.connect(r.prepareFormat); err != nil {
		return nil, errors.Join(err, r.release())
	}
	r.readDrafts()
	return r, nil
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// connect has prepare deal with the format that it finds, which is 0 for an empty database.
func (r *Reader) connect(prepare func(format int) error) error {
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
	format, err := r.readFormat()
	if err != nil {
		return err
	}
	if err := prepare(format); err != nil {
		return err
	}
	if err := r.readManifest(); err != nil {
		return err
	}
	return r.readStateGroups()
}

// IsEmpty reports whether the run holds no work: no results and no answers.
func (r *Writer) IsEmpty() (bool, error) {
	var empty bool
	err := r.db.QueryRow(`SELECT NOT EXISTS (SELECT 1 FROM answers) AND NOT EXISTS (SELECT 1 FROM prompts)`).Scan(&empty)
	return empty && len(r.stateGroups) == 0, err
}

// Close closes the run. A writer that leaves it empty removes it, so that a
// mistyped command leaves nothing behind. Only its drafts stay.
func (r *Writer) Close() error {
	isEmptyShard := r.manifest.Data.Shard != nil && r.manifest.Data.Items == 0 && r.manifest.Model != nil
	if isEmptyShard { // a merge needs every shard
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
		_ = os.Remove(r.Dir) // fails only if it holds drafts, or someone else's files
	}
	return err
}

func (r *Writer) release() error { return errors.Join(r.Reader.Close(), r.lock.Unlock()) }

// Discard closes a run that was empty when it was opened, and removes it.
func (r *Writer) Discard() error {
	r.stateGroups = nil
	_, err := r.db.Exec(`DELETE FROM answers; DELETE FROM prompts`)
	return errors.Join(err, r.Close())
}

// lockFolder makes the folder if need be, and keeps other writers out of it.
// A writer that leaves an empty run removes the lock file and the folder, so a
// lock counts only if its file is still the one at the path.
func (r *Writer) lockFolder() error {
	const attempts = 5
	for range attempts {
		if err := r.makeDir(); err != nil {
			return err
		}
		lock := flock.New(filepath.Join(r.Dir, lockFile))
		switch locked, err := lock.TryLock(); {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return fmt.Errorf("locking %s: %w", r.Dir, err)
		case !locked:
			return r.taken()
		case isAtItsPath(lock):
			r.lock = lock
			return nil
		}
		if err := lock.Unlock(); err != nil {
			return err
		}
	}
	return r.taken()
}

func (r *Writer) makeDir() error {
	info, err := os.Stat(r.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		r.madeDir = true
		if err := os.MkdirAll(r.Dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil // another process made and removed it meanwhile
	case err != nil:
		return usererr.Errorf("the run folder %s: %v", r.Dir, err)
	case !info.IsDir():
		return usererr.Errorf("%s is a file; a run needs a folder", r.Dir)
	case exists(r.Dir, databaseFile):
		return nil
	}
	for _, name := range []string{statesFolder, StudyFile} {
		if exists(r.Dir, name) {
			return usererr.Errorf("%s is not a run, and its %s would be overwritten; choose another folder", r.Dir, name)
		}
	}
	return nil
}

func (r *Writer) taken() error {
	return usererr.Errorf("another fairprobe is writing %s; wait for it, or choose another folder", r.Dir)
}

func isAtItsPath(lock *flock.Flock) bool {
	held, err := lock.Stat()
	if err != nil {
		return false
	}
	there, err := os.Stat(lock.Path())
	return err == nil && os.SameFile(held, there)
}

// removeLock removes the file while it is held, so that it is nobody else's.
func (r *Writer) removeLock() error {
	stays := os.Remove(r.lock.Path()) != nil
	err := r.lock.Unlock()
	if stays {
		_ = os.Remove(r.lock.Path()) // Windows removes only a file that nobody has open
	}
	return err
}
