package store

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/safefile"
)

// Drafts are the starts of replies that have no result yet, by their request's key. They only
// save time, so nothing here fails. They have a file of their own, which outlasts a run that
// was stopped before its first result, and is therefore removed as empty.

// Draft returns the saved start of the reply to the request with that key, or nil.
func (r *Writer) Draft(key string) []int32 { return r.drafts[key] }

// SaveDrafts adds to the drafts. Each stays until its request's result is saved.
func (r *Writer) SaveDrafts(drafts map[string][]int32) {
	changed := false
	for key, tokens := range drafts {
		// A resumed reply is shorter than its draft until it has caught up.
		if old := r.drafts[key]; len(tokens) > len(old) || !slices.Equal(tokens, old[:len(tokens)]) {
			r.drafts[key], changed = tokens, true
		}
	}
	if changed {
		r.writeDrafts()
	}
}

// RemoveDrafts removes all of them.
func (r *Writer) RemoveDrafts() {
	clear(r.drafts)
	r.writeDrafts()
}

func (r *Writer) readDrafts() {
	data, err := os.ReadFile(filepath.Join(r.Dir, draftsFile))
	if err != nil || json.Unmarshal(data, &r.drafts) != nil || r.drafts == nil {
		r.drafts = map[string][]int32{}
		return
	}
	// A kill may have come between saving a result and removing its draft.
	stored, _ := r.Exchanges(slices.Collect(maps.Keys(r.drafts)))
	before := len(r.drafts)
	for key, e := range stored {
		if e.Result.Error == nil {
			delete(r.drafts, key)
		}
	}
	if len(r.drafts) < before {
		r.writeDrafts()
	}
}

func (r *Writer) removeDraftsOf(saved []Exchange) {
	before := len(r.drafts)
	for _, e := range saved {
		if len(r.drafts) > 0 && e.Request.Generate != nil {
			delete(r.drafts, r.Keys.Result(e.Request))
		}
	}
	if len(r.drafts) < before {
		r.writeDrafts()
	}
}

// writeDrafts does not wait for the disk, since a damaged file costs only time.
func (r *Writer) writeDrafts() {
	path := filepath.Join(r.Dir, draftsFile)
	partial := safefile.Partial(path)
	defer os.Remove(partial)
	if len(r.drafts) == 0 {
		_ = os.Remove(path)
		return
	}
	data, _ := json.Marshal(r.drafts) // numbers always encode
	if os.WriteFile(partial, data, 0o644) == nil {
		_ = os.Rename(partial, path)
	}
}
