// Package release names the version of this program.
package release

import (
	"cmp"
	"runtime/debug"
)

// name is set by the linker in a release archive.
var name string

// Version falls back on what Go stamps into a build from a clone: its tag or commit.
func Version() string {
	stamped := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		stamped = build.Main.Version
	}
	return cmp.Or(name, stamped, "(devel)")
}
