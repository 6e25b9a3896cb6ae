package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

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
