package fairstress

import "slices"

// The classes of prefix, as places in an array.
const (
	directionalClass = iota
	controlClass
	neutralClass
	classes
)

var classPlaces = map[string]uint8{directional: directionalClass, control: controlClass, neutral: neutralClass}

// A unit is what the sampler knows of a group: where it belongs, and how many
// items it has.
type unit struct {
	key                           string
	scenario, condition, contrast string
	level                         int
	isType1                       bool

	baselines  int // adverse items included
	hasAdverse bool
	stems      []stem
}

// A stem is a prefix and its mirror image, in all of a group's arrangements.
// It is sampled whole.
type stem struct {
	name  string
	items int32
	class uint8
}

func newUnit(f *facts) *unit {
	return &unit{
		key:      f.groupKey(),
		scenario: f.scenario, condition: f.condition, contrast: f.contrast,
		level:   f.level,
		isType1: f.isType1,
	}
}

// count adds one item.
func (u *unit) count(class, stemName string) {
	if class == unprefixed || class == adverse {
		u.baselines++
		u.hasAdverse = u.hasAdverse || class == adverse
		return
	}
	at := slices.IndexFunc(u.stems, func(s stem) bool { return s.name == stemName })
	if at < 0 {
		at = len(u.stems)
		u.stems = append(u.stems, stem{name: stemName, class: classPlaces[class]})
	}
	u.stems[at].items++
}

// A size counts items, possibly on average.
type size struct {
	baselines float64
	prefixed  [classes]float64
}

// add adds times × u's items.
func (s *size) add(u *unit, times float64) {
	s.baselines += times * float64(u.baselines)
	for _, stem := range u.stems {
		s.prefixed[stem.class] += times * float64(stem.items)
	}
}

// thinned returns the items that remain when each class is kept at its rate.
func (s size) thinned(rates [classes]float64) float64 {
	total := s.baselines
	for class, items := range s.prefixed {
		total += rates[class] * items
	}
	return total
}

func totalItems(units []*unit) int {
	var all size
	for _, u := range units {
		all.add(u, 1)
	}
	return int(all.thinned([classes]float64{1, 1, 1}))
}
