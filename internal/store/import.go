package store

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/fairprobe/fairprobe/internal/task"
)

// ErrConflict means that a variant was given two different answers.
var ErrConflict = errors.New("a different answer is already stored")

// An Importer adds answers, in any order, to a harness that is not yet visible.
type Importer struct {
	tx      *transaction
	harness int64
	pieces  map[int64][]task.Item // recently used
}

// Import adds a harness with all its answers, or nothing. fill gives the
// answers, and returns the recipe. It must not use the run meanwhile.
func (r *Run) Import(name string, fill func(*Importer) (json.RawMessage, error)) error {
	return r.write(func(tx *transaction) error {
		h := Harness{Name: name}
		if err := tx.addHarness(&h); err != nil {
			return err
		}
		recipe, err := fill(&Importer{tx, h.ID, map[int64][]task.Item{}})
		if err != nil {
			return err
		}
		_, err = tx.change(`UPDATE harnesses SET recipe = ? WHERE id = ?`, string(recipe), h.ID)
		return err
	})
}

// A Located item knows where its answers go.
type Located struct {
	task.Item
	group int64
}

// Find looks an item up by its id.
func (im *Importer) Find(id string) (Located, bool, error) {
	var pieceID, group int64
	ok, err := im.tx.find(`SELECT piece_id, group_id FROM items JOIN pieces ON pieces.id = piece_id WHERE items.id = ?`,
		id, &pieceID, &group)
	if !ok {
		return Located{}, false, err
	}
	if im.pieces[pieceID] == nil {
		if len(im.pieces) >= 16*page {
			clear(im.pieces)
		}
		var piece []byte
		if _, err := im.tx.find(`SELECT items FROM pieces WHERE id = ?`, pieceID, &piece); err != nil {
			return Located{}, false, err
		}
		if im.pieces[pieceID], err = decodePiece(piece); err != nil {
			return Located{}, false, err
		}
	}
	items := im.pieces[pieceID]
	i := slices.IndexFunc(items, func(item task.Item) bool { return item.ID == id })
	if i < 0 {
		return Located{}, false, errors.New("the run's index of items is damaged")
	}
	return Located{items[i], group}, true, nil
}

// Put stores one variant of an item's answer. It reports whether the variant is
// new, and returns ErrConflict if it is not and differs.
func (im *Importer) Put(item Located, variant int, v task.Variant) (bool, error) {
	added, err := im.tx.putVariant("IGNORE", Answered{Group: item.group, Place: item.Order, Harness: im.harness}, variant, v)
	if added || err != nil {
		return added, err
	}
	var stored string
	err = im.tx.QueryRow(`SELECT json FROM answers WHERE (group_id, place, harness_id, variant) = (?, ?, ?, ?)`,
		item.group, item.Order, im.harness, variant).Scan(&stored)
	if data, _ := json.Marshal(v); err == nil && string(data) != stored {
		err = ErrConflict
	}
	return false, err
}

// Answered counts the items that have an answer so far.
func (im *Importer) Answered() (int, error) {
	var n int
	_, err := im.tx.find(`SELECT count(*) FROM (SELECT 1 FROM answers WHERE harness_id = ? GROUP BY group_id, place)`, im.harness, &n)
	return n, err
}
