//go:build linux || darwin

package runner

import "golang.org/x/sys/unix"

func freeDiskSpace(dir string) (bytes uint64, known bool) {
	var disk unix.Statfs_t
	// Some network file systems report no size at all.
	if err := unix.Statfs(dir, &disk); err != nil || disk.Blocks == 0 {
		return 0, false
	}
	return disk.Bavail * uint64(disk.Bsize), true
}
