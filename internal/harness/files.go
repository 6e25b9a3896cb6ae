package harness

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/npy"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
)

// Files says where to find the files that a harness names. The zero value reads the working directory.
type Files struct {
	// Dir is the folder at which relative paths start.
	Dir string
	// Inline holds contents that stand in for files, by path, as NamedFiles gives them.
	Inline map[string]string
	// Judge, if not nil, resolves the value of the factor judge, which may be a path.
	Judge func(name string) string

	reader func(string) (string, error)
}

// read returns a file as recipes hold it. It drops the white space that editors
// add at the end, which would otherwise stand between the prompt and its answer.
func (f Files) read(path string) (string, error) {
	if f.reader != nil {
		return f.reader(path)
	}
	if content, ok := f.Inline[path]; ok {
		return content, nil
	}
	path = f.Locate(path)
	if isArray(path) {
		data, err := readArray(path)
		return storedContent(path, data), err
	}
	data, err := textfile.Read(path)
	if err != nil {
		return "", err
	}
	text := strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), " \t\n")
	if text == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return text, nil
}

// Locate returns where a path leads. It expands "~/", which no shell does after "factor=".
func (f Files) Locate(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.Dir, path)
}

func isArray(path string) bool { return strings.EqualFold(filepath.Ext(path), ".npy") }

// storedContent is a file's content as recipes and study files hold it: an array is in base64.
func storedContent(path string, content []byte) string {
	if isArray(path) {
		return base64.StdEncoding.EncodeToString(content)
	}
	return string(content)
}

func readArray(path string) ([]byte, error) {
	const maxBytes = 64 << 20 // far above a vector for each layer of any model
	if info, err := os.Stat(path); err == nil && info.Size() > maxBytes {
		return nil, fmt.Errorf("%s has %d MiB, and a harness's array may have %d", path, info.Size()>>20, maxBytes>>20)
	}
	return os.ReadFile(path)
}

// ReadVectors reads the rows of a .npy file, as the factor steer does.
func ReadVectors(path string) ([][]float32, error) {
	data, err := readArray(path)
	if err != nil {
		return nil, err
	}
	return npy.Rows(data)
}

// withEntry adds to a copy of m, since recipes are values and share their maps.
func withEntry(m map[string]string, key, value string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, m)
	changed[key] = value
	return changed
}

// NamedFiles returns the content of each file that the recipe's name refers to.
func (r Recipe) NamedFiles() map[string]string {
	files := map[string]string{}
	maps.Copy(files, r.Files)
	if r.SystemText != "" {
		files[r.System] = r.SystemText
	}
	if r.Prefill != "" && r.Prefill != PrefillAnswer {
		files[r.Prefill] = r.PrefillText
	}
	if r.Wording != "" && wordings[r.Wording] == "" {
		files[r.Wording] = r.WordingText
	}
	return files
}
