package hub

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A Repo names a repository on the hub.
type Repo struct {
	Name     string // owner/name
	Dataset  bool
	Revision string // a branch, tag or commit; "main" by default
}

var (
	repoName  = regexp.MustCompile(`^(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}$`)
	sha1Hex   = regexp.MustCompile(`^[0-9a-f]{40}$`)
	sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// ValidName reports whether a repository could have this name.
func ValidName(name string) bool {
	return repoName.MatchString(name) && !strings.Contains(name, "..") && !strings.Contains(name, "--")
}

func (r Repo) check() error {
	if !ValidName(r.Name) {
		return usererr.Errorf("%q is not a hub name: want owner/name", r.Name)
	}
	if !staysInside(r.revision()) {
		return usererr.Errorf("%q is not a revision of %s", r.Revision, r.Name)
	}
	return nil
}

// staysInside reports whether name, joined to a folder, is inside that folder.
func staysInside(name string) bool {
	return name != "." && fs.ValidPath(name) && !strings.ContainsAny(name, "\\\x00") && filepath.IsLocal(name)
}

func (r Repo) revision() string { return cmp.Or(r.Revision, "main") }

func (r Repo) kind() string {
	if r.Dataset {
		return "datasets"
	}
	return "models"
}

// page is the repository's path on the hub's site.
func (r Repo) page() string {
	if r.Dataset {
		return "datasets/" + r.Name
	}
	return r.Name
}

// A Listing is the files of one commit, sorted by name.
type Listing struct {
	Commit string `json:"commit"`
	Files  []File `json:"files"`

	// Cached says that the hub was not asked, or could not be reached.
	Cached bool `json:"-"`
	// Partial says that Files has only what another program left in the
	// cache, which may not be all of the commit.
	Partial bool `json:"-"`
}

// A File is one file of a repository.
type File struct {
	Name    string `json:"name"` // with forward slashes
	Size    int64  `json:"size"`
	SHA256  string `json:"sha256,omitempty"`   // of a large file
	GitSHA1 string `json:"git_sha1,omitempty"` // of any other
}

// blob is the name under which the cache holds the file's content.
func (f File) blob() string { return cmp.Or(f.SHA256, f.GitSHA1) }

// check refuses what would not be safe as a path in the cache.
func (f File) check() error {
	if !staysInside(f.Name) {
		return fmt.Errorf("the file name %q leads outside its folder", f.Name)
	}
	if !sha256Hex.MatchString(f.blob()) && !sha1Hex.MatchString(f.blob()) {
		return fmt.Errorf("%s has the malformed checksum %q", f.Name, f.blob())
	}
	return nil
}
