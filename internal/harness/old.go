package harness

import "github.com/fairprobe/fairprobe/internal/task"

// The forms that callers are being moved away from.

var Registered = commonCatalog

func Parse(harness, dir string) (Recipe, error) { return Registered.Parse(harness, Files{Dir: dir}) }

func ParseWith(harness string, read func(string) (string, error)) (Recipe, error) {
	return Registered.Parse(harness, Files{reader: read})
}

func ArrayText(file []byte) string { return storedContent(".npy", file) }

func (r Recipe) OwnMethod() *task.Method { return r.Native() }
