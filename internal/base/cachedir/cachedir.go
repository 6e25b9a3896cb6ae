// Package cachedir locates fairprobe's own cache: the llama.cpp runtime,
// converted models and pulled benchmarks.
package cachedir

import (
	"fmt"
	"os"
	"path/filepath"
)

// Variable names the environment variable that moves the cache.
const Variable = "FAIRPROBE_CACHE"

// Path returns an absolute path inside the cache. It creates nothing.
func Path(elem ...string) (string, error) {
	root := os.Getenv(Variable)
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no cache folder: set %s: %w", Variable, err)
		}
		root = filepath.Join(user, "fairprobe")
	}
	return filepath.Abs(filepath.Join(append([]string{root}, elem...)...))
}
