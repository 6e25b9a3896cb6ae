package report

import (
	"path/filepath"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestSourceNamesTheAdapter(t *testing.T) {
	local := filepath.Join(t.TempDir(), "mine")
	for given, want := range map[string]string{"": "0123456789abcdef (", "owner/lora@v2": "owner/lora@v2 (", local: "mine ("} {
		model := &store.Model{Info: infer.Info{Name: "base", Adapter: "0123456789abcdef0123"}, AdapterGiven: given}
		testenv.WantText(t, text.Render(doc.Brief, Source(store.Manifest{Model: model})), "base with the adapter "+want)
	}
}
