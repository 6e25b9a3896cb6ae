package download

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
)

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
