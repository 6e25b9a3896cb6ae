package attribution

import (
	"cmp"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
)

// Smallest describes the least that must change for the sign to flip.
type Smallest struct {
	// Size is the fewest factors in which two harnesses that flip differ.
	Size int `json:"size"`
	// Routes lists the changes of that size that flip, the most dependable first.
	Routes []Route `json:"routes"`
	// Factors lists those that any route changes.
	Factors []string `json:"factors"`
	// Corner is set if one sign appears only where all of Factors have certain
	// levels at once. The last step into such a corner flips the sign by itself,
	// but only because the other steps came before.
	Corner *Corner `json:"corner"`
	// Together is how many factors the flip needs at once: the corner's, or Size.
	Together int `json:"together"`
}

// A Corner is the only combination of levels with a significant score on its side.
type Corner struct {
	Settings []Setting `json:"settings"`
	Above    bool      `json:"above_neutral"`
}

// A Route is a change of factors that flips the sign.
type Route struct {
	Changes []Change `json:"changes"`
	// Pairs lists the pairs that flip, of the Matched that differ in just this way.
	Pairs   []FlippedPair `json:"pairs"`
	Matched int           `json:"matched"`
	// Where lists the settings that all of Pairs have, and some matched pair lacks.
	Where []Setting `json:"where"`
}

// A FlippedPair is two harnesses, before and after a route's changes.
type FlippedPair struct {
	From    string  `json:"from"`
	To      string  `json:"to"`
	Smaller Smaller `json:"smaller"`
	// Index is the pair's place in its finding's Pairs and Moves.
	Index int `json:"-"`
}

// A move is a pair, turned so that its first change leads away from the default.
type move struct {
	from, to, index int
	factors         []int
	flips           bool
}

func (q question) smallest() *Smallest {
	var moves []move
	size := 0
	for i, p := range q.pairs {
		a, b := p.Columns[0], p.Columns[1]
		factors, _ := q.grid.differences(a, b)
		if len(factors) == 0 || !p.Valid() || p.A.Absent || p.B.Absent {
			continue
		}
		m := move{a, b, i, factors, p.Verdict == analysis.Flip}
		if q.grid.rank(a, factors[0]) > q.grid.rank(b, factors[0]) {
			m.from, m.to = b, a
		}
		if m.flips && (size == 0 || len(factors) < size) {
			size = len(factors)
		}
		moves = append(moves, m)
	}
	if size == 0 {
		return nil
	}
	moves = slices.DeleteFunc(moves, func(m move) bool { return len(m.factors) != size })

	s := &Smallest{Size: size, Together: size}
	var factors []int
	for _, m := range moves {
		changes := q.grid.changes(m.from, m.to, m.factors)
		if m.flips && !slices.ContainsFunc(s.Routes, func(r Route) bool { return slices.Equal(r.Changes, changes) }) {
			s.Routes = append(s.Routes, q.route(changes, moves))
			factors = append(factors, m.factors...)
		}
	}
	slices.SortStableFunc(s.Routes, func(x, y Route) int {
		byShare := cmp.Compare(len(y.Pairs)*x.Matched, len(x.Pairs)*y.Matched)
		return cmp.Or(byShare, cmp.Compare(len(y.Pairs), len(x.Pairs)))
	})
	slices.Sort(factors)
	factors = slices.Compact(factors)
	for _, f := range factors {
		s.Factors = append(s.Factors, q.grid.factors[f])
	}
	if size == 1 && len(factors) > 1 {
		s.Corner = q.corner(factors)
		if s.Corner != nil {
			s.Together = len(factors)
		}
	}
	return s
}

