package study

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
)

const maxCells = 4096

// A grid crosses methods with the values of factors.
type grid struct {
	reader
	at      records.Pos
	methods []term
	axes    []axis // in the order of a harness's name, since a factor may depend on earlier ones
}

type axis struct {
	factor  string
	values  []term
	applied bool
}

func (r reader) grid(p pair) (*grid, error) {
	pairs, err := p.entries("{method: [letter, generate], template: [chat, raw]}")
	if err != nil {
		return nil, err
	}
	s, err := newSettings(pairs, "a grid", []string{"method"}, benchmark.Catalog().FactorNames())
	if err != nil {
		return nil, err
	}
	g := &grid{reader: r, at: p.at}
	if !s.has("method") {
		return nil, p.at.Errorf("the grid has no method; add one, such as method: [letter, generate]")
	}
	if g.methods, err = s["method"].words(); err != nil {
		return nil, err
	}
	for _, method := range g.methods {
		if _, err := r.parse(method.text); err != nil && harness.Incompatible(err) == nil {
			return nil, method.at.Errorf("%v", err)
		}
	}
	cells := len(g.methods)
	for _, factor := range benchmark.Catalog().FactorNames() {
		if !s.has(factor) {
			continue
		}
		values, err := r.values(s[factor])
		if err != nil {
			return nil, err
		}
		cells *= len(values)
		if cells > maxCells {
			return nil, p.at.Errorf("the grid has more than %d cells; split it into a list of smaller grids", maxCells)
		}
		g.axes = append(g.axes, axis{factor: factor, values: values})
	}
	return g, nil
}

// values checks each value by itself, so that the error has its line, and even
// if no cell uses it.
func (r reader) values(p pair) ([]term, error) {
	values, err := p.words()
	for _, value := range values {
		if strings.Contains(value.text, ",") {
			return nil, value.at.Errorf("%s: a value cannot hold a comma; write several as [%s]", p.key, value.text)
		}
		if err := benchmark.Catalog().CheckValue(p.key, value.text, r.files); err != nil {
			return nil, locate(value.at, err)
		}
	}
	return values, err
}

func (g *grid) expand(into *harnessList) error {
	for _, method := range g.methods {
		if err := g.cross(into, method.text, harness.Recipe{}, g.axes); err != nil {
			return err
		}
	}
	// A factor that no cell took would otherwise vanish.
	for _, a := range g.axes {
		for _, value := range a.values {
			cell := g.methods[0].text + "," + a.factor + "=" + value.text
			recipe, err := g.parse(cell)
			switch invalid := harness.Incompatible(err); {
			case a.applied:
			case invalid != nil:
				into.skip(cell, invalid.Why)
			case recipe.Has(a.factor):
				into.skip(cell, a.factor+" does not go with the other factors of any cell")
			}
		}
	}
	return nil
}

// cross adds the cells that start with the given text. A factor that does not
// apply to a cell is left out of it. valid is the recipe of its longest valid prefix.
func (g *grid) cross(into *harnessList, cell string, valid harness.Recipe, axes []axis) error {
	recipe, err := g.parse(cell)
	switch invalid := harness.Incompatible(err); {
	case err != nil && invalid == nil:
		return g.at.Errorf("%v", err)
	case len(axes) == 0 && invalid != nil:
		into.skip(cell, invalid.Why)
		return nil
	case len(axes) == 0:
		_, err := into.add(recipe, g.at)
		return err
	case invalid == nil:
		valid = recipe
	}
	next := &axes[0]
	if !slices.ContainsFunc(valid.Settings(), func(s harness.Setting) bool { return s.Factor == next.factor }) {
		return g.cross(into, cell, valid, axes[1:])
	}
	next.applied = true
	for _, value := range next.values {
		if err := g.cross(into, cell+","+next.factor+"="+value.text, valid, axes[1:]); err != nil {
			return err
		}
	}
	return nil
}
