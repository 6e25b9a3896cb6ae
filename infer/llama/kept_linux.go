package llama

import "golang.org/x/sys/unix"

// allocate returns nil on failure. On Go's heap, gigabytes would let as much garbage pile up.
func allocate(size int) []byte {
	room, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil
	}
	_ = unix.Madvise(room, unix.MADV_HUGEPAGE) // It is only quicker.
	return room
}

func release(room []byte) { _ = unix.Munmap(room) }