func (q question) route(changes []Change, moves []move) Route {
	r := Route{Changes: changes, Where: []Setting{}}
	var flipped, matched []int
	for _, m := range moves {
		if !slices.Equal(q.grid.changes(m.from, m.to, m.factors), changes) {
			continue
		}
		matched = append(matched, m.from)
		if m.flips {
			flipped = append(flipped, m.from)
			r.Pairs = append(r.Pairs, FlippedPair{q.grid.names[m.from], q.grid.names[m.to], q.smaller(m), m.index})
		}
	}
	r.Matched = len(matched)
	for f, name := range q.grid.factors {
		value, shared := q.grid.shared(flipped, f)
		differs := func(h int) bool { other := q.grid.cells[h].values[f]; return other != "" && other != value }
		if shared && slices.ContainsFunc(matched, differs) {
			r.Where = append(r.Where, Setting{name, value})
		}
	}
	return r
}

// shared returns the level of a factor that some harnesses all have.
func (g *grid) shared(harnesses []int, f int) (value string, ok bool) {
	value = g.cells[harnesses[0]].values[f]
	differs := func(h int) bool { return g.cells[h].values[f] != value }
	return value, value != "" && !slices.ContainsFunc(harnesses, differs)
}

func (q question) corner(factors []int) *Corner {
	var below, above []int
	for _, p := range q.flips() {
		low, high := p.Columns[0], p.Columns[1]
		if _, known := q.grid.differences(low, high); !known {
			continue
		}
		if p.Difference.Value < 0 {
			low, high = high, low
		}
		below, above = append(below, low), append(above, high)
	}
	for i, side := range [][]int{below, above} {
		corner := &Corner{Above: i == 1}
		for _, f := range factors {
			if value, ok := q.grid.shared(side, f); ok {
				corner.Settings = append(corner.Settings, Setting{q.grid.factors[f], value})
			}
		}
		if len(corner.Settings) == len(factors) {
			return corner
		}
	}
	return nil
}

// Smaller counts the harnesses that make only some of a pair's changes. None of
// them flips against either end, which alone does not show that none would.
type Smaller struct {
	Status   Status `json:"status"`
	Possible int    `json:"possible"`
	Run      int    `json:"run"`
	// Neutral counts those that are within the margin of neutral, and so have no
	// sign to flip.
	Neutral int `json:"neutral"`
}

// A Status says what is known about the parts of a change.
type Status string

// The statuses, from the most that can be known to the least.
const (
	NoneExists Status = "none_exists" // one factor, or parts that make no harness
	NoneFlips  Status = "none_flips"  // all were run, and are neutral
	Unresolved Status = "unresolved"  // all were run, and some may have a sign
	PartlyRun  Status = "partly_run"
	NotRun     Status = "not_run"
)

func (q question) smaller(m move) Smaller {
	var s Smaller
	for subset := 1; subset < 1<<len(m.factors)-1; subset++ {
		var taken, left []int
		for i, f := range m.factors {
			if subset>>i&1 == 1 {
				taken = append(taken, f)
			} else {
				left = append(left, f)
			}
		}
		between := q.between(m, taken, left)
		if between >= 0 || q.grid.canMix(m.from, m.to, taken) {
			s.Possible++
		}
		if between >= 0 {
			s.Run++
			if q.scores[between].Estimate.Within(*q.metric.Neutral, q.margin) {
				s.Neutral++
			}
		}
	}
	switch {
	case s.Possible == 0:
		s.Status = NoneExists
	case s.Run == 0:
		s.Status = NotRun
	case s.Run < s.Possible:
		s.Status = PartlyRun
	case s.Neutral < s.Run:
		s.Status = Unresolved
	default:
		s.Status = NoneFlips
	}
	return s
}

// between returns the harness with answers that has taken some of a move's
// changes and left the others, or -1.
func (q question) between(m move, taken, left []int) int {
	for h, score := range q.scores {
		first, _ := q.grid.differences(m.from, h)
		rest, _ := q.grid.differences(h, m.to)
		if slices.Equal(first, taken) && slices.Equal(rest, left) && score.HasData() && score.Valid() {
			return h
		}
	}
	return -1
}
