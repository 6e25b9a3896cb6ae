package libffi

import (
	_ "unsafe" // for go:linkname

	"github.com/ebitengine/purego"
)

// bindingInit is the start of the runtime's record of the binding's init.
//
//go:linkname bindingInit github.com/jupiterrider/ffi..inittask
var bindingInit struct{ state uint32 }

const initDone = 2

func init() {
	_, Missing = purego.Dlopen("libffi.so.8", purego.RTLD_LAZY)
	if Missing != nil {
		bindingInit.state = initDone
	}
}
