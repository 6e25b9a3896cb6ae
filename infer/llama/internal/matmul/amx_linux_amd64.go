package matmul

import (
	"runtime"
	"syscall"
	"unsafe"

	"github.com/klauspost/cpuid/v2"
)

// amxTiles returns nil where the CPU or Linux does not allow them. AMX multiplies only bytes, so
// an int16 product is four of its products, whose sum is exact.
func amxTiles() *tiles {
	const requestPermission, tileData = 0x1023, 18 // ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA
	if !cpuid.CPU.Supports(cpuid.AMXTILE, cpuid.AMXINT8) {
		return nil
	}
	if _, _, err := syscall.RawSyscall(syscall.SYS_ARCH_PRCTL, requestPermission, tileData, 0); err != 0 {
		return nil
	}
	return &tiles{rows: 32, tokens: 16, multiply: []func(*tile){tileAMX}, rearrange: splitBytes, around: withTiles}
}

// A tileConfig gives the shapes of AMX's registers.
type tileConfig struct {
	palette uint8
	_       [15]uint8
	bytes   [16]uint16
	rows    [16]uint8
}

var fullTiles = tileConfig{
	palette: 1,
	bytes:   [16]uint16{64, 64, 64, 64, 64, 64, 64, 64},
	rows:    [16]uint8{16, 16, 16, 16, 16, 16, 16, 16},
}

// withTiles restores the thread's own configuration after f, since llama.cpp sets one only once.
func withTiles(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var theirs, ours tileConfig
	swapTileConfig(&theirs, &fullTiles)
	defer swapTileConfig(&ours, &theirs)
	f()
}

//go:noescape
func swapTileConfig(old, config *tileConfig)

// splitBytes turns each 64 numbers, in rows of 256 int16, into their low bytes and then their high bytes.
//
//go:noescape
func splitBytes(numbers unsafe.Pointer, rows, count int)

//go:noescape
func tileAMX(t *tile)
