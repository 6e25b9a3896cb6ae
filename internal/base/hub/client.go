// Package hub reads models and data sets from the Hugging Face hub. It keeps
// them in the standard cache, in the layout that huggingface_hub uses.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/download"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/retry"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A Client is one hub and one cache. It is safe for concurrent use.
type Client struct {
	Endpoint    string    // such as https://huggingface.co
	Cache       string    // the folder that holds models--owner--name
	Token       string    // sent to Endpoint's host alone
	TokenExpiry time.Time // zero if unknown
	Offline     bool      // use only the cache
	Retry       download.Policy
	Progress    progress.Reporter
}

// FromEnvironment reads the variables that huggingface_hub reads, and the
// token that "hf auth login" saved.
func FromEnvironment() *Client {
	user, _ := os.UserHomeDir()
	// firstPath returns the first of the variables that is set, as a path.
	firstPath := func(fallback string, variables ...string) string {
		for _, variable := range variables {
			path := os.Getenv(variable)
			if path == "~" || strings.HasPrefix(path, "~/") {
				return filepath.Join(user, path[1:])
			}
			if path != "" {
				return path
			}
		}
		return fallback
	}
	caches := firstPath(filepath.Join(user, ".cache"), "XDG_CACHE_HOME")
	home := firstPath(filepath.Join(caches, "huggingface"), "HF_HOME")

	token := cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))
	tokenFile := firstPath(filepath.Join(home, "token"), "HF_TOKEN_PATH")
	if token == "" {
		saved, _ := os.ReadFile(tokenFile)
		token = string(saved)
	}
	token = strings.TrimSpace(token)
	offline := cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))
	return &Client{
		Endpoint:    strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		Cache:       firstPath(filepath.Join(home, "hub"), "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"),
		Token:       token,
		TokenExpiry: expiryOf(token, filepath.Join(filepath.Dir(tokenFile), "stored_tokens")),
		Offline:     slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(offline)),
	}
}

func (c *Client) header() http.Header {
	if c.Token == "" || c.tokenHasExpired() { // the hub would refuse it even for a public repository
		return nil
	}
	return http.Header{"Authorization": {"Bearer " + c.Token}}
}

// errGated stands for the hub's refusal where a listing shows that it will come.
var errGated = &download.StatusError{Code: http.StatusForbidden, Header: http.Header{"X-Error-Code": {"GatedRepo"}}}

var badToken = regexp.MustCompile(`(?i)invalid credentials|expired`)

// explain turns the hub's refusals into advice.
func (c *Client) explain(repo Repo, err error) error {
	var status *download.StatusError
	if !errors.As(err, &status) || retry.IsTransient(err) {
		return err
	}
	page := c.Endpoint + "/" + repo.page()
	logIn := `run "hf auth login" or set HF_TOKEN`
	if c.tokenHasExpired() {
		logIn = `run "hf auth login" again, since your token expired on ` + c.TokenExpiry.Format(time.DateOnly)
	} else if c.Token != "" {
		logIn = "check that your token is valid and belongs to that account"
	}
	switch reason := status.Header.Get("X-Error-Code"); {
	case status.Code == http.StatusUnauthorized && c.header() != nil &&
		badToken.MatchString(status.Header.Get("X-Error-Message")):
		return usererr.Errorf(`%s refused your token, which has expired or been revoked: run "hf auth login" again, or renew HF_TOKEN`,
			c.Endpoint)
	case reason == "GatedRepo":
		return usererr.Errorf("%s is gated: accept its licence at %s, and %s", repo.Name, page, logIn)
	case reason == "RevisionNotFound":
		return usererr.Errorf("%s has no revision %q", repo.Name, repo.revision())
	case reason == "EntryNotFound":
		return usererr.Errorf("%w", err)
	case reason == "RepoNotFound", status.Code == http.StatusNotFound:
		return usererr.Errorf("%s was not found at %s: check the name; if it is private to an account, %s",
			repo.Name, c.Endpoint, logIn)
	case status.Code == http.StatusUnauthorized, status.Code == http.StatusForbidden:
		return usererr.Errorf("%s was refused (%w): check the name; if it is gated, accept its licence at %s, and %s",
			repo.Name, status, page, logIn)
	}
	return fmt.Errorf("%s: %w", repo.Name, err)
}

// expiryOf finds a token in the INI file in which "hf auth login" lists those
// that it has saved. It returns the zero time unless the token has an expiry there.
func expiryOf(token, storedTokens string) time.Time {
	text, _ := os.ReadFile(storedTokens)
	for section := range strings.SplitSeq(string(text), "\n[") {
		fields := map[string]string{}
		for line := range strings.Lines(section) {
			key, value, _ := strings.Cut(line, "=")
			fields[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
		if seconds, err := strconv.ParseInt(fields["expires_at"], 10, 64); err == nil && fields["hf_token"] == token {
			return time.Unix(seconds, 0)
		}
	}
	return time.Time{}
}

func (c *Client) tokenHasExpired() bool {
	return !c.TokenExpiry.IsZero() && c.TokenExpiry.Before(time.Now())
}

// Fetch returns the local path of a file of a commit that List gave,
// downloading it unless the cache has it. The files of one commit lie in one
// folder, under their own names.
func (c *Client) Fetch(ctx context.Context, repo Repo, commit, name string) (string, error) {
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
		URL:      c.fileURL(repo, commit, name),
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
