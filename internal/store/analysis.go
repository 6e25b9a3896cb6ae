package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// SaveAnalysis keeps, in a run's folder, a result that took a model to make.
func SaveAnalysis[Result any](dir, name string, result Result) error {
	data, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return safefile.Write(filepath.Join(dir, name), append(data, '\n'))
}

// LoadAnalysis returns nil if the run has no such result. check refuses one that is not whole.
func LoadAnalysis[Result any](dir, name string, check func(Result) error) (*Result, error) {
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := textfile.ReadUTF8(path)
	if err != nil {
		return nil, err
	}
	result := new(Result)
	if err = json.Unmarshal(data, result); err == nil {
		err = check(*result)
	}
	if err != nil {
		return nil, usererr.Errorf("%s is damaged (%v); repeat the command that wrote it, or delete it", path, err)
	}
	return result, nil
}
