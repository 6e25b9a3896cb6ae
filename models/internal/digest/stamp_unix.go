//go:build unix

package digest

import (
	"os"

	"golang.org/x/sys/unix"
)

// stampOf includes the time of the last change, which "cp -p" can't forge:
// fine-tunes of one model all have the same size.
func stampOf(path string) (stamp, error) {
	var s unix.Stat_t
	if err := unix.Stat(path, &s); err != nil {
		return stamp{}, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	return stamp{size: s.Size, inode: s.Ino, modified: s.Mtim.Nano(), changed: s.Ctim.Nano()}, nil
}
