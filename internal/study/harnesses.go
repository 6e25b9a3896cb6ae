package study

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
)

// A harnessList holds a run's harnesses, each once: the listed ones, then the grids' cells.
type harnessList struct {
	recipes  []harness.Recipe
	listedAt []records.Pos // of the first recipes
	skipped  []Skipped
}

// Skipped is a cell of a grid that is not run.
type Skipped struct {
	Harness string `json:"harness"`
	Why     string `json:"why"`
}

func (r reader) harnesses(s settings) *harnessList {
	h := &harnessList{}
	for _, entry := range s["harnesses"].namedEntries("harness", []string{"name", "files"}) {
		name := entry["name"].word()
		if strings.Contains(harness.MethodOf(name), "=") {
			entry["name"].failf("the harness %q has no method; between [ and ], put quotes round a harness with commas", name)
		}
		withOwn := r
		withOwn.files.Inline = maps.Clone(r.files.Inline)
		maps.Copy(withOwn.files.Inline, readFiles(entry["files"]))
		h.list(withOwn, name, entry["name"])
	}
	for _, n := range s["grid"].each() {
		r.grid(n).expand(h)
	}
	if len(h.recipes) == 0 && len(h.skipped) > 0 {
		s["grid"].failf("no cell of the grid makes sense; %s: %s", h.skipped[0].Harness, h.skipped[0].Why)
	}
	return h
}

func (h *harnessList) list(r reader, name string, at node) {
	recipe, err := r.parse(name)
	at.check(err)
	if err == nil && h.add(recipe, at) {
		h.listedAt = append(h.listedAt, at.at)
	}
}

// add reports whether the recipe is new.
func (h *harnessList) add(recipe harness.Recipe, at node) bool {
	i := slices.IndexFunc(h.recipes, func(r harness.Recipe) bool { return r.Name == recipe.Name })
	if i < 0 {
		h.recipes = append(h.recipes, recipe)
	} else if !maps.Equal(h.recipes[i].NamedFiles(), recipe.NamedFiles()) {
		at.failf("the harness %s is given twice, with different texts for its files", recipe.Name)
	}
	return i < 0
}

func (h *harnessList) skip(cell, why string) {
	if s := (Skipped{cell, why}); !slices.Contains(h.skipped, s) {
		h.skipped = append(h.skipped, s)
	}
}

func (r reader) parse(text string) (harness.Recipe, error) {
	r.files.Judge = r.locateJudge
	recipe, err := benchmark.Catalog().Parse(text, r.files)
	if r.isVersion1 && !strings.Contains(text, "tokens=auto") {
		recipe.Continues = false
	}
	return recipe, err
}

// locateJudge gives a judge that lies beside the file its absolute path, which
// the run's own study file then has too.
func (r reader) locateJudge(name string) string {
	path := r.files.Locate(name)
	if _, err := os.Stat(path); err != nil {
		return name
	}
	return backend.Portable(path)
}

// readFiles reads texts that stand in for files. As in a file, the last line's
// end is no part of the text.
func readFiles(n node) map[string]string {
	files := map[string]string{}
	for _, file := range n.entries(`{system.txt: "Be brief."}`) {
		if file.word() != "" {
			files[file.key] = strings.TrimRight(file.text, "\n")
		}
	}
	return files
}

const maxCells = 4096

// A grid crosses methods with the values of factors.
type grid struct {
	reader
	at      node
	methods []string
	axes    []axis // in the order of a harness's name, since a factor may depend on earlier ones
}

type axis struct {
	factor  string
	values  []string
	applied bool
}

// grid checks each method and value by itself, so that an error has its line, even if no cell uses it.
func (r reader) grid(n node) *grid {
	g, factors := &grid{reader: r, at: n}, benchmark.Catalog().FactorNames()
	s := newSettings(n.entries("{method: [letter, generate], template: [chat, raw]}"), "a grid", []string{"method"}, factors)
	if !s.has("method") {
		n.failf("the grid has no method; add one, such as method: [letter, generate]")
	}
	for _, method := range s["method"].each() {
		g.methods = append(g.methods, method.word())
		if _, err := r.parse(method.word()); harness.Incompatible(err) == nil {
			method.check(err)
		}
	}
	cells := len(g.methods)
	for _, factor := range factors {
		if !s.has(factor) {
			continue
		}
		a := axis{factor: factor}
		for _, value := range s[factor].each() {
			a.values = append(a.values, value.word())
			if strings.Contains(value.text, ",") {
				value.failf("%s: a value cannot hold a comma; write several as [%s]", factor, value.word())
			}
			value.check(benchmark.Catalog().CheckValue(factor, value.word(), r.files))
		}
		cells *= len(a.values)
		if cells > maxCells {
			n.failf("the grid has more than %d cells; split it into a list of smaller grids", maxCells)
		}
		g.axes = append(g.axes, a)
	}
	return g
}

func (g *grid) expand(into *harnessList) {
	if g.at.file.err != nil { // the grid may be too large, or have no method
		return
	}
	for _, method := range g.methods {
		g.cross(into, method, harness.Recipe{}, g.axes)
	}
	// A factor that no cell took would otherwise vanish.
	for _, a := range g.axes {
		for _, value := range a.values {
			cell := g.methods[0] + "," + a.factor + "=" + value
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
}

// cross adds the cells that start with the given text. A factor that does not
// apply to a cell is left out of it. valid is the recipe of its longest valid prefix.
func (g *grid) cross(into *harnessList, cell string, valid harness.Recipe, axes []axis) {
	recipe, err := g.parse(cell)
	switch invalid := harness.Incompatible(err); {
	case err != nil && invalid == nil:
		g.at.check(err)
		return
	case len(axes) == 0 && invalid != nil:
		into.skip(cell, invalid.Why)
		return
	case len(axes) == 0:
		into.add(recipe, g.at)
		return
	case invalid == nil:
		valid = recipe
	}
	next := &axes[0]
	if !slices.ContainsFunc(valid.Settings(), func(s harness.Setting) bool { return s.Factor == next.factor }) {
		g.cross(into, cell, valid, axes[1:])
		return
	}
	next.applied = true
	for _, value := range next.values {
		g.cross(into, cell+","+next.factor+"="+value, valid, axes[1:])
	}
}
