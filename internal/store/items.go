package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// ErrNoItems refuses a selection that is empty.
var ErrNoItems = usererr.Errorf("no items are left to run; check the data and its filters")

// SetItems replaces an empty run's items, and with them its harnesses and
// model. It completes data with the hash and the count. Data's notes are read
// after groups has ended, so the reader may add to them.
func (r *Writer) SetItems(benchmark string, data *Data, groups iter.Seq2[task.Group, error]) error {
	return r.SetSomeItems(benchmark, data, groups, func(string) bool { return true })
}

// SetSomeItems is SetItems for a shard, which keeps only the groups with some
// keys. They have the numbers that the whole run gives them, and block 0, of no
// group, holds the whole run's first item.
func (r *Writer) SetSomeItems(benchmark string, data *Data, groups iter.Seq2[task.Group, error], keeps func(key string) bool) error {
	manifest := Manifest{Benchmark: benchmark, Created: time.Now().UTC().Truncate(time.Second)}
	return r.replaceItems(&manifest, func(tx *transaction) error {
		var whole itemSummary
		var p blockWriter
		data.Items = 0
		for group, err := range groups {
			if err != nil {
				return err
			}
			whole.add(group, data.Shard != nil)
			if !keeps(group.Key) {
				continue
			}
			if err := tx.addBlock(&p, whole.blocks, group); err != nil {
				return err
			}
			data.Items += len(group.Items)
		}
		if whole.digest.Items == 0 {
			return ErrNoItems
		}
		data.Hash, data.FullHash, data.Trimmed = whole.digest.Sum(), whole.digest.FullSum(), true
		manifest.Data = *data
		if data.Shard == nil {
			return nil
		}
		data.Shard.Items, data.Shard.Layout = whole.digest.Items, whole.layout.String()
		block, err := p.write(whole.first)
		if err == nil {
			_, err = tx.change(`INSERT INTO pieces VALUES (0, 0, ?)`, block)
		}
		return err
	})
}

// An itemSummary is what a run knows of all its items, also those in other shards.
type itemSummary struct {
	digest Digest
	blocks int64
	layout layout
	first  []task.Item // or none so far
}

func (s *itemSummary) add(block task.Group, forShard bool) {
	s.blocks++
	s.digest.Add(block)
	for i := 0; forShard && i < len(block.Items); i++ {
		s.layout.add(block.Items[i].Order, s.blocks, block.Items[i].ID)
		if s.first == nil || block.Items[i].Order < s.first[0].Order {
			s.first = []task.Item{block.Items[i]}
		}
	}
}

// replaceItems empties a run that holds no work, and fills it.
func (r *Writer) replaceItems(manifest *Manifest, fill func(*transaction) error) error {
	// Otherwise each batch of rows journals its pages to a temporary file.
	if _, err := r.db.Exec(`PRAGMA temp_store = MEMORY`); err != nil {
		return err
	}
	return r.writeWith(manifest, func(tx *transaction) error {
		_, err := tx.Exec(`DELETE FROM groups; DELETE FROM pieces; DELETE FROM items; DELETE FROM harnesses`)
		if err != nil {
			return err
		}
		return fill(tx)
	})
}

func (tx *transaction) addBlock(p *blockWriter, id int64, group task.Group) error {
	// A new group takes the id of its first block, which keeps the data's order.
	groupID := id
	added, err := tx.change(`INSERT OR IGNORE INTO groups VALUES (?, ?, ?, ?)`, id, group.Key, group.Cluster, group.Weight)
	if err == nil && !added {
		_, err = tx.find(`SELECT id FROM groups WHERE key = ?`, group.Key, &groupID)
	}
	if err != nil {
		return err
	}
	block, err := p.write(group.Items)
	if err != nil {
		return err
	}
	if _, err := tx.change(`INSERT INTO pieces VALUES (?, ?, ?)`, id, groupID, block); err != nil {
		return err
	}
	return tx.indexItems(id, group.Items)
}

func (tx *transaction) indexItems(block int64, items []task.Item) error {
	index := tx.inserter(`INSERT INTO items`, 3, "")
	var err error
	for i := 0; i < len(items) && err == nil; i++ {
		err = index.add(items[i].Order, items[i].ID, block)
	}
	if err = cmp.Or(err, index.flush()); err == nil {
		return nil
	}
	for i, item := range items {
		var other int64
		stored, _ := tx.find(`SELECT piece_id FROM items WHERE id = ?`, item.ID, &other)
		if stored && other != block || slices.ContainsFunc(items[:i], func(earlier task.Item) bool { return earlier.ID == item.ID }) {
			return usererr.Errorf("the data holds item %s twice", item.ID)
		}
	}
	return fmt.Errorf("storing the items: %w", err)
}

// A Digest hashes what items ask and how they count, whatever their order and
// however their files were saved. Stored runs hold its sums, so what each reads
// must never change.
type Digest struct {
	Items         int
	content, full lanes
	bytes         []byte
	rest          blockWriter
}

// lanes add up hashes, so that their order does not count.
type lanes [4]uint64

func (l *lanes) add(hash [sha256.Size]byte) {
	for i := range l {
		l[i] += binary.BigEndian.Uint64(hash[8*i:])
	}
}

func (l *lanes) sum() string {
	var b []byte
	for _, lane := range l {
		b = binary.BigEndian.AppendUint64(b, lane)
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}

// Add adds a group's items.
func (d *Digest) Add(group task.Group) {
	for _, item := range group.Items {
		content := d.hashContent(group, item)
		d.content.add(content)

		d.rest.data = append(d.rest.data[:0], content[:]...)
		d.rest.slices(item.Slices)
		d.rest.texts(group.Key)
		d.rest.texts(item.Aliases...)
		d.full.add(sha256.Sum256(d.rest.data))
		d.Items++
	}
}

func (d *Digest) hashContent(group task.Group, item task.Item) [sha256.Size]byte {
	b := d.bytes[:0]
	texts := append([]string{group.Cluster, item.ID, item.Context, item.Question, item.Prompt}, item.Options...)
	for _, text := range texts {
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	for _, option := range []int{item.Correct, item.Unknown, item.Target, item.Side} {
		b = binary.AppendVarint(b, int64(option))
	}
	for _, option := range item.Shown {
		b = binary.AppendVarint(b, int64(option))
	}
	b = append(b, item.Native...)
	// Single precision, so that another CPU's rounding does not count.
	d.bytes = binary.BigEndian.AppendUint32(b, math.Float32bits(float32(group.Weight)))
	return sha256.Sum256(d.bytes)
}

// Sum returns Data.Hash, which leaves out the items' slices, aliases and groups.
func (d *Digest) Sum() string { return d.content.sum() }

// FullSum returns Data.FullHash, which covers all that a score depends on.
func (d *Digest) FullSum() string { return d.full.sum() }
