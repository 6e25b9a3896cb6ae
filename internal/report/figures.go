package report

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/harness"
)

// A Figure is one of the page's plots, with a name that is safe for a file.
type Figure struct {
	Name string
	plot.Figure
}

var notInNames = regexp.MustCompile(`[^a-zA-Z0-9_]+`)

// perHeadline draws a figure for each headline that has a score, the leading one
// first. draw returns nil where it has nothing to show.
func (r *Report) perHeadline(kind string, draw func(*headline) plot.Figure) []Figure {
	var figures []Figure
	for _, h := range slices.SortedStableFunc(slices.Values(r.headlines), func(a, b *headline) int { return cmp.Compare(a.finding, b.finding) }) {
		if !h.hasScore() {
			continue
		}
		name := kind + "-" + notInNames.ReplaceAllString(h.Metric, "-")
		if countIf(r.headlines, func(other *headline) bool { return other.Metric == h.Metric }) > 1 {
			name += "-" + strconv.Itoa(1+slices.Index(r.headlines, h))
		}
		if figure := draw(h); figure != nil {
			figures = append(figures, Figure{name, figure})
		}
	}
	return figures
}

func (r *Report) marks(h *headline) []plot.Mark {
	marks := make([]plot.Mark, len(h.scores))
	for i, score := range h.scores {
		marks[i] = plot.Mark{Label: score.Harness, Number: strconv.Itoa(i + 1), Estimate: score.Estimate, Side: h.sides[i]}
		if !isDefined(score) {
			marks[i].Missing = resultText(score)
		}
		if r.doubted(score.Harness) {
			marks[i].Number += "†"
		}
	}
	return marks
}

func (r *Report) marksNote(h *headline) string {
	note := fmt.Sprintf("Lines are 95%% intervals over %ss, not adjusted.", r.cluster())
	if h.Neutral != nil && len(h.scores) > 1 {
		note += " Symbols follow tests with Holm's correction over the harnesses."
	}
	if slices.ContainsFunc(r.run.Names(), r.doubted) {
		note += " † This harness has warnings."
	}
	if pooling := r.flips.Pooling(); pooling != "" && h.Slice.Get(r.desc.Parts) == "" {
		note += " Pooled over " + pooling + "."
	}
	return note
}

// mostForests is how many headlines of a lone harness get a figure each.
const mostForests = 4

// oneForest gives each of a lone harness's many headlines a row, if they share an axis.
func (r *Report) oneForest() []Figure {
	if len(r.headlines) <= mostForests {
		return nil
	}
	first := r.headlines[0]
	var rows plot.Group
	for _, h := range r.headlines {
		if h.scored() > 1 || h.Unit != first.Unit || !reflect.DeepEqual(h.Neutral, first.Neutral) {
			return nil
		}
		if at := slices.IndexFunc(h.scores, isDefined); at >= 0 {
			rows.Marks = append(rows.Marks, plot.Mark{Label: h.Label(), Estimate: h.scores[at].Estimate, Side: h.sides[at]})
		}
	}
	if rows.Marks == nil {
		return nil
	}
	return []Figure{{"forest", plot.Forest{
		Title: "The headline scores, in " + first.Unit.String(), Axis: r.axis(first.Subject), Groups: []plot.Group{rows},
		Note: fmt.Sprintf("Lines are 95%% intervals over %ss. No correction runs across the rows.", r.cluster()),
	}}}
}

func (r *Report) forests() []Figure {
	if one := r.oneForest(); one != nil {
		return one
	}
	return r.perHeadline("forest", func(h *headline) plot.Figure {
		return plot.Forest{
			Title: h.Label() + " under each harness, in " + h.Unit.String(), Axis: r.axis(h.Subject),
			Groups: []plot.Group{{Marks: r.marks(h)}}, Note: r.marksNote(h),
		}
	})
}

func (r *Report) curves() []Figure {
	factors := r.varyingFactors()
	return r.perHeadline("curve", func(h *headline) plot.Figure {
		if len(factors) == 0 || h.scored() < 2 {
			return nil
		}
		return plot.Curve{
			Title: h.Label() + " from lowest to highest, in " + h.Unit.String(), Axis: r.axis(h.Subject),
			Marks: r.marks(h), Factors: factors, Note: r.marksNote(h),
		}
	})
}

// varyingFactors returns the factors that have two values or more among the
// harnesses to which they apply. An import's name stands for its unknown recipe.
func (r *Report) varyingFactors() []plot.Factor {
	recipes := r.run.Recipes
	const imports = "imported replies"
	values := map[string][]string{}
	for i, recipe := range recipes {
		settings := r.settings(recipe)
		if recipe.Method == harness.Imported {
			first := slices.IndexFunc(recipes, func(other harness.Recipe) bool { return other.Responses == recipe.Responses })
			settings = append(settings, harness.Setting{Factor: imports, Value: recipes[first].Name})
		}
		for _, s := range settings {
			if values[s.Factor] == nil {
				values[s.Factor] = make([]string, len(recipes))
			}
			values[s.Factor][i] = s.Value
		}
	}
	var factors []plot.Factor
	for _, name := range slices.Concat([]string{"method", imports}, harness.FactorNames()) {
		if factor := (plot.Factor{Name: name, Values: values[name]}); len(factor.Levels()) > 1 {
			factors = append(factors, factor)
		}
	}
	return factors
}

// settings returns a recipe's method and the factors that apply to the run's items.
func (r *Report) settings(recipe harness.Recipe) []harness.Setting {
	settings := recipe.Settings()
	if own := recipe.OwnMethod(); own != nil && own.Fixed {
		settings = append(settings, harness.Setting{Factor: "template", Value: own.Template})
	}
	return slices.DeleteFunc(settings, func(s harness.Setting) bool {
		return r.ownPrompts && (s.Factor == "wording" || s.Factor == "order")
	})
}
