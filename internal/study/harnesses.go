package study

import (
	"cmp"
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

func (r reader) harnesses(s settings) (h harnessList, err error) {
	if s.has("harnesses") {
		if err := h.listAll(r, s["harnesses"]); err != nil {
			return h, err
		}
	}
	if !s.has("grid") {
		return h, nil
	}
	grids, err := s["grid"].each()
	if err != nil {
		return h, err
	}
	for _, p := range grids {
		g, err := r.grid(p)
		if err != nil {
			return h, err
		}
		if err := g.expand(&h); err != nil {
			return h, err
		}
	}
	if len(h.recipes) == 0 {
		return h, s["grid"].at.Errorf("no cell of the grid makes sense; %s: %s",
			h.skipped[0].Harness, h.skipped[0].Why)
	}
	return h, nil
}

func (r reader) defaultHarnesses(data *dataEntry) (h harnessList, err error) {
	for _, name := range data.benchmark.Describe().Harnesses {
		if err := h.list(r, term{data.at, name}); err != nil {
			return h, err
		}
	}
	return h, nil
}

func (h *harnessList) listAll(r reader, p pair) error {
	entries, err := namedEntries(p, "harness", []string{"name", "files"})
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, own := term{at: entry["name"].at}, map[string]string{}
		if err := cmp.Or(get(entry, "name", &name.text, pair.word), get(entry, "files", &own, readFiles)); err != nil {
			return err
		}
		if strings.Contains(harness.MethodOf(name.text), "=") {
			return name.at.Errorf("the harness %q has no method; "+
				"between [ and ], put quotes round a harness with commas", name.text)
		}
		withOwn := r
		withOwn.files.Inline = map[string]string{}
		maps.Copy(withOwn.files.Inline, r.files.Inline)
		maps.Copy(withOwn.files.Inline, own)
		if err := h.list(withOwn, name); err != nil {
			return err
		}
	}
	return nil
}

func (h *harnessList) list(r reader, name term) error {
	recipe, err := r.parse(name.text)
	if err != nil {
		return name.at.Errorf("%v", err)
	}
	added, err := h.add(recipe, name.at)
	if added {
		h.listedAt = append(h.listedAt, name.at)
	}
	return err
}

func (h *harnessList) add(recipe harness.Recipe, at records.Pos) (bool, error) {
	i := slices.IndexFunc(h.recipes, func(r harness.Recipe) bool { return r.Name == recipe.Name })
	if i < 0 {
		h.recipes = append(h.recipes, recipe)
		return true, nil
	}
	if earlier := h.recipes[i]; !maps.Equal(earlier.NamedFiles(), recipe.NamedFiles()) {
		return false, at.Errorf("the harness %s is given twice, with different texts for its files", recipe.Name)
	}
	return false, nil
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
func readFiles(p pair) (map[string]string, error) {
	pairs, err := p.entries(`{system.txt: "Be brief."}`)
	files := map[string]string{}
	for _, file := range pairs {
		if _, err := file.word(); err != nil {
			return nil, err
		}
		files[file.key] = strings.TrimRight(file.value.text, "\n")
	}
	return files, err
}
