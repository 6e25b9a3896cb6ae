// Package download fetches files over HTTP: resumably, verified, locked
// against other processes, and with bounded retries.
package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"path"

	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/retry"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
)

// A Request describes one file. Only URL and Dest are required.
type Request struct {
	URL     string
	Dest    string
	SHA256  string // of the content, in hex
	GitSHA1 string // git's id of the content, in hex
	Size    int64  // 0 if unknown

	// Header goes to the URL's own host, and to no host that it redirects to.
	Header http.Header
	// Reporter is told the bytes so far, under the file's name, and of long waits.
	Reporter progress.Reporter
	// Lock is the lock file; Dest + ".lock" by default.
	Lock  string
	Retry Policy

	method string
}

// File makes Dest hold the whole, verified file, or leaves it as it was. It
// downloads nothing if Dest already passes the request's checks. A download
// that was cut short resumes if a checksum can vouch for the joined parts.
func File(ctx context.Context, r Request) error {
	unlock, err := safefile.Lock(ctx, cmp.Or(r.Lock, r.Dest+".lock"), nil)
	if err != nil {
		return err
	}
	defer unlock()
	if r.verify(r.Dest) == nil {
		return nil
	}
	partial := safefile.Partial(r.Dest)
	err = r.Retry.retries(r.Reporter).Do(ctx, func() (bool, error) { return r.attempt(ctx, partial) })
	if err != nil {
		if info, statErr := os.Stat(partial); statErr == nil && (info.Size() == 0 || !r.hasChecksum()) {
			_ = os.Remove(partial)
		}
		return fmt.Errorf("downloading %s: %w", redact(r.URL), err)
	}
	return safefile.Publish(partial, r.Dest)
}

// attempt completes and verifies the partial file. It reports whether it got
// further than any attempt before it.
func (r Request) attempt(ctx context.Context, partial string) (advanced bool, err error) {
	f, err := openPartial(partial)
	if err != nil {
		return false, err
	}
	var start int64
	if r.hasChecksum() {
		start, err = f.Seek(0, io.SeekEnd)
	}
	resumed := start > 0
	if err == nil && (r.Size == 0 || start < r.Size) {
		advanced, err = r.receive(ctx, f, start)
	}
	if closeErr := f.Close(); err != nil || closeErr != nil {
		return advanced, cmp.Or(err, closeErr)
	}
	if err := r.verify(partial); err != nil {
		if removeErr := os.Remove(partial); removeErr != nil {
			return false, errors.Join(err, removeErr)
		}
		if resumed { // the damage may lie in the older part
			return false, retry.Transient(err)
		}
		return false, err
	}
	return false, nil
}

// receive writes the file from byte start on, or from its beginning if the
// server ignores ranges.
func (r Request) receive(ctx context.Context, f *os.File, start int64) (advanced bool, err error) {
	header := http.Header{"Accept-Encoding": {"identity"}} // ranges and checksums count stored bytes
	if start > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", start))
	}
	err = r.get(ctx, header, func(resp *http.Response) (err error) {
		advanced, err = r.save(resp, f, start)
		return err
	})
	if start > 0 && Status(err) == http.StatusRequestedRangeNotSatisfiable {
		return false, nil // nothing is left to send: the checksum decides
	}
	return advanced, err
}

func (r Request) save(resp *http.Response, f *os.File, start int64) (advanced bool, err error) {
	ranged := resp.StatusCode == http.StatusPartialContent
	if got := resp.Header.Get("Content-Range"); ranged && !strings.HasPrefix(got, fmt.Sprintf("bytes %d-", start)) {
		wrong := fmt.Errorf("asked for bytes from %d, got %q", start, got)
		return false, errors.Join(retry.Transient(wrong), f.Truncate(0))
	}
	if !ranged {
		start = 0
	}
	if err := f.Truncate(start); err != nil {
		return false, err
	}
	total, body := r.Size, io.Reader(resp.Body)
	if total > 0 {
		body = io.LimitReader(body, total-start+1) // one byte too many is proof enough
	} else if resp.ContentLength > 0 {
		total = start + resp.ContentLength
	}
	out := &progress.Writer{
		Ctx: resp.Request.Context(), To: io.NewOffsetWriter(f, start),
		Report: r.Reporter, Name: path.Base(r.URL), Done: start, Total: total,
	}
	n, err := io.CopyBuffer(out, body, make([]byte, 1<<20))
	if err == nil && start+n < total && resp.ContentLength < 0 {
		err = retry.Transient(io.ErrUnexpectedEOF)
	}
	return ranged && n >= worthAnotherTry, err
}

// worthAnotherTry is the gain, in bytes, for which a broken attempt is not
// counted, so that a large file gets through a line that often drops.
const worthAnotherTry = 1 << 20

func openPartial(partial string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(partial), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(partial, os.O_WRONLY|os.O_CREATE, 0o666)
}

func (r Request) hasChecksum() bool { return r.SHA256 != "" || r.GitSHA1 != "" }

// verify checks the file at path against all that the request knows of it.
func (r Request) verify(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if r.Size > 0 && info.Size() != r.Size {
		return fmt.Errorf("got %d bytes, want %d", info.Size(), r.Size)
	}
	if !r.hasChecksum() {
		return nil
	}
	h, want := sha256.New(), r.SHA256
	if want == "" {
		h, want = sha1.New(), r.GitSHA1
		fmt.Fprintf(h, "blob %d\x00", info.Size())
	}
	if _, err := io.Copy(h, f); err != nil {
		return err
	}
	if got := hex.EncodeToString(h.Sum(nil)); !strings.EqualFold(got, want) {
		return fmt.Errorf("the checksum is %s, want %s", got, want)
	}
	return nil
}
