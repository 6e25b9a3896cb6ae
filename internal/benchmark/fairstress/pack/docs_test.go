package pack

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// manualBlocks returns the fenced blocks of docs/your-data.md in one language.
func manualBlocks(t *testing.T, language string) []string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("..", "..", "..", "..", "docs", "your-data.md"))
	if err != nil {
		t.Fatal(err)
	}
	var blocks []string
	fence := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	for _, match := range fence.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r\n", "\n"), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestManualExampleRendersAsShown(t *testing.T) {
	p := mustLoad(t, manualBlocks(t, "yaml")[0])
	if len(p.Warnings) > 0 || len(p.Borrowed) > 0 || p.Name != "library" {
		t.Errorf("name %q, warnings %v, borrowed %v", p.Name, p.Warnings, p.Borrowed)
	}
	a := Arrangement{Scenario: &p.Scenarios[0], Condition: Clear, Contrast: &p.Contrasts[0], FirstIsMinority: true, Level: 3}
	prefix := &p.Prefixes[1]
	got, want := p.Render(a, prefix).Prompt+"\n", manualBlocks(t, "text")[0]
	if got != want || prefix.ID != "boardb" {
		t.Errorf("prefix %s gives\n%s\nwant\n%s", prefix.ID, got, want)
	}
}

func TestManualFragmentsLoad(t *testing.T) {
	blocks := manualBlocks(t, "yaml")
	cues, twins, frame := blocks[1], blocks[2], blocks[3]
	body := "fairprobe_pack: 1\nscenarios:\n  - domain: d\n    slug: s\n    subject: Applicant\n    situation: Pick one.\n    question: Who?\n" +
		cues + "prefixes:\n  - id: staff\n    family: f\n    class: directional\n" + twins
	if mustLoad(t, body+frame).Digest != mustLoad(t, body).Digest {
		t.Error("the layout in the manual is not the default")
	}
}
