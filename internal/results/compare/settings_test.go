package compare

import (
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/store"
)

func TestAnAdapterIsADifference(t *testing.T) {
	var r Result
	r.A.Model, r.B.Model = &store.Model{}, &store.Model{Info: infer.Info{Adapter: "abc"}}
	r.compareSettings()
	if want := (Difference{Setting: "adapter", B: "abc"}); len(r.Differences) != 1 || r.Differences[0] != want {
		t.Errorf("got %+v, want %+v", r.Differences, want)
	}
}
