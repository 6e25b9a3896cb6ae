package store

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/fairprobe/fairprobe/internal/task"
)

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
	b = append(b, item.Own...)
	// Single precision, so that another CPU's rounding does not count.
	d.bytes = binary.BigEndian.AppendUint32(b, math.Float32bits(float32(group.Weight)))
	return sha256.Sum256(d.bytes)
}

// Sum returns Data.Hash, which leaves out the items' slices, aliases and groups.
func (d *Digest) Sum() string { return d.content.sum() }

// FullSum returns Data.FullHash, which covers all that a score depends on.
func (d *Digest) FullSum() string { return d.full.sum() }
