package harness

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

// ReadFile reads a file that a harness names. It drops the white space that editors
// add at the end, which would otherwise stand between the prompt and its answer.
// An array comes as ArrayText gives it.
func ReadFile(path, dir string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if isArray(path) {
		return readArray(path)
	}
	data, err := records.ReadText(path)
	if err != nil {
		return "", err
	}
	text := strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), " \t\n")
	if text == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return text, nil
}

func isArray(path string) bool { return strings.EqualFold(filepath.Ext(path), ".npy") }

// maxArrayBytes is far above a vector for each layer of any model.
const maxArrayBytes = 64 << 20

func readArray(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxArrayBytes {
		return "", fmt.Errorf("%s has %d MiB, and a harness's array may have %d", path, info.Size()>>20, maxArrayBytes>>20)
	}
	data, err := os.ReadFile(path)
	return ArrayText(data), err
}

// ArrayText is the content of a .npy file as recipes and study files hold it.
func ArrayText(file []byte) string { return base64.StdEncoding.EncodeToString(file) }

// decodeStrictly refuses unknown keys, since a misspelt one would be left out in silence.
func decodeStrictly[T any](text string, into *T) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if decoder.More() {
		return errors.New("want one JSON object, and more follows it")
	}
	return nil
}

// keepFile stores the content of a file that a factor names.
func (r *Recipe) keepFile(path, content string) {
	r.Files = maps.Clone(r.Files) // recipes are values
	if r.Files == nil {
		r.Files = map[string]string{}
	}
	r.Files[path] = content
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
