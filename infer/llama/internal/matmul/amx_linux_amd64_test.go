package matmul

import (
	"runtime"
	"testing"
)

func TestAThreadKeepsItsOwnTileConfiguration(t *testing.T) {
	if amxTiles() == nil {
		t.Skip("this CPU has no AMX")
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	theirs := tileConfig{palette: 1, bytes: [16]uint16{32, 64}, rows: [16]uint8{8, 4}}
	var before, during, after tileConfig
	swapTileConfig(&before, &theirs)
	withTiles(func() { swapTileConfig(&during, &fullTiles) })
	swapTileConfig(&after, &before)
	if during != fullTiles || after != theirs {
		t.Errorf("the configuration is %v during a product, and %v after it", during, after)
	}
}
