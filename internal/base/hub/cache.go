package hub

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/safefile"
)

// A folder is one repository's part of the cache:
//
//	blobs/CHECKSUM          content
//	snapshots/COMMIT/NAME   a link to a blob
//	refs/BRANCH             a commit
//	.listings/COMMIT.json   ours alone: what a whole snapshot would hold
type folder string

func (c *Client) folder(repo Repo) folder {
	return folder(filepath.Join(c.Cache, repo.kind()+"--"+strings.ReplaceAll(repo.Name, "/", "--")))
}

func (d folder) path(elem ...string) string {
	return filepath.Join(string(d), filepath.Join(elem...))
}

func (d folder) snapshot(commit, name string) string { return d.path("snapshots", commit, name) }
func (d folder) blob(f File) string                  { return d.path("blobs", f.blob()) }

// lock is the file that huggingface_hub locks while it downloads f.
func (d folder) lock(f File) string {
	return d.path("..", ".locks", filepath.Base(string(d)), f.blob()+".lock")
}

// link puts a downloaded blob into a snapshot.
func (d folder) link(ctx context.Context, commit string, f File) error {
	unlock, err := safefile.Lock(ctx, d.lock(f), nil)
	if err != nil {
		return err
	}
	defer unlock()
	path := d.snapshot(commit, f.Name)
	if info, err := os.Stat(path); err == nil && info.Size() == f.Size {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	target, err := filepath.Rel(filepath.Dir(path), d.blob(f))
	if err != nil {
		return err
	}
	_ = os.Remove(path)
	if os.Symlink(target, path) == nil {
		return nil
	}
	return os.Rename(d.blob(f), path) // as huggingface_hub does where links are not allowed
}

// saveRef and saveListing ignore failure, so that a read-only cache serves.
func (d folder) saveRef(revision, commit string) {
	if revision != commit && d.commitOf(revision) != commit {
		// huggingface_hub takes a ref without a snapshot for damage.
		_ = os.MkdirAll(d.snapshot(commit, ""), 0o777)
		_ = safefile.Write(d.path("refs", revision), []byte(commit))
	}
}

func (d folder) saveListing(l Listing) {
	if data, err := json.Marshal(l); err == nil {
		_ = os.MkdirAll(d.snapshot(l.Commit, ""), 0o777)
		_ = safefile.Write(d.path(".listings", l.Commit+".json"), data)
	}
}

func (d folder) savedListing(commit string) (Listing, bool) {
	var l Listing
	data, err := os.ReadFile(d.path(".listings", commit+".json"))
	if err != nil || json.Unmarshal(data, &l) != nil || l.Commit != commit ||
		slices.ContainsFunc(l.Files, func(f File) bool { return f.check() != nil }) {
		return Listing{}, false
	}
	return l, true
}

// commitOf returns the commit that the cache knows for a revision, or "".
func (d folder) commitOf(revision string) string {
	if sha1Hex.MatchString(revision) {
		return revision
	}
	saved, _ := os.ReadFile(d.path("refs", revision))
	return sha1Hex.FindString(strings.TrimSpace(string(saved)))
}

// cachedListing lists a revision without the hub.
func (d folder) cachedListing(revision string) (Listing, bool) {
	commit := d.commitOf(revision)
	if commit == "" {
		return Listing{}, false
	}
	if l, ok := d.savedListing(commit); ok {
		l.Cached = true
		return l, true
	}
	l := Listing{Commit: commit, Cached: true, Partial: true}
	snapshot := os.DirFS(d.snapshot(commit, ""))
	err := fs.WalkDir(snapshot, ".", func(name string, _ fs.DirEntry, err error) error {
		if info, statErr := fs.Stat(snapshot, name); statErr == nil && !info.IsDir() {
			l.Files = append(l.Files, File{Name: name, Size: info.Size()})
		}
		return err
	})
	slices.SortFunc(l.Files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return l, err == nil && len(l.Files) > 0
}
