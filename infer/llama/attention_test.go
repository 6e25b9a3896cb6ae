package llama

import (
	"reflect"
	"testing"
	"unsafe"
)

func TestChainsJoinTokensThatSeeOneCellMore(t *testing.T) {
	got := findChains([][]int32{
		{3}, {3, 5}, {1, 3, 5}, {1, 3, 4, 5}, {0, 1, 3, 4, 5}, // one path, through scattered cells
		{1, 2, 3, 4, 6, 7}, // another, which is one longer
		{2, 3, 4, 6, 7, 8}, // a sliding window moves on
	})
	want := []chain{
		{0, 4, []int32{3, 5, 1, 4}}, {4, 1, []int32{0, 1, 3, 4, 5}},
		{5, 1, []int32{1, 2, 3, 4, 6, 7}}, {6, 1, []int32{2, 3, 4, 6, 7, 8}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// CI's llama.cpp lists no cells, so these tensors are made by hand.
func TestAMasksColumnsStandForItsSlicesListedCells(t *testing.T) {
	const hide = 0xFC00
	biases := []uint16{0, hide, hide, 0, 0, hide /* the second slice: */, 0, hide, 0, 0, 0, 0}
	cells := []int32{4, 9, -1, 7, 2, 5}
	mask := &tensor{size: [4]int64{3, 2, 1, 2}, stride: [4]int64{2, 6, 12, 12}, data: unsafe.Pointer(&biases[0])}
	listed := &tensor{size: [4]int64{3, 2, 1, 1}, stride: [4]int64{4, 12, 24, 24}, data: unsafe.Pointer(&cells[0])}
	for i, want := range [][]int32{{4}, {4, 9}, {5, 7}, {2, 5, 7}} {
		if got := visibleCells(mask, listed, i%2, i/2); !reflect.DeepEqual(got, want) {
			t.Errorf("token %d sees %v, want %v", i, got, want)
		}
	}
}

// Exact evaluation leaves attention to llama.cpp, and differs only by the
// rounding of the cache.
func TestSparseAttentionAgreesWithLlamaCpp(t *testing.T) {
	for _, architecture := range []string{"llama", "olmo2"} {
		sparse := openTiny(t, architecture, "", false)
		if !sparse.model.hardware.sparse {
			t.Skip("this build of llama.cpp does its own attention")
		}
		requests := manyRequests()
		for i := range requests {
			requests[i].Generate = nil // Rounding may turn a near-tie.
		}
		want := evaluate(t, openTiny(t, architecture, "", true), requests...)
		for i, got := range evaluate(t, sparse, requests...) {
			if diff := answersDiff(want[i], got, 0.05); diff != "" {
				t.Fatalf("%s, request %d (-llama.cpp +sparse):\n%s", architecture, i, diff)
			}
		}
		if sparse.context.hook.kernels.attention.firstLayer[0] == 0 {
			t.Errorf("%s: sparse attention took no part", architecture)
		}
	}
}
