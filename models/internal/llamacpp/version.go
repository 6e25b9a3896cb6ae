// Package llamacpp finds or installs unmodified llama.cpp libraries and
// programs, of a build that our bindings fit.
package llamacpp

// These change together, since llama.cpp's struct layouts change between
// builds. docs/models.md says how to raise them.
const (
	Yzma        = "v1.14.1" // the bindings, as in go.mod
	Build       = 9222      // the build that is installed
	OldestBuild = 9180      // the builds that Yzma fits
	NewestBuild = 9459
)
