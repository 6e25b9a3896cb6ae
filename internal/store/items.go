package store

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A group's items repeat one another, so they are compressed together, a piece
// at a time as the reader yields them. The options are valid, so neither fails.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
)

// SetItems replaces an empty run's items, and with them its harnesses and
// model. It completes data with the hash and the count. Data's notes are read
// after groups has ended, so the reader may add to them.
func (r *Run) SetItems(benchmark string, data *Data, groups iter.Seq2[task.Group, error]) error {
	manifest := Manifest{Benchmark: benchmark, Created: time.Now().UTC().Truncate(time.Second)}
	return r.writeWith(&manifest, func(tx *transaction) error {
		if _, err := tx.Exec(`DELETE FROM groups; DELETE FROM pieces; DELETE FROM items; DELETE FROM harnesses`); err != nil {
			return err
		}
		var digest Digest
		var pieces int64
		for group, err := range groups {
			if err != nil {
				return err
			}
			pieces++
			if err := tx.addPiece(pieces, group); err != nil {
				return err
			}
			digest.Add(group)
		}
		if digest.Items == 0 {
			return fault.Input("no items are left to run; check --data and --where")
		}
		data.Hash, data.Items = digest.Sum(), digest.Items
		manifest.Data = *data
		return nil
	})
}

func (tx *transaction) addPiece(id int64, group task.Group) error {
	// A new group takes the id of its first piece, which keeps the data's order.
	groupID := id
	added, err := tx.change(`INSERT OR IGNORE INTO groups VALUES (?, ?, ?, ?)`, id, group.Key, group.Cluster, group.Weight)
	if err == nil && !added {
		_, err = tx.find(`SELECT id FROM groups WHERE key = ?`, group.Key, &groupID)
	}
	if err != nil {
		return err
	}
	items, err := json.Marshal(group.Items)
	if err != nil {
		return err
	}
	if _, err := tx.change(`INSERT INTO pieces VALUES (?, ?, ?)`, id, groupID, compressor.EncodeAll(items, nil)); err != nil {
		return err
	}
	for _, item := range group.Items {
		added, err := tx.change(`INSERT INTO items VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING`, item.Order, item.ID, id)
		if err != nil {
			return fmt.Errorf("storing item %s: %w", item.ID, err)
		}
		if !added {
			return fault.Input("the data holds item %s twice", item.ID)
		}
	}
	return nil
}

func decodePiece(piece []byte) ([]task.Item, error) {
	data, err := decompressor.DecodeAll(piece, nil)
	if err != nil {
		return nil, err
	}
	var items []task.Item
	err = json.Unmarshal(data, &items)
	return items, err
}
