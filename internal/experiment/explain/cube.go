package explain

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A set holds some of a cube's factors, a bit each.
type set uint

// A cube holds the harnesses between A and B. Its corner for a set of factors has
// B's value for those, and A's for the others.
type cube struct {
	factors []factor
	corners []*corner // by set
}

// A factor is one in which A and B differ. A side's value is "" if it does not apply there.
type factor struct {
	name string
	a, b harness.Setting
}

// A corner is one harness of the cube.
type corner struct {
	recipe harness.Recipe
	// name is the recipe's, or else spells out a harness that does not exist.
	name string
	// excluded says why the corner is in no order, and invalid that its score is the reason.
	excluded string
	invalid  bool

	bound   *harness.Harness       // nil for A and B
	answers map[string]task.Answer // by item; nil until they are known
	// sums and score are nil until it is scored.
	sums  *analysis.Sums
	score *scores.Score
}

// mostFactors bounds a cube at 256 corners.
const mostFactors = 8

// newCube spans the factors in which a and b differ.
//
// A setting that applies to only one side, such as calibrate=prior to letter, is a
// factor too unless it is the default. Corners that have it under the other method
// do not exist, so it changes only while it applies, and the method is not credited with it.
func newCube(a, b harness.Recipe) (*cube, error) {
	c := &cube{}
	var common []harness.Setting
	for _, name := range append([]string{"method"}, benchmark.Catalog().FactorNames()...) {
		f := factor{name, a.Setting(name), b.Setting(name)}
		chosen := isChosen(a, name) || isChosen(b, name)
		switch {
		case f.a == f.b && chosen:
			common = append(common, f.a)
		case f.a == f.b:
		case f.a.Value == f.b.Value:
			return nil, usererr.Errorf("%s and %s hold different versions of the file %s, so the harnesses "+
				"between them could not be told apart; run one again with the file under another name",
				a.Name, b.Name, f.a.Value)
		case chosen || f.a.Value != "" && f.b.Value != "":
			c.factors = append(c.factors, f)
		}
	}
	if len(c.factors) == 0 {
		return nil, usererr.Errorf("%s and %s have the same settings, so no factor can explain their difference",
			a.Name, b.Name)
	}
	if len(c.factors) > mostFactors {
		return nil, usererr.Errorf("%s and %s differ in %d factors (%s), and explain takes at most %d; "+
			"name a closer pair with --harness", a.Name, b.Name, len(c.factors), c.label(c.all()), mostFactors)
	}
	c.corners = []*corner{{recipe: a, name: a.Name}}
	for s := set(1); s < c.all(); s++ {
		c.corners = append(c.corners, c.newCorner(a, b, common, s))
	}
	c.corners = append(c.corners, &corner{recipe: b, name: b.Name})
	return c, nil
}

// isChosen reports whether a recipe has another value for a factor than the default.
func isChosen(r harness.Recipe, factor string) bool {
	return r.Has(factor) || factor == "tokens" && r.HasUnnamedLimit()
}

func (c *cube) newCorner(a, b harness.Recipe, common []harness.Setting, s set) *corner {
	base := a.Base()
	if c.factors[0].name == "method" && s&1 != 0 {
		base = b.Base()
	}
	settings := slices.Clone(common)
	for i, f := range c.factors {
		setting := f.a
		if s&(1<<i) != 0 {
			setting = f.b
		}
		if setting.Value != "" && setting.Value != base.Get(f.name) {
			settings = append(settings, setting)
		}
	}
	recipe, err := base.With(settings...)
	made := &corner{recipe: recipe, name: recipe.Name}
	if err != nil {
		made.name = "A with B's " + c.label(s)
		made.exclude(err)
	}
	return made
}

// exclude takes out a corner that cannot be run.
func (c *corner) exclude(err error) {
	c.excluded = err.Error()
	if incompatible := harness.Incompatible(err); incompatible != nil {
		c.name, c.excluded = incompatible.Harness, incompatible.Why
	}
}

func (c *cube) all() set { return 1<<len(c.factors) - 1 }

func (c *cube) usable(s set) bool { return c.corners[s].excluded == "" }

// members lists a set's factors.
func (c *cube) members(s set) (members []factor) {
	for i, f := range c.factors {
		if s&(1<<i) != 0 {
			members = append(members, f)
		}
	}
	return members
}

// label reads like "method+wording".
func (c *cube) label(s set) string {
	var names []string
	for _, f := range c.members(s) {
		names = append(names, f.name)
	}
	return strings.Join(names, "+")
}

// A game is the split of a difference among players: factors, or sets of those that
// can only change together.
//
// A player's Shapley value (Shapley 1953) is the change in the score when it goes from
// A's value to B's, averaged over the orders in which the players can change. Here only
// the orders whose every corner is usable count, each alike, as in Faigle and Kern (1992).
// Each order's changes add up to B − A, and so the values do.
type game struct {
	players []set
	// weights gives each player's value as a weighted sum of the corners' scores.
	weights []map[set]float64
	orders  int
	// corners lists those on any order, A first and B last.
	corners []set
}

// newGame returns the game on the usable corners of a cube whose last is all.
func newGame(all set, usable func(set) bool) game {
	g := game{players: finestSteps(all, usable)}
	// from counts the usable paths from A to a corner, and to those from there to B.
	from, to := map[set]int{0: 1}, map[set]int{all: 1}
	for s := set(0); s <= all; s++ {
		for _, player := range g.players {
			if s&player == 0 && usable(s|player) {
				from[s|player] += from[s]
			}
			if back := all - s; back&player == player && usable(back&^player) {
				to[back&^player] += to[back]
			}
		}
	}
	g.orders = from[all]
	g.weights = make([]map[set]float64, len(g.players))
	for i := range g.weights {
		g.weights[i] = map[set]float64{}
	}
	for s := set(0); s <= all; s++ {
		if from[s]*to[s] == 0 {
			continue
		}
		g.corners = append(g.corners, s)
		for i, player := range g.players {
			if through := from[s] * to[s|player]; s&player == 0 && through > 0 {
				g.weights[i][s|player] += float64(through) / float64(g.orders)
				g.weights[i][s] -= float64(through) / float64(g.orders)
			}
		}
	}
	return g
}

// finestSteps returns the steps of a longest path of usable corners from A to B. They
// are the single factors if any order of those is usable.
func finestSteps(all set, usable func(set) bool) []set {
	paths := map[set][]set{0: nil}
	for s := set(1); s <= all; s++ {
		for before := set(0); before < s && usable(s); before++ {
			if path, reached := paths[before]; reached && before&s == before && len(path) >= len(paths[s]) {
				paths[s] = append(slices.Clone(path), s&^before)
			}
		}
	}
	return slices.Sorted(slices.Values(paths[all]))
}
