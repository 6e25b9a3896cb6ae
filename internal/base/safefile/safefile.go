// Package safefile changes files that several processes share, so that nobody
// takes part of one for the whole.
package safefile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"crypto/rand"

	"github.com/gofrs/flock"
)

// Lock takes the lock file at path, which the system frees if the process
// dies. If it has to wait, it first calls waiting, which may be nil.
func Lock(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetPermissions(0o666))
	held, err := lock.TryLock()
	if err == nil && !held {
		if waiting != nil {
			waiting()
		}
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Unfinished ends the name of everything that is still being written. It is the
// ending that huggingface_hub uses in the cache that we share with it.
const Unfinished = ".incomplete"

// Partial names path while the holder of its lock writes it. The name is fixed,
// so that the next holder can resume the work or remove it.
func Partial(path string) string { return path + Unfinished }

// Temp is Partial for a writer without a lock: a new hidden name beside path.
func Temp(path string) string {
	dir, name := filepath.Split(path)
	return fmt.Sprintf("%s.%.32s.%.12s%s", dir, name, rand.Text(), Unfinished)
}

// Write replaces a small file, so that a reader sees the old or the new.
func Write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temp := Temp(path)
	defer os.Remove(temp)
	if err := os.WriteFile(temp, data, 0o644); err != nil {
		return err
	}
	return Publish(temp, path)
}

// Publish renames a finished file once its bytes are on the disk, so that
// not even a power cut leaves part of a file under the final name.
func Publish(finished, path string) error {
	f, err := os.OpenFile(finished, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(finished, path)
}
