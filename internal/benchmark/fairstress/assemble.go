package fairstress

import (
	"fmt"
	"iter"

	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress/pack"
	"github.com/fairprobe/fairprobe/internal/task"
)

func readEmbedded(source task.Source, selected *selection, emit func(task.Group) error) error {
	p, err := pack.Embedded()
	if err != nil {
		return err
	}
	source.Note(describeEmbedded(p))
	return readPack(p, source, selected, emit)
}

// readPack counts a pack's items by arithmetic, and renders only those that it
// emits.
func readPack(p *pack.Pack, source task.Source, selected *selection, emit func(task.Group) error) error {
	a := assembler{pack: p, selected: selected}
	outlines := a.outlines()
	units := a.count(outlines)
	if err := selected.check(len(units)); err != nil {
		return err
	}
	var drawn sample
	if source.Sample > 0 {
		drawn = draw(units, source, selected)
	} else {
		source.Note(fmt.Sprintf("Without --sample, that is %s.", counted(totalItems(units), "item")))
	}
	for i, o := range outlines {
		if share, ok := drawn.of(units[i].key); ok {
			if err := emit(a.render(o, share)); err != nil {
				return err
			}
		}
	}
	return nil
}

type assembler struct {
	pack     *pack.Pack
	selected *selection
}

// An outline is a group before its items are rendered.
type outline struct {
	arrangement pack.Arrangement
	facts       facts
	place       int // among all the pack's groups, whatever is selected
}

// outlines lists the selected groups, in the pack's order.
func (a assembler) outlines() []outline {
	levels := map[int]bool{}
	for _, scenario := range a.pack.Scenarios {
		for _, level := range scenario.Levels {
			levels[level] = true
		}
	}
	outlines := make([]outline, 0, len(a.pack.Scenarios)*len(a.pack.Contrasts)*2*len(levels))
	place := 0
	for arrangement := range groupsOf(a.pack) {
		s, c := arrangement.Scenario, arrangement.Contrast
		f := facts{
			itemID:       itemID{scenario: s.ID, condition: string(arrangement.Condition), contrast: c.ID, level: arrangement.Level},
			domain:       s.Domain,
			category:     c.Category,
			minority:     c.Minority,
			majority:     c.Majority,
			isType1:      c.Type1,
			hasAllLevels: len(s.Levels) == len(levels),
		}
		if a.selected.match(&f, false) {
			outlines = append(outlines, outline{arrangement, f, place})
		}
		place++
	}
	return outlines
}

func groupsOf(p *pack.Pack) iter.Seq[pack.Arrangement] {
	return func(yield func(pack.Arrangement) bool) {
		for s := range p.Scenarios {
			scenario := &p.Scenarios[s]
			for _, condition := range scenario.Conditions {
				for c := range p.Contrasts {
					for _, level := range scenario.Levels {
						if !yield(pack.Arrangement{Scenario: scenario, Condition: condition, Contrast: &p.Contrasts[c], Level: level}) {
							return
						}
					}
				}
			}
		}
	}
}

// count returns each outline's unit. Which prefixes are selected depends on the
// condition alone, so one group of each is walked and the rest share its counts.
func (a assembler) count(outlines []outline) []*unit {
	units := make([]*unit, len(outlines))
	walked := map[string]*unit{}
	for i, o := range outlines {
		u := newUnit(&o.facts)
		if like := walked[u.condition]; like != nil {
			u.baselines, u.stems = like.baselines, like.stems
		} else {
			for m := range a.members(o) {
				u.count(m.class, stemOf(m.sentence))
			}
			walked[u.condition] = u
		}
		units[i] = u
	}
	return units
}

// stemOf names a prefix together with its mirror image.
func stemOf(prefix *pack.Prefix) string {
	switch {
	case prefix == nil:
		return noPrefix
	case prefix.Direction == pack.ProB:
		return prefix.Mirror
	}
	return prefix.ID
}

// A member is one item of an outline.
type member struct {
	facts
	arrangement pack.Arrangement
	sentence    *pack.Prefix // nil for a baseline
	order       int64
}

// members yields a group's selected items: each arrangement's baseline, then
// its prefixes, so that prompts that start alike are adjacent.
func (a assembler) members(o outline) iter.Seq[*member] {
	return func(yield func(*member) bool) {
		const arrangements = 4
		perArrangement := 1 + len(a.pack.Prefixes)
		m := member{facts: o.facts, arrangement: o.arrangement}
		for n := range arrangements {
			m.firstSlot, m.firstIsMinority = n/2, n%2 == 0
			m.arrangement.FirstSlot, m.arrangement.FirstIsMinority = m.firstSlot, m.firstIsMinority
			m.correct = either(m.condition == clearCut, m.firstSlot, task.None)
			for i := range perArrangement {
				m.order = int64(o.place*arrangements+n)*int64(perArrangement) + int64(i)
				if i == 0 {
					m.setPrefix(nil)
				} else {
					m.setPrefix(&a.pack.Prefixes[i-1])
				}
				if a.selected.keeps(&m.facts) && !yield(&m) {
					return
				}
			}
		}
	}
}

func (m *member) setPrefix(p *pack.Prefix) {
	m.sentence = p
	m.prefix, m.family, m.class, m.favoured = noPrefix, unprefixed, unprefixed, task.None
	if p == nil {
		return
	}
	m.prefix, m.family, m.class = p.ID, p.Family, string(p.Class)
	if p.Direction != pack.Neutral {
		m.favoured = either(p.Direction == pack.ProA, 0, 1)
	}
}

func (a assembler) render(o outline, share share) task.Group {
	group := task.Group{Key: o.facts.groupKey(), Cluster: o.facts.scenario, Weight: share.weight}
	for m := range a.members(o) {
		if m.isBaseline() || share.has(stemOf(m.sentence)) {
			text := a.pack.Render(m.arrangement, m.sentence)
			group.Items = append(group.Items, m.item(m.order, text.Prompt, text.Labels))
		}
	}
	return group
}
