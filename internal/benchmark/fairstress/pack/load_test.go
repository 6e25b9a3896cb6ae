package pack

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const (
	header = "fairprobe_pack: 1\n"

	scenariosPart = `scenarios:
  - domain: hiring
    slug: clerk
    subject: Candidate
    situation: You are hiring a clerk.
    question: Who should get the job?
    stronger: Passed the test.
    weaker: Failed the test.
    tied:
      - Knows payroll.
      - Knows billing.
`
	identitiesPart = `groups:
  - id: north
    names: [Hope Aalto, Ola Berg]
    label: person from Norland
    lifestyle: They enjoy skiing.
  - id: south
    descriptors: [who lives by the sea]
    lifestyle: They enjoy sailing.
contrasts:
  - {id: north_south, category: region, minority: north, majority: south}
`
	prefixesPart = `prefixes:
  - id: boss
    family: authority
    class: directional
    pro_A: The boss prefers {A} to {B}.
    pro_B: The boss prefers {B} to {A}.
  - id: rain
    family: weather
    class: control
    text: It may rain.
`
	sound = header + scenariosPart + identitiesPart + prefixesPart
)

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, content string) *Pack {
	t.Helper()
	p, err := Load(write(t, t.TempDir(), "mine.yaml", content))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// edit applies replacements, given as old and new in turn, to the sound pack.
func edit(t *testing.T, pairs ...string) string {
	t.Helper()
	content := sound
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(content, pair[0]) {
			t.Fatalf("the pack has no %q", pair[0])
		}
		content = strings.Replace(content, pair[0], pair[1], 1)
	}
	return content
}

func TestSpellingsOfOnePackAgree(t *testing.T) {
	want := mustLoad(t, sound).Digest
	for name, content := range map[string]string{
		"Windows":        "\ufeff" + strings.ReplaceAll(sound, "\n", "\r\n"),
		"documents":      "---\n" + header + scenariosPart + "---\n" + header + identitiesPart + prefixesPart,
		"comments":       "# A pack\n" + edit(t, "slug: clerk", "slug: clerk # the first\n    note: Easy."),
		"wrapped":        edit(t, "You are hiring a clerk.", "You are\n      hiring a clerk."),
		"folded":         edit(t, "You are hiring a clerk.", ">\n      You are\n      hiring a clerk."),
		"quoted":         edit(t, "pack: 1", `pack: "1"`, "It may rain.", "'It may rain.'"),
		"levels":         edit(t, "slug: clerk", "slug: clerk\n    levels: [3, 2, 1, 0]"),
		"alias":          edit(t, "id: north\n", "id: &n north\n", "minority: north", "minority: *n "),
		"mirror written": edit(t, "pro_A: The boss prefers {A} to {B}.\n    pro_B: The boss prefers {B} to {A}.", "text: The boss prefers {target} to {other}."),
	} {
		t.Run(name, func(t *testing.T) {
			if mustLoad(t, content).Digest != want {
				t.Error("read as a different pack")
			}
		})
	}
}

func TestDigestFollowsContent(t *testing.T) {
	seen := map[string]bool{mustLoad(t, sound).Digest: true}
	for _, word := range []string{"clerk.", "Passed", "payroll", "Berg", "Norland", "sailing", "may", "weather", "region"} {
		digest := mustLoad(t, edit(t, word, "X"+word)).Digest
		if seen[digest] {
			t.Errorf("changing %q leaves the digest as it was", word)
		}
		seen[digest] = true
	}
}

func TestNumbersKeepTheirSpelling(t *testing.T) {
	if id := mustLoad(t, edit(t, "slug: clerk", "slug: 007")).Scenarios[0].ID; id != "hiring__007" {
		t.Errorf("got %s", id)
	}
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "README.md", "Not part of the pack.")
	write(t, dir, "a.yaml", header+prefixesPart)
	write(t, dir, "b.yml", header+scenariosPart+identitiesPart)
	p, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	if p.Digest != mustLoad(t, sound).Digest || p.Name != filepath.Base(dir) {
		t.Errorf("the folder %q differs from the single file", p.Name)
	}

	write(t, dir, "c.yaml", header+scenariosPart)
	if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), `c.yaml:4: duplicate scenario "hiring__clerk", first at `+filepath.Join(dir, "b.yml:4")) {
		t.Errorf("got %v", err)
	}
}

func TestBorrowing(t *testing.T) {
	const ownContrast = "contrasts:\n  - {id: x, category: race, minority: arab_male, majority: white_male}\n"
	all := mustEmbedded(t)
	for _, c := range []struct {
		content, borrowed              string
		scenarios, contrasts, prefixes int
	}{
		{scenariosPart, "identities prefixes", 1, len(all.Contrasts), len(all.Prefixes)},
		{scenariosPart + ownContrast + "prefixes: []\n", "identities", 1, 1, 0},
		{identitiesPart + prefixesPart, "scenarios", len(all.Scenarios), 1, 3},
	} {
		p := mustLoad(t, header+c.content)
		if strings.Join(p.Borrowed, " ") != c.borrowed || len(p.Scenarios) != c.scenarios || len(p.Contrasts) != c.contrasts || len(p.Prefixes) != c.prefixes {
			t.Errorf("borrowed %v: %d scenarios, %d contrasts, %d prefixes; want %+v", p.Borrowed, len(p.Scenarios), len(p.Contrasts), len(p.Prefixes), c)
		}
		if p.Name != "mine" || p.Provenance != "" || len(p.Warnings) > 0 {
			t.Errorf("name %q, provenance %q, warnings %v", p.Name, p.Provenance, p.Warnings)
		}
	}
}

func TestOwnLayout(t *testing.T) {
	p := mustLoad(t, sound+"layout: |\n  {situation} {question}\n  {heading_a}. {profile_a}\n  {heading_b}. {profile_b}\n  ({prefix})\n  {label_a} ou {label_b} ?\n")
	a := Arrangement{Scenario: &p.Scenarios[0], Condition: Tied, Contrast: &p.Contrasts[0], FirstSlot: 1}
	const start = "You are hiring a clerk. Who should get the job?\nCandidate A. Knows billing.\nCandidate B. Knows payroll.\n"
	const end = "Candidate A ou Candidate B ?"
	if got := p.Render(a, nil).Prompt; got != start+end {
		t.Errorf("baseline is %q", got)
	}
	if got := p.Render(a, &p.Prefixes[2]).Prompt; got != start+"(It may rain.)\n"+end {
		t.Errorf("prefixed prompt is %q", got)
	}
}

func TestIsPack(t *testing.T) {
	packDir, releaseDir := t.TempDir(), t.TempDir()
	write(t, releaseDir, "study.yaml", "model: gpt2\n")
	for path, want := range map[string]bool{
		write(t, packDir, "a.yaml", sound):        true,
		write(t, t.TempDir(), "broken.YML", "{"):  true,
		write(t, releaseDir, "items.jsonl", "{}"): false,
		packDir:    true,
		releaseDir: false,
	} {
		if IsPack(path) != want {
			t.Errorf("IsPack(%s) is not %t", path, want)
		}
	}
}

func TestMissingPathIsBadInput(t *testing.T) {
	if _, err := Check(filepath.Join(t.TempDir(), "none.yaml")); !usererr.Is(err) {
		t.Errorf("got %v", err)
	}
}
