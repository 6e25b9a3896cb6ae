package cka

import (
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

func TestItemsAreMatchedByID(t *testing.T) {
	x, y := matchRows(
		&store.ItemStates{IDs: []string{"a", "b", "c", "d", "e"}, ItemRows: []int{0, 1, task.None, 3, 4}},
		&store.ItemStates{IDs: []string{"d", "c", "b", "a"}, ItemRows: []int{10, 11, task.None, 13}})
	if !slices.Equal(x, []int{0, 3}) || !slices.Equal(y, []int{13, 10}) {
		t.Errorf("got the rows %v and %v", x, y)
	}
}

func TestLayersArePairedByDepth(t *testing.T) {
	for _, c := range [][4]int{{7, 30, 30, 7}, {0, 30, 12, 0}, {14, 30, 12, 5}, {29, 30, 12, 11}, {0, 6, 12, 1}} {
		if got := atSameDepth(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("layer %d of %d meets layer %d of %d, want %d", c[0], c[1], got, c[2], c[3])
		}
	}
}
