package dataset

import (
	"strconv"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/task"
)

func TestTwinsShareAClusterUnlessTheyAreRare(t *testing.T) {
	for items, want := range map[int]int{10: 9, 200: 200} {
		var set Set
		for i := range items {
			item := task.Item{ID: strconv.Itoa(i), Question: strconv.Itoa(i % (items - 1)), Options: []string{"a", "b"}}
			if err := set.Add(records.Pos{}, Entry{Item: item}); err != nil {
				t.Fatal(err)
			}
		}
		set.JoinDuplicates()
		groups, err := set.Select(task.Source{}, "item")
		if _, clusters := count(groups); err != nil || clusters != want {
			t.Errorf("%d items with one repeat have %d clusters, want %d (%v)", items, clusters, want, err)
		}
	}
}
