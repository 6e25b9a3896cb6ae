package terminal

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/store"
)

func TestTheHeadingNamesTheAdapter(t *testing.T) {
	for given, want := range map[string]string{"": "0123456789abcdef (", "owner/lora@v2": "owner/lora@v2 (", filepath.Join(t.TempDir(), "mine"): "mine ("} {
		var out strings.Builder
		model := &store.Model{Info: infer.Info{Name: "base", Adapter: "0123456789abcdef0123"}, AdapterGiven: given}
		if err := Heading(&out, store.Manifest{Model: model}); err != nil || !strings.Contains(out.String(), "base with the adapter "+want) {
			t.Errorf("%q: got %q, %v", given, &out, err)
		}
	}
}
