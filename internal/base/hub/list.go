package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/download"
	"github.com/fairprobe/fairprobe/internal/base/retry"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// impatient asks the hub when the cache could answer instead.
var impatient = download.Policy{Attempts: 1, Stall: 3 * time.Second}

// List returns the files at the repository's revision. It answers from the
// cache when the client is offline or the hub can't be reached.
func (c *Client) List(ctx context.Context, repo Repo) (Listing, error) {
	if err := repo.check(); err != nil {
		return Listing{}, err
	}
	cached, inCache := c.folder(repo).cachedListing(repo.revision())
	if c.Offline {
		if !inCache {
			return Listing{}, usererr.Errorf("%s is not in the cache %s, and HF_HUB_OFFLINE forbids downloading it",
				repo.Name, c.Cache)
		}
		return cached, nil
	}
	policy := c.Retry
	if inCache {
		policy = impatient
	}
	listing, err := c.currentListing(ctx, repo, policy)
	if inCache && retry.IsTransient(err) {
		return cached, nil
	}
	return listing, c.explain(repo, err)
}

func (c *Client) currentListing(ctx context.Context, repo Repo, policy download.Policy) (Listing, error) {
	commit := repo.revision()
	if !sha1Hex.MatchString(commit) {
		address := c.api(repo) + "/revision/" + url.PathEscape(repo.revision())
		body, _, err := c.page(ctx, address, policy)
		if err != nil {
			return Listing{}, err
		}
		var info struct {
			SHA string `json:"sha"`
		}
		if json.Unmarshal(body, &info) != nil || !sha1Hex.MatchString(info.SHA) {
			return Listing{}, fmt.Errorf("%s did not answer with a commit of %s: is it a hub?", c.Endpoint, repo.Name)
		}
		commit = info.SHA
	}
	listing, err := c.listingAt(ctx, repo, commit, policy)
	if commit != repo.revision() && download.Status(err) == http.StatusNotFound {
		// A mirror may give a branch a commit of its own making, which it cannot list.
		if commit, err = c.commitOfFiles(ctx, repo, policy); err == nil {
			listing, err = c.listingAt(ctx, repo, commit, policy)
		}
	}
	if err == nil {
		c.folder(repo).saveRef(repo.revision(), commit)
	}
	return listing, err
}

// commitOfFiles returns the commit that a branch's files are served from, which is the one that
// transformers records.
func (c *Client) commitOfFiles(ctx context.Context, repo Repo, policy download.Policy) (string, error) {
	branch := url.PathEscape(repo.revision())
	body, _, err := c.page(ctx, c.api(repo)+"/tree/"+branch+"?recursive=true", policy)
	if err != nil {
		return "", err
	}
	files, err := parseTree(body)
	if err != nil {
		return "", fmt.Errorf("listing %s: %w", repo.Name, err)
	}
	var header http.Header
	if len(files) > 0 {
		// A large file would redirect to a host that does not name the commit.
		smallest := slices.MinFunc(files, func(a, b File) int { return cmp.Compare(a.Size, b.Size) })
		if header, err = download.Head(ctx, c.request(c.fileURL(repo, branch, smallest.Name), policy)); err != nil {
			return "", err
		}
	}
	if commit := header.Get("X-Repo-Commit"); sha1Hex.MatchString(commit) {
		return commit, nil
	}
	return "", fmt.Errorf("%s names no commit of %s that it can list", c.Endpoint, repo.Name)
}

func (c *Client) fileURL(repo Repo, revision, name string) string {
	return c.Endpoint + "/" + repo.page() + "/resolve/" + revision + "/" + (&url.URL{Path: name}).EscapedPath()
}

func (c *Client) page(ctx context.Context, address string, policy download.Policy) ([]byte, http.Header, error) {
	return download.Page(ctx, c.request(address, policy))
}

func (c *Client) request(address string, policy download.Policy) download.Request {
	return download.Request{URL: address, Header: c.header(), Retry: policy, Reporter: c.Progress}
}

func (c *Client) api(repo Repo) string { return c.Endpoint + "/api/" + repo.kind() + "/" + repo.Name }

// listingAt asks the hub once for each commit, since a commit never changes.
func (c *Client) listingAt(ctx context.Context, repo Repo, commit string, policy download.Policy) (Listing, error) {
	if listing, ok := c.folder(repo).savedListing(commit); ok {
		return listing, nil
	}
	listing := Listing{Commit: commit}
	seen := map[string]bool{}
	for address := c.api(repo) + "/tree/" + commit + "?recursive=true"; address != ""; {
		if seen[address] {
			return Listing{}, fmt.Errorf("listing %s: the hub's pages form a loop", repo.Name)
		}
		seen[address] = true
		body, header, err := c.page(ctx, address, policy)
		if err != nil {
			return Listing{}, err
		}
		files, err := parseTree(body)
		if err == nil {
			address, err = nextPage(address, header.Get("Link"))
		}
		if err != nil {
			return Listing{}, fmt.Errorf("listing %s: %w", repo.Name, err)
		}
		listing.Files = append(listing.Files, files...)
	}
	slices.SortFunc(listing.Files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	c.folder(repo).saveListing(listing)
	return listing, nil
}

func parseTree(body []byte) ([]File, error) {
	var entries []struct {
		Type, Path, OID string
		Size            int64
		LFS             *struct{ OID string }
	}
	if err := json.Unmarshal(body, &entries); err != nil {
		return nil, err
	}
	var files []File
	for _, entry := range entries {
		if entry.Type != "file" {
			continue
		}
		file := File{Name: entry.Path, Size: entry.Size, GitSHA1: entry.OID}
		if entry.LFS != nil {
			// The hub hides a gated repository's checksums behind asterisks.
			if strings.HasPrefix(entry.LFS.OID, "*") {
				return nil, errGated
			}
			file.SHA256, file.GitSHA1 = entry.LFS.OID, ""
		}
		if err := file.check(); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

var nextLink = regexp.MustCompile(`<([^>]+)>;\s*rel="?next"?`)

// nextPage follows a Link header, but never off the hub, since the token
// would go along. A mirror may pass on links to the hub that it copies.
func nextPage(address, link string) (string, error) {
	match := nextLink.FindStringSubmatch(link)
	if match == nil {
		return "", nil
	}
	current, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	next, err := current.Parse(match[1])
	if err != nil {
		return "", err
	}
	if !download.SameOrigin(current, next) {
		current.RawQuery = next.RawQuery
		next = current
	}
	return next.String(), nil
}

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
