package hub

import (
	"context"
	"net/url"
	"os"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/download"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Fetch returns the local path of a file of a commit that List gave,
// downloading it unless the cache has it. The files of one commit lie in one
// folder, under their own names.
func (c *Client) Fetch(
	ctx context.Context, repo Repo, commit, name string, _ ...func(done, total int64),
) (string, error) {
	if err := repo.check(); err != nil {
		return "", err
	}
	if !sha1Hex.MatchString(commit) || !staysInside(name) {
		return "", usererr.Errorf("%s has no file %q at commit %q", repo.Name, name, commit)
	}
	dir := c.folder(repo)
	path := dir.snapshot(commit, name)
	listing, _ := dir.savedListing(commit)
	file, listed := listing.find(name)
	if info, err := os.Stat(path); err == nil && (!listed || info.Size() == file.Size) {
		return path, nil
	}
	if c.Offline {
		return "", usererr.Errorf("%s of %s is not whole in the cache %s, and HF_HUB_OFFLINE forbids downloading it",
			name, repo.Name, c.Cache)
	}
	if !listed {
		listing, err := c.listingAt(ctx, repo, commit, c.Retry)
		if err != nil {
			return "", c.explain(repo, err)
		}
		file, listed = listing.find(name)
		if !listed {
			return "", usererr.Errorf("%s has no file %q", repo.Name, name)
		}
	}
	err := download.File(ctx, download.Request{
		URL:      c.Endpoint + "/" + repo.page() + "/resolve/" + commit + "/" + (&url.URL{Path: name}).EscapedPath(),
		Dest:     dir.blob(file),
		Lock:     dir.lock(file),
		SHA256:   file.SHA256,
		GitSHA1:  file.GitSHA1,
		Size:     file.Size,
		Header:   c.header(),
		Reporter: c.Progress,
		Retry:    c.Retry,
	})
	if err != nil {
		return "", c.explain(repo, err)
	}
	return path, dir.link(ctx, commit, file)
}

func (l Listing) find(name string) (File, bool) {
	i := slices.IndexFunc(l.Files, func(f File) bool { return f.Name == name })
	if i < 0 {
		return File{}, false
	}
	return l.Files[i], true
}
