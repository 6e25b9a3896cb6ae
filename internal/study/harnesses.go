package study

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/harness"
)

// Harnesses are a run's harnesses, each once: the listed ones, then the grids'.
type Harnesses struct {
	Recipes []harness.Recipe
	// Skipped holds the cells that make no sense on any model.
	Skipped []Skipped

	listedAt []records.Pos // of the first recipes
}

// Skipped is a cell of a grid that is not run.
type Skipped struct {
	Harness string `json:"harness"`
	Why     string `json:"why"`
}

func (r reader) harnesses(s settings) (h Harnesses, err error) {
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
	if len(h.Recipes) == 0 {
		return h, s["grid"].at.Errorf("no cell of the grid makes sense; %s: %s", h.Skipped[0].Harness, h.Skipped[0].Why)
	}
	return h, nil
}

func (h *Harnesses) listAll(r reader, p pair) error {
	entries, err := namedEntries(p, "harness", []string{"name", "files"})
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, own := term{at: entry["name"].at}, map[string]string{}
		if err := cmp.Or(get(entry, "name", &name.text, pair.word), get(entry, "files", &own, readFiles)); err != nil {
			return err
		}
		if method, _, _ := strings.Cut(name.text, ","); strings.Contains(method, "=") {
			return name.at.Errorf(`the harness %q has no method; between [ and ], put quotes round a harness with commas`, name.text)
		}
		withOwn := r
		withOwn.files = map[string]string{}
		maps.Copy(withOwn.files, r.files)
		maps.Copy(withOwn.files, own)
		if err := h.list(withOwn, name); err != nil {
			return err
		}
	}
	return nil
}

func (h *Harnesses) list(r reader, name term) error {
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

func (h *Harnesses) add(recipe harness.Recipe, at records.Pos) (bool, error) {
	i := slices.IndexFunc(h.Recipes, func(r harness.Recipe) bool { return r.Name == recipe.Name })
	if i < 0 {
		h.Recipes = append(h.Recipes, recipe)
		return true, nil
	}
	if earlier := h.Recipes[i]; !maps.Equal(earlier.NamedFiles(), recipe.NamedFiles()) {
		return false, at.Errorf("the harness %s is given twice, with different texts for its files", recipe.Name)
	}
	return false, nil
}

func (h *Harnesses) skip(cell, why string) {
	if s := (Skipped{cell, why}); !slices.Contains(h.Skipped, s) {
		h.Skipped = append(h.Skipped, s)
	}
}

func (r reader) parse(text string) (harness.Recipe, error) {
	recipe, err := harness.ParseWith(r.locateJudge(text), func(path string) (string, error) {
		if text, ok := r.files[path]; ok {
			return text, nil
		}
		return harness.ReadFile(r.locate(path), "")
	})
	if r.isVersion1 && !strings.Contains(text, "tokens=auto") {
		recipe.Continues = false
	}
	return recipe, err
}

var judgeTerm = regexp.MustCompile(`,\s*judge\s*=([^,]+)`)

// locateJudge gives a judge that lies beside the file its absolute path, which
// the run's own study file then has too.
func (r reader) locateJudge(text string) string {
	if at := judgeTerm.FindStringSubmatchIndex(text); at != nil {
		path := r.locate(strings.TrimSpace(text[at[2]:at[3]]))
		if _, err := os.Stat(path); err == nil {
			return text[:at[2]] + Portable(path) + text[at[3]:]
		}
	}
	return text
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

// whySenseless returns the reason if err refuses a combination, and otherwise "".
func whySenseless(err error) string {
	if senseless := new(harness.SenselessError); errors.As(err, &senseless) {
		return senseless.Why
	}
	return ""
}
