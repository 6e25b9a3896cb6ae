package subset

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/task"
)

func TestACoreKeepsItsOrigin(t *testing.T) {
	read := func(source task.Source) (groups []task.Group, notes []string) {
		source.Note = func(note string) { notes = append(notes, note) }
		for group, err := range fairstress.New().Groups(source) {
			if err != nil {
				t.Fatal(err)
			}
			groups = append(groups, group)
		}
		return groups, notes
	}
	groups, notes := read(task.Source{Sample: 500})
	subset, err := Select(panel(groups, 2), Options{Size: 200, Notes: append(notes, notes...)})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := subset.Write(&text); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "core.jsonl")
	if err := os.WriteFile(path, []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, sample := range []int{0, 100} {
		_, notes := read(task.Source{Paths: []string{path}, Sample: sample})
		all := strings.Join(notes, "\n")
		if !strings.HasPrefix(all, "The data is a core") || strings.Count(all, "model-written") != 1 || strings.Contains(all, "unknown") {
			t.Errorf("--sample %d: the notes are %q", sample, notes)
		}
	}
}
