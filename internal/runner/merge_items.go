package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
)

// joinedData returns the Data of the run that the shards make up, once their
// items and answers have proved to fit one another and into, if that is not nil.
func joinedData(ctx context.Context, shards []*store.View, into *store.View) (data store.Data, err error) {
	data = shards[0].Manifest().Data
	for _, shard := range shards {
		data.FullHash = cmp.Or(data.FullHash, shard.Manifest().Data.FullHash)
	}
	if err := checkSameSlices(ctx, shards, into); err != nil {
		return data, err
	}
	if into != nil {
		shards = append(slices.Clone(shards), into)
	}
	data.Trimmed, err = checkSameTrimming(ctx, shards)
	return data, err
}

// checkSameSlices refuses shards of one Hash that differ in what only FullHash
// covers. The shards of earlier releases have none, so their items must add up
// to the others', or at least agree on the one item that they all hold.
func checkSameSlices(ctx context.Context, shards []*store.View, into *store.View) error {
	refusal := func(a, b *store.View) error {
		return usererr.Errorf("%s differs from %s in the data: %s; run all shards on the same data", a.Dir, b.Dir, slicesDiffer)
	}
	want, err := shards[0].FirstItem()
	if err != nil {
		return err
	}
	var hashed *store.View
	for _, shard := range shards {
		first, err := shard.FirstItem()
		switch hash := shard.Manifest().Data.FullHash; {
		case err != nil:
			return err
		case !maps.Equal(first.Slices, want.Slices):
			return refusal(shard, shards[0])
		case hash != "" && hashed == nil:
			hashed = shard
		case hash != "" && hash != hashed.Manifest().Data.FullHash:
			return refusal(shard, hashed)
		}
	}
	unhashed := slices.IndexFunc(shards, func(f *store.View) bool { return f.Manifest().Data.FullHash == "" })
	if into == nil && (hashed == nil || unhashed < 0) {
		return nil
	}
	var joined, other store.Digest
	for _, shard := range shards {
		if _, err := addHeld(ctx, &joined, shard.Run); err != nil {
			return err
		}
	}
	if hashed != nil && unhashed >= 0 && joined.FullSum() != hashed.Manifest().Data.FullHash {
		return refusal(shards[unhashed], hashed)
	}
	if into == nil {
		return nil
	}
	if _, err := addHeld(ctx, &other, into.Run); err != nil || other.FullSum() == joined.FullSum() {
		return err
	}
	return refusal(into, shards[0])
}
