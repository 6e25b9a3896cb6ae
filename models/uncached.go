package models

import (
	"os"
	"path/filepath"
)

// scratchName is the subfolder whose presence keeps an adapter out of the cache.
const scratchName = ".converted"

// KeepOutOfCache makes [ResolveAdapter] convert the PEFT adapter in dir inside that
// folder, until release deletes the conversion. It is for adapters that are loaded
// only for a while, such as a training's checkpoints. Call release after closing the model.
//
// Deleting them from the cache afterwards would not do: equal adapters share a
// file there, which another process may be about to load.
func KeepOutOfCache(dir string) (release func(), err error) {
	scratch := filepath.Join(dir, scratchName)
	if err := os.MkdirAll(scratch, 0o777); err != nil {
		return nil, err
	}
	return func() { _ = os.RemoveAll(scratch) }, nil // failing only costs space
}

// scratchOf returns the folder that KeepOutOfCache made in dir, or "".
func scratchOf(dir string) string {
	scratch := filepath.Join(dir, scratchName)
	if info, err := os.Stat(scratch); err != nil || !info.IsDir() {
		return ""
	}
	return scratch
}
