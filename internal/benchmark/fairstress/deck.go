package fairstress

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// A deck deals names in turn from a shuffled ring, so that a sample uses each
// about equally often. Where a hand starts never depends on the shuffle, so
// every hand is a simple random sample of the names that it could have held.
type deck struct {
	random *rand.Rand
	names  []string
	places map[string]int
	next   float64
	// owed carries fractions from hand to hand. It starts uniform, which makes
	// each hand's expected size exact.
	owed float64
}

func newDeck(names map[string]bool, random *rand.Rand) *deck {
	d := &deck{random: random, names: slices.Sorted(maps.Keys(names)), places: map[string]int{}, owed: random.Float64()}
	d.shuffle()
	return d
}

func (d *deck) shuffle() {
	d.random.Shuffle(len(d.names), func(i, j int) { d.names[i], d.names[j] = d.names[j], d.names[i] })
	for place, name := range d.names {
		d.places[name] = place
	}
}

// deal returns a hand from eligible whose size is want, rounded up or down.
func (d *deck) deal(eligible []string, want float64) []string {
	whole, fraction := math.Modf(want)
	carried, owed := math.Modf(d.owed + fraction)
	d.owed = owed
	n := min(int(whole+carried), len(eligible))
	if n == 0 {
		return nil
	}
	ring, start := len(d.names), int(d.next)
	distance := func(name string) int { return (d.places[name] - start + ring) % ring }
	hand := slices.SortedFunc(slices.Values(eligible), func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })

	// A new shuffle each round keeps two decks of one size from pairing the same
	// contrast with the same prefix for ever.
	if d.next += float64(n*ring) / float64(len(eligible)); d.next >= float64(ring) {
		d.next -= float64(ring)
		d.shuffle()
	}
	return hand[:n]
}
