// Package digest hashes large files once, and remembers each hash for as long
// as the file stays untouched.
package digest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
)

// Text returns the SHA-256 of the lines, each ended by a newline, in hex.
func Text(lines ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n") + "\n"))
	return hex.EncodeToString(sum[:])
}

// File returns the SHA-256 of a file, in hex. It reports progress only if it
// has to read a large file.
func File(ctx context.Context, path string, report progress.Reporter) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	before, err := stampOf(path)
	if err != nil {
		return "", err
	}
	memo, err := cachedir.Path("hashes", Text(path))
	if err != nil {
		return "", err
	}
	saved, _ := os.ReadFile(memo)
	if sum, ok := strings.CutPrefix(string(saved), before.String()); ok && len(sum) == 2*sha256.Size {
		return sum, nil
	}

	settled := before.settle()
	sum, err := read(ctx, path, before.size, report)
	if err != nil {
		return "", err
	}
	if after, err := stampOf(path); err != nil || after != before {
		return "", fmt.Errorf("%s changed while it was being read", path)
	}
	if settled {
		_ = safefile.Write(memo, []byte(before.String()+sum)) // failing only costs time
	}
	return sum, nil
}

// A stamp changes whenever its file does.
type stamp struct {
	size              int64
	inode             uint64
	modified, changed int64 // nanoseconds since 1970
}

func (s stamp) String() string {
	return fmt.Sprintf("%d %d %d %d\n", s.size, s.inode, s.modified, s.changed)
}

// settle waits out the tick of the file system's clock, within which a second
// write would leave the same stamp. It gives up on clocks that count seconds.
func (s stamp) settle() bool {
	age := time.Since(time.Unix(0, s.changed))
	if s.changed%int64(time.Second) == 0 {
		return age > 2*time.Second
	}
	const tick = 16 * time.Millisecond
	time.Sleep(min(tick, tick-age))
	return true
}

// largeFile is the size from which hashing takes long enough for a progress bar.
const largeFile = 1 << 30

func read(ctx context.Context, path string, size int64, report progress.Reporter) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	out := &progress.Writer{Ctx: ctx, To: h, Name: "hashing " + filepath.Base(path), Total: size}
	if size > largeFile {
		out.Report = report
	}
	_, err = io.CopyBuffer(out, struct{ io.Reader }{f}, make([]byte, 1<<20)) // File.WriteTo would ignore the buffer
	return hex.EncodeToString(h.Sum(nil)), err
}
