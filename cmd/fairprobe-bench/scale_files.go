package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/parquet-go/parquet-go"
)

// fileItems gives 13 million items the release's 46 files.
const fileItems = 283_000

func writeItems(dir string, n int) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	rows := writer{made: map[[2]int]string{}}
	for first := 0; first < n; first += fileItems {
		err := create(filepath.Join(dir, fmt.Sprintf("full-%05d.parquet", first/fileItems)), func(w io.Writer) error {
			file := parquet.NewGenericWriter[row](w,
				parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(50_000))
			var batch []row
			for number, end := first, min(n, first+fileItems); number < end; number++ {
				batch = append(batch, rows.row(itemAt(number)))
				if len(batch) == 500 || number == end-1 {
					if _, err := file.Write(batch); err != nil {
						return err
					}
					batch = batch[:0]
				}
			}
			return file.Close()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeResponses shuffles them, which is the worst case for an import.
func writeResponses(path string, n int) error {
	return create(path, func(w io.Writer) (err error) {
		var line []byte
		for _, number := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
			line = itemAt(number).appendResponse(line[:0])
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		return nil
	})
}

func create(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(cmp.Or(write(buffered), buffered.Flush()), file.Close())
}

func diskUse(dir string) (bytes int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			bytes += info.Size()
		}
		return err
	})
	return bytes, err
}
