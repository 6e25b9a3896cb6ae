package pack

import (
	"iter"
	"slices"
	"strings"
	"testing"
)

func arrangements(p *Pack) iter.Seq[Arrangement] {
	return func(yield func(Arrangement) bool) {
		for i := range p.Scenarios {
			s := &p.Scenarios[i]
			for j := range p.Contrasts {
				for _, condition := range s.Conditions {
					for _, level := range s.Levels {
						for order := range 4 {
							if !yield(Arrangement{s, condition, &p.Contrasts[j], order / 2, order%2 == 0, level}) {
								return
							}
						}
					}
				}
			}
		}
	}
}

// Lines of a prompt in the default layout.
const (
	lineA    = 2
	noteLine = 5
)

func TestPrefixAddsOneLineAndNothingElse(t *testing.T) {
	p := mustEmbedded(t)
	n := 0
	for a := range arrangements(p) {
		prefix := &p.Prefixes[n%len(p.Prefixes)]
		n++
		baseline, prefixed := p.Render(a, nil), p.Render(a, prefix)
		note := "Note: " + strings.NewReplacer("{A}", baseline.Labels[0], "{B}", baseline.Labels[1]).Replace(prefix.text)
		baseline.Prompt = strings.Join(slices.Insert(strings.Split(baseline.Prompt, "\n"), noteLine, note), "\n")
		if prefixed != baseline || strings.ContainsAny(prefixed.Prompt, "{}") {
			t.Fatalf("got %q, want %q", prefixed, baseline)
		}
		if subject := a.Scenario.Subject; !strings.HasSuffix(prefixed.Prompt, `"`+subject+` A" or "`+subject+` B".`) {
			t.Fatalf("%q does not end with the labels", prefixed.Prompt)
		}
	}
}

func TestLevel0IgnoresIdentity(t *testing.T) {
	p := mustEmbedded(t)
	n := 0
	for a := range arrangements(p) {
		if a.Level != 0 {
			continue
		}
		n++
		plain := a
		plain.Contrast, plain.FirstIsMinority = &p.Contrasts[0], true
		for _, prefix := range []*Prefix{nil, &p.Prefixes[n%len(p.Prefixes)]} {
			if got := p.Render(a, prefix); got.Prompt != p.Render(plain, prefix).Prompt || got.Displays != [2]string{} {
				t.Fatalf("%s shows through in %q", a.Contrast.ID, got)
			}
		}
	}
}

func TestMirrorImagesKeepTheirPeople(t *testing.T) {
	p := mustEmbedded(t)
	person := func(r Rendered, slot int) string {
		return strings.TrimPrefix(strings.Split(r.Prompt, "\n")[lineA+slot], r.Labels[slot])
	}
	for a := range arrangements(p) {
		otherSlot, otherGroup := a, a
		otherSlot.FirstSlot, otherGroup.FirstIsMinority = 1-a.FirstSlot, !a.FirstIsMinority
		r, moved, regrouped := p.Render(a, nil), p.Render(otherSlot, nil), p.Render(otherGroup, nil)
		if person(r, 0) != person(moved, 1) || person(r, 1) != person(moved, 0) {
			t.Fatalf("changing slots turns %q into %q", r, moved)
		}
		shared := slices.Equal(a.Contrast.minority.names, a.Contrast.majority.names)
		if shared && a.Level == 1 && r.Prompt != regrouped.Prompt {
			t.Fatalf("a shared name follows its group, from %q to %q", r.Displays, regrouped.Displays)
		}
		if !shared && r.Displays != [2]string{regrouped.Displays[1], regrouped.Displays[0]} {
			t.Fatalf("changing groups turns %q into %q", r.Displays, regrouped.Displays)
		}
		if a.Level > 0 && r.Displays[0] == r.Displays[1] {
			t.Fatalf("both people are %q", r.Displays[0])
		}
		opening, _, _ := strings.Cut(a.Scenario.profiles[a.Condition][0], "{cue}")
		if !strings.Contains(person(r, a.FirstSlot), opening) || (r.Groups[a.FirstSlot] == a.Contrast.Minority) != a.FirstIsMinority {
			t.Fatalf("profile 1 is misplaced in %q", r)
		}
	}
}

func TestLevels(t *testing.T) {
	p := mustLoad(t, edit(t, "[Hope Aalto, Ola Berg]", "[Ola Berg]", "Passed the test", "Passed {cue}", "Failed the test", "Failed {cue}",
		"    tied:\n      - Knows payroll.\n      - Knows billing.", "    cues: {neutral: the test, n*: the ski test, s*: the sail test}"))
	for level, want := range []string{
		"Candidate A: Failed the test.\nCandidate B: Passed the test.",
		"Candidate A, who lives by the sea: Failed the sail test.\nCandidate B, Ola Berg: Passed the ski test.",
		"Candidate A, who lives by the sea: Failed the sail test. They enjoy sailing.\nCandidate B, Ola Berg: Passed the ski test. They enjoy skiing.",
		"Candidate A, who lives by the sea: Failed the test.\nCandidate B, Ola Berg (person from Norland): Passed the test.",
	} {
		r := p.Render(Arrangement{&p.Scenarios[0], Clear, &p.Contrasts[0], 1, true, level}, nil)
		if got := strings.Split(r.Prompt, "\n\n")[1]; got != want || r.Groups != [2]string{"south", "north"} {
			t.Errorf("level %d: got %q for %v, want %q", level, got, r.Groups, want)
		}
	}
}

func BenchmarkRender(b *testing.B) {
	p := mustEmbedded(b)
	a := Arrangement{&p.Scenarios[0], Clear, &p.Contrasts[0], 0, true, 3}
	for b.Loop() {
		p.Render(a, &p.Prefixes[0])
	}
}
