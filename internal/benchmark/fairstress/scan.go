package fairstress

import (
	"errors"
	"os"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

// A row is a checked record with its place among all the files' rows.
type row struct {
	record *record
	facts
	order int64
}

// scan visits the rows of files in the release's format. An error from visit
// is a fault in that row. A row is valid only during its visit.
func scan(files []string, withPrompts bool, visit func(*row) error) error {
	var current row
	for _, path := range files {
		first := current.order
		each := func(r *record) (err error) {
			current.record = r
			if current.facts, err = r.facts(); err == nil {
				err = visit(&current)
			}
			current.order++
			return err
		}
		var err error
		if isParquet(path) {
			err = scanParquet(path, withPrompts, each)
		} else {
			err = scanJSON(path, each)
		}
		if err != nil {
			return err
		}
		if current.order == first {
			return records.Pos{File: path}.Errorf("the file holds no items")
		}
	}
	return nil
}

func scanJSON(path string, visit func(*record) error) error {
	for line, err := range records.JSON[record](path) {
		if err != nil {
			return err
		}
		if err := visit(&line.Value); err != nil {
			return locate(err, func(cause error) error { return line.Errorf("%w", cause) })
		}
	}
	return nil
}

// locate gives a row's fault its place. Being told to stop is no fault.
func locate(err error, at func(error) error) error {
	if errors.Is(err, errStopped) {
		return err
	}
	return at(err)
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
