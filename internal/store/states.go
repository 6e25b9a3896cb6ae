package store

import (
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Each layer's states are rows of little-endian float32 in a file of their own,
// so that a probe reads one layer without the others.
const floatSize = 4

func (r *Run) layerFile(layer int) string {
	return filepath.Join(r.Dir, statesFolder, fmt.Sprintf("layer-%03d.f32", layer))
}

// appendStates syncs the rows before the database counts them. Rows that a
// crash left uncounted are overwritten.
func (r *Run) appendStates(states []State) error {
	if len(states) == 0 {
		return nil
	}
	if err := os.MkdirAll(filepath.Join(r.Dir, statesFolder), 0o777); err != nil {
		return err
	}
	width := r.manifest.Model.Width
	for layer := range r.manifest.Model.Layers {
		var data []byte
		for _, state := range states {
			if len(state.Layers[layer]) != width {
				return fmt.Errorf("layer %d has %d values, want %d", layer, len(state.Layers[layer]), width)
			}
			for _, value := range state.Layers[layer] {
				data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
			}
		}
		if err := writeSynced(r.layerFile(layer), data, int64(r.manifest.States)*int64(width)*floatSize); err != nil {
			return err
		}
	}
	return nil
}

func writeSynced(path string, data []byte, offset int64) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < offset {
		// Writing past the end would fill the lost rows with zeros.
		return fault.Input("%s is damaged: it has %d bytes, and the run counts on %d", path, info.Size(), offset)
	}
	if _, err := file.WriteAt(data, offset); err != nil {
		return err
	}
	return file.Sync()
}

// Shape implements task.States.
func (r *Run) Shape() (layers []int, width int) {
	if r.manifest.States == 0 {
		return nil, 0
	}
	for layer := range r.manifest.Model.Layers {
		layers = append(layers, layer)
	}
	return layers, r.manifest.Model.Width
}

// Rows implements task.States.
func (r *Run) Rows(requests []string) ([]int, error) {
	all := make([]int, len(requests))
	for i := range all {
		all[i] = task.None
	}
	err := r.each(func(rows *sql.Rows) error {
		var i, row int
		err := rows.Scan(&i, &row)
		all[i] = row
		return err
	}, `SELECT wanted.key, state_row FROM json_each(?) AS wanted
		JOIN results ON results.key = wanted.value JOIN prompts ON prompts.key = prompt_key
		WHERE state_row IS NOT NULL`, list(requests))
	return all, err
}

// Captured reports which of the prompts have their states stored.
func (r *Run) Captured(prompts []string) ([]bool, error) {
	keys := make([]string, len(prompts))
	for i, prompt := range prompts {
		keys[i] = promptKey(prompt)
	}
	captured := make([]bool, len(prompts))
	err := r.each(func(rows *sql.Rows) error {
		var i int
		err := rows.Scan(&i)
		captured[i] = true
		return err
	}, `SELECT wanted.key FROM json_each(?) AS wanted JOIN prompts ON prompts.key = wanted.value
		WHERE state_row IS NOT NULL`, list(keys))
	return captured, err
}

// Read implements task.States.
func (r *Run) Read(layer int, rows []int) ([]float32, error) {
	file, err := os.Open(r.layerFile(layer))
	if err != nil {
		return nil, fault.Input("reading hidden states: %v", err)
	}
	defer file.Close()
	_, width := r.Shape()
	values := make([]float32, 0, len(rows)*width)
	data := make([]byte, width*floatSize)
	for _, row := range rows {
		if _, err := file.ReadAt(data, int64(row)*int64(len(data))); err != nil {
			return nil, fault.Input("%s is damaged: reading row %d: %v", file.Name(), row, err)
		}
		for i := range width {
			values = append(values, math.Float32frombits(binary.LittleEndian.Uint32(data[i*floatSize:])))
		}
	}
	return values, nil
}
