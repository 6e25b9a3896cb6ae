package store

import (
	"database/sql"
	"fmt"
	"slices"
)

// CopyResults copies the prompts, results and hidden states of another run of
// the same model, where r lacks them. It can be repeated after a stop.
func (r *Writer) CopyResults(from *Reader) error {
	// An error gives way to another run's result, as it would to a second try.
	err := r.copyRows(from, 5, `SELECT results.key, prompt_key, request, result, text FROM results
		CROSS JOIN prompts ON prompts.key = prompt_key WHERE results.key > ?1 ORDER BY results.key LIMIT ?2`,
		func(tx *transaction, row []string) error {
			if _, err := tx.change(`INSERT OR IGNORE INTO prompts (key, text) VALUES (?, ?)`, row[1], row[4]); err != nil {
				return err
			}
			_, err := tx.change(`INSERT INTO results VALUES (?, ?, ?, ?)
				ON CONFLICT DO UPDATE SET result = excluded.result WHERE result ->> 'error' IS NOT NULL`,
				row[0], row[1], row[2], row[3])
			return err
		})
	if err != nil {
		return err
	}
	for _, s := range from.stateGroups {
		if err := r.copyStateGroup(from, s); err != nil {
			return fmt.Errorf("copying the hidden states of %s: %w", from.Dir, err)
		}
	}
	return r.copyPositionRefs(from)
}

// eachPage pages through a query whose first column is its key. The query takes
// the last key so far, and a number of rows.
func (r *Reader) eachPage(columns, size int, query string, visit func([][]string) error, args ...any) error {
	for after := ""; ; {
		var found [][]string
		err := r.each(func(rows *sql.Rows) error {
			row, into := make([]string, columns), make([]any, columns)
			for i := range row {
				into[i] = &row[i]
			}
			found = append(found, row)
			return rows.Scan(into...)
		}, query, slices.Concat([]any{after, size}, args)...)
		if err != nil || len(found) == 0 {
			return err
		}
		if err := visit(found); err != nil {
			return err
		}
		after = found[len(found)-1][0]
	}
}

const copiedAtOnce = 1 << 14

func (r *Writer) copyRows(from *Reader, columns int, query string, put func(*transaction, []string) error) error {
	return from.eachPage(columns, copiedAtOnce, query, func(rows [][]string) error {
		return r.write(func(tx *transaction) error {
			for _, row := range rows {
				if err := put(tx, row); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (r *Writer) copyPositionRefs(from *Reader) error {
	sites, err := from.Sites()
	if err != nil {
		return err
	}
	for _, site := range slices.DeleteFunc(sites, func(site string) bool { return !IsAnchored(site) }) {
		err := from.eachPage(2, copiedAtOnce, `SELECT request_key, prompt_key FROM anchors
			WHERE site = ?3 AND request_key > ?1 ORDER BY request_key LIMIT ?2`, func(rows [][]string) error {
			refs := make([]PositionRef, len(rows))
			for i, row := range rows {
				refs[i] = PositionRef{site, row[0], row[1]}
			}
			return r.Save(Batch{PositionRefs: refs})
		}, site)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Writer) copyStateGroup(from *Reader, s stateGroup) error {
	const bytesAtOnce = 128 << 20
	width := from.manifest.Model.Width
	size := min(copiedAtOnce, 1+bytesAtOnce/max(1, len(s.layers)*width*FloatSize))
	query := `SELECT prompt_key FROM shelved WHERE shelf_id = ?3 AND prompt_key > ?1 ORDER BY prompt_key LIMIT ?2`
	return from.eachPage(1, size, query, func(found [][]string) error {
		keys, rows, states := make([]string, len(found)), make([]int, len(found)), make([]keyedState, len(found))
		for i, row := range found {
			keys[i], states[i] = row[0], keyedState{s.site, row[0], map[int][]float32{}}
		}
		held, err := r.LayersHeld(s.site, keys)
		if err == nil {
			err = from.find(s, keys, func(i, row int) { rows[i] = row })
		}
		if err != nil {
			return err
		}
		for _, layer := range s.layers {
			err := from.readRows(s, layer, rows, func(i int) []float32 {
				if !slices.Contains(held[i], layer) {
					states[i].layers[layer] = make([]float32, width)
				}
				return states[i].layers[layer]
			})
			if err != nil {
				return err
			}
		}
		states = slices.DeleteFunc(states, func(state keyedState) bool { return len(state.layers) == 0 })
		return r.saveStates(states, func(*transaction) error { return nil })
	}, s.id)
}
