package store

import (
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// FloatSize is the bytes that one value of a state takes on disk.
const FloatSize = 4

// A group holds states of one site that have the same layers. Each layer is a
// file of little-endian float32 rows, so that a probe reads it without the others.
//
// Shelf 0 has every layer at the last token, and is indexed by the manifest and
// the prompts. The others have tables that earlier releases leave alone.
type group struct {
	id     int
	site   string
	layers []int
	rows   int
}

const statesSchema = `
CREATE TABLE IF NOT EXISTS shelves (id INTEGER PRIMARY KEY, site TEXT NOT NULL, layers TEXT NOT NULL, rows INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS shelved (
	shelf_id INTEGER NOT NULL, prompt_key TEXT NOT NULL, row INTEGER NOT NULL, PRIMARY KEY (shelf_id, prompt_key)) WITHOUT ROWID;
CREATE UNIQUE INDEX IF NOT EXISTS shelved_by_row ON shelved (shelf_id, row);
CREATE TABLE IF NOT EXISTS anchors (
	site TEXT NOT NULL, request_key TEXT NOT NULL, prompt_key TEXT NOT NULL, PRIMARY KEY (site, request_key)) WITHOUT ROWID;
`

// allGroups lists the shelves in the order of their ids, from 0.
func (r *Run) allGroups() []group {
	first := group{site: SiteLast, rows: r.manifest.States}
	if r.manifest.Model != nil {
		for layer := range r.manifest.Model.Layers {
			first.layers = append(first.layers, layer)
		}
	}
	return append([]group{first}, r.groups...)
}

// groupsAt lists a site's shelves that hold anything.
func (r *Run) groupsAt(site string) []group {
	return slices.DeleteFunc(r.allGroups(), func(s group) bool { return s.site != site || s.rows == 0 })
}

func (r *Run) hasShelfTables() (has bool, err error) {
	err = r.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'shelves')`).Scan(&has)
	return has, err
}

func (r *Run) readStateGroups() error {
	if has, err := r.hasShelfTables(); err != nil || !has {
		return err
	}
	return r.each(func(rows *sql.Rows) error {
		var s group
		var layers []byte
		if err := rows.Scan(&s.id, &s.site, &layers, &s.rows); err != nil {
			return err
		}
		if s.id != len(r.groups)+1 || r.manifest.Model == nil || !slices.Contains(SiteNames(), s.site) {
			return fmt.Errorf("the index of its hidden states is damaged at shelf %d", s.id)
		}
		err := json.Unmarshal(layers, &s.layers)
		r.groups = append(r.groups, s)
		return err
	}, `SELECT id, site, layers, rows FROM shelves ORDER BY id`)
}

// index is a query for the shelf's prompt keys and rows.
func (s group) index() string {
	if s.id == 0 {
		return `(SELECT key AS prompt_key, state_row AS row FROM prompts WHERE state_row IS NOT NULL)`
	}
	return fmt.Sprintf(`(SELECT prompt_key, row FROM shelved WHERE shelf_id = %d)`, s.id)
}

// find calls found with the row of each of the prompts that the shelf holds.
func (r *Run) find(s group, promptKeys []string, found func(i, row int)) error {
	return r.each(func(rows *sql.Rows) error {
		var i, row int
		err := rows.Scan(&i, &row)
		found(i, row)
		return err
	}, `SELECT wanted.key, row FROM json_each(?) AS wanted CROSS JOIN `+s.index()+` ON prompt_key = wanted.value`, list(promptKeys))
}

func (r *Run) layerFile(s group, layer int) string {
	folder := filepath.Join(r.Dir, statesFolder)
	if s.id > 0 {
		folder = filepath.Join(folder, fmt.Sprintf("%d-%s", s.id, s.site))
	}
	return filepath.Join(folder, fmt.Sprintf("layer-%03d.f32", layer))
}

// A keyedState is a State as it is stored.
type keyedState struct {
	site, key, text string
	layers          map[int][]float32
}

// saveStates stores states in change's transaction. It syncs the rows before the
// database counts them. Rows that a crash left uncounted are overwritten.
func (r *Run) saveStates(states []keyedState, change func(*transaction) error) error {
	groups, added := r.allGroups(), map[int][]keyedState{}
	for _, state := range states {
		layers := slices.Sorted(maps.Keys(state.layers))
		id := slices.IndexFunc(groups, func(s group) bool { return s.site == state.site && slices.Equal(s.layers, layers) })
		if id < 0 {
			id = len(groups)
			groups = append(groups, group{id: id, site: state.site, layers: layers})
		}
		added[id] = append(added[id], state)
	}
	for id, states := range added {
		if err := r.appendRows(groups[id], states); err != nil {
			return fmt.Errorf("saving hidden states: %w", err)
		}
	}
	manifest := r.manifest
	err := r.writeWith(&manifest, func(tx *transaction) error {
		for id, states := range added {
			if err := tx.indexStates(&groups[id], states); err != nil {
				return err
			}
		}
		manifest.States = groups[0].rows
		return change(tx)
	})
	if err == nil {
		r.groups = groups[1:]
	}
	return err
}

func (tx *transaction) indexStates(s *group, states []keyedState) (err error) {
	if s.id > 0 && s.rows == 0 {
		if _, err := tx.Exec(statesSchema); err != nil {
			return err
		}
	}
	for _, state := range states {
		if s.id == 0 {
			_, err = tx.change(`INSERT INTO prompts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state_row = excluded.state_row`,
				state.key, state.text, s.rows)
		} else {
			_, err = tx.change(`INSERT OR REPLACE INTO shelved VALUES (?, ?, ?)`, s.id, state.key, s.rows)
		}
		if err != nil {
			return err
		}
		s.rows++
	}
	if s.id > 0 {
		_, err = tx.change(`INSERT OR REPLACE INTO shelves VALUES (?, ?, ?, ?)`, s.id, s.site, list(s.layers), s.rows)
	}
	return err
}

func (r *Run) appendRows(s group, states []keyedState) error {
	if err := os.MkdirAll(filepath.Dir(r.layerFile(s, 0)), 0o777); err != nil {
		return err
	}
	width := r.manifest.Model.Width
	data := make([]byte, 0, len(states)*width*FloatSize)
	for _, layer := range s.layers {
		data = data[:0]
		for _, state := range states {
			if len(state.layers[layer]) != width {
				return fmt.Errorf("layer %d has %d values, want %d", layer, len(state.layers[layer]), width)
			}
			for _, value := range state.layers[layer] {
				data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
			}
		}
		if err := writeSynced(r.layerFile(s, layer), data, int64(s.rows)*int64(width)*FloatSize); err != nil {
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
		return usererr.Errorf("%s is damaged: it has %d bytes, and the run counts on %d", path, info.Size(), offset)
	}
	if _, err := file.WriteAt(data, offset); err != nil {
		return err
	}
	return file.Sync()
}

// readRows reads one layer of the shelf's rows[i] into into(i), and skips negative rows.
func (r *Run) readRows(s group, layer int, rows []int, into func(i int) []float32) error {
	file, err := os.Open(r.layerFile(s, layer))
	if err != nil {
		return usererr.Errorf("reading hidden states: %v", err)
	}
	defer file.Close()
	data := make([]byte, r.manifest.Model.Width*FloatSize)
	for i, row := range rows {
		if row < 0 {
			continue
		}
		if _, err := file.ReadAt(data, int64(row)*int64(len(data))); err != nil {
			return usererr.Errorf("%s is damaged: reading row %d: %v", file.Name(), row, err)
		}
		state := into(i)
		for j := range state {
			state[j] = math.Float32frombits(binary.LittleEndian.Uint32(data[j*FloatSize:]))
		}
	}
	return nil
}
