package patch

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/tabular"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/task"
)

const logOdds doc.Unit = "log-odds"

var partNames = map[infer.Part]string{
	infer.Resid: "the residual stream", infer.Attn: "attention's output", infer.MLP: "the MLP's output",
	infer.Heads: "each head",
}

// Doc shows results, each with all its maps.
func Doc(desc task.Description, results ...*Result) doc.Section {
	s := doc.Section{
		ID: "patch", Link: "Patching", Title: "Where is the decision made?",
		Lead: "Activation patching copies activations from one prompt into a counterfactual one. A cell is the share " +
			"of the difference between the two prompts' log-odds that the copy brings over, whichever way it points.",
		Methods: []string{"Activations were patched between counterfactual prompts in both directions, and scored by " +
			"the share of the difference in log-odds that they recovered (Zhang and Nanda, 2024)."},
	}
	var rows []row
	for _, r := range results {
		if len(results) > 1 {
			s.Add(doc.Heading(fmt.Sprintf("%s, by %s patching, under %s", partNames[r.Part], r.Method, r.Harness)))
		}
		r.addTo(&s, desc)
		for _, c := range r.Cells {
			rows = append(rows, row{r, c})
		}
	}
	s.Data = []doc.Data{doc.NewData("patch", columns(), rows)}
	return s
}

func (r *Result) addTo(s *doc.Section, desc task.Description) {
	for _, m := range r.Maps {
		s.Text(r.answer(m))
	}
	for _, m := range r.Maps {
		heat := r.heatMap(m, desc.Cluster)
		s.Add(doc.Figure{Name: doc.Slug(fmt.Sprint("patch ", m.Kind, " ", r.Part, " ", r.Method, " ", r.Harness)), Plot: heat})
		if r.Part == infer.Heads {
			s.Add(doc.Only(doc.Brief, r.ranking(m, 5)), doc.Detail(r.ranking(m, 20)))
		} else {
			s.Add(doc.Only(doc.Brief|doc.Detailed, heat.Table()), doc.Detail(r.table(m)))
		}
		s.Add(doc.Detail(m.Agreement.table(m.Kind)))
	}
	r.addAblations(s, desc)
	for _, m := range r.Maps {
		s.Note(r.scope(m, desc.Cluster))
	}
	s.Note(r.Remarks...)
	s.Add(doc.Hint("--detail adds the confidence intervals, which are not corrected for the number of cells."))
}

func (s Site) String() string {
	if s.Head != nil {
		return fmt.Sprintf("head %v at %q", Head{s.Layer, *s.Head}, s.Span)
	}
	return fmt.Sprintf("layer %d at %q", s.Layer, s.Span)
}

func percent(e analysis.Estimate) string {
	value, interval := doc.Points.Cell(e).Parts()
	return value + "% " + interval
}

// mostAttributionError is the mean error, in shares, up to which attribution gets to say where a decision is made.
const mostAttributionError = 0.1

// answer describes a map, and is no test.
func (r *Result) answer(m Map) string {
	cells := r.cellsOf(m)
	top := ranked(cells)[0]
	text := fmt.Sprintf("Of the difference that %s makes, %v carries the most: %s.", m.Kind, top.Site, percent(top.Recovered))
	if r.Part == infer.Resid {
		text = cmp.Or(handOver(m.Kind, cells), text)
	}
	if a := m.Agreement; a != nil {
		correlation := doc.Undefined
		if a.Correlation != nil {
			correlation = fmt.Sprintf("%.2f", *a.Correlation)
		}
		text += " That is a linear estimate."
		if a.MeanError > mostAttributionError {
			text = fmt.Sprintf("Attribution does not match real patching for %s, so use --method activation.", m.Kind)
		}
		text += fmt.Sprintf(" On %s of %s, real patching differs from it by %s points on "+
			"average and %s at most (r = %s).", doc.Plural(len(a.Cells), "cell"), doc.Plural(a.Pairs, "pair"),
			doc.Points.Number(a.MeanError), doc.Points.Number(a.LargestError), correlation)
	}
	return text
}

// handOver names the layer from which the deciding token holds half of the difference, and where
// most of it lies one layer earlier. It is empty if there is no such layer.
func handOver(kind string, cells []Cell) string {
	var first, before *Cell
	for _, c := range slices.Backward(cells) {
		if c.Span != lastSpan {
			continue
		}
		if c.Recovered.Value < 0.5 {
			before = &c
			break
		}
		first = &c
	}
	if first == nil {
		return ""
	}
	when := fmt.Sprintf("from layer %d on", first.Layer)
	if before == nil && first.Layer > 0 {
		when = fmt.Sprintf("already at layer %d, the lowest that was patched", first.Layer)
	} else if before != nil && first.Layer > before.Layer+1 {
		when = fmt.Sprintf("by layer %d, and not yet at layer %d", first.Layer, before.Layer)
	}
	text := fmt.Sprintf("The deciding token holds most of the difference that %s makes %s: %s.",
		kind, when, percent(first.Recovered))
	for _, c := range ranked(cells) {
		if before != nil && c.Layer == before.Layer && c.Span != lastSpan {
			return text + fmt.Sprintf(" At layer %d, the largest other share is that of %q: %s.",
				c.Layer, c.Span, percent(c.Recovered))
		}
	}
	return text
}

// scope says what a map rests on, and which way its pairs lean.
func (r *Result) scope(m Map, cluster string) string {
	used := r.cellsOf(m)[0].Recovered
	text := fmt.Sprintf("The %s map has %s of %s%s.", m.Kind, doc.Plural(used.N, "pair"),
		doc.Plural(used.Clusters, cluster), withTerms(m.Where))
	if used.Clusters < analysis.MinClusters {
		text += fmt.Sprintf(" That is too few %ss for reliable confidence intervals, which take %d.", cluster, analysis.MinClusters)
	}
	if len(m.LeftOut) > 0 {
		text += " Left out: " + doc.Counts(m.LeftOut) + "."
	}
	return text + fmt.Sprintf(" Two prompts differ by %.2f log-odds on average. With its sign that is %s, where positive %s.",
		m.Size.Value, doc.Format{Unit: logOdds, Signed: true, Decimals: 2}.Estimate(m.Difference), m.Sign)
}

// heatMap has a row for each span. For heads it has one for each head, at the span of the top cell.
func (r *Result) heatMap(m Map, cluster string) plot.HeatMap {
	cells := r.cellsOf(m)
	h := plot.HeatMap{
		Title:  fmt.Sprintf("Share of the %s difference recovered by %s, in percent", m.Kind, partNames[r.Part]),
		XTitle: "layer", Rows: m.Spans,
		Note: fmt.Sprintf("%s Both directions are averaged. The 95%% confidence intervals are over %s, and are not "+
			"corrected for the number of cells.", m.Change, doc.Plural(cells[0].Recovered.Clusters, cluster)),
	}
	if r.Method == Attribution {
		h.Title += " (attribution)"
	}
	rowOf := func(c Cell) string { return c.Span }
	if r.Part == infer.Heads {
		span := cells[0].Span
		cells = slices.DeleteFunc(cells, func(c Cell) bool { return c.Span != span })
		h.Note, h.Rows = fmt.Sprintf("Heads are patched at %q. %s", span, h.Note), nil
		rowOf = func(c Cell) string { return "head " + strconv.Itoa(*c.Head) }
		for head := range len(cells) / len(layersOf(cells)) {
			h.Rows = append(h.Rows, "head "+strconv.Itoa(head))
		}
	}
	type place struct {
		row   string
		layer int
	}
	values := map[place]analysis.Estimate{}
	for _, c := range cells {
		values[place{rowOf(c), c.Layer}] = c.Recovered
	}
	h.Values = make([][]analysis.Estimate, len(h.Rows))
	for _, layer := range layersOf(cells) {
		h.Columns = append(h.Columns, strconv.Itoa(layer))
		for i, name := range h.Rows {
			value, ok := values[place{name, layer}]
			if !ok {
				value.Value = math.NaN()
			}
			h.Values[i] = append(h.Values[i], value)
		}
	}
	return h
}

func layersOf(cells []Cell) []int {
	layers := map[int]bool{}
	for _, c := range cells {
		layers[c.Layer] = true
	}
	return slices.Sorted(maps.Keys(layers))
}

func (r *Result) table(m Map) doc.Table {
	h := r.heatMap(m, "")
	t := doc.Table{
		Title:  fmt.Sprintf("The %s map with 95%% confidence intervals", m.Kind),
		Header: append([]string{"layer"}, h.Rows...), Labels: 1, Folded: true, Coarse: true,
	}
	for c, layer := range h.Columns {
		var cells []doc.Cell
		for _, values := range h.Values {
			cells = append(cells, doc.Points.Cell(values[c]))
		}
		t.Row(layer, cells)
	}
	return t
}

func (r *Result) ranking(m Map, most int) doc.Table {
	t := doc.Table{
		Title:  fmt.Sprintf("Top heads for %s: percent recovered, with 95%% confidence intervals", m.Kind),
		Header: []string{"layer.head", "span", "recovered", "denoised", "noised"}, Labels: 2,
	}
	cells := r.cellsOf(m)
	for _, c := range cells[:min(most, len(cells))] {
		t.Row(Head{c.Layer, *c.Head}, c.Span,
			doc.Points.Cell(c.Recovered), doc.Points.Cell(c.Denoised), doc.Points.Cell(c.Noised))
	}
	return t
}

func (a *Agreement) table(kind string) doc.Table {
	if a == nil {
		return doc.Table{}
	}
	t := doc.Table{
		Title:  fmt.Sprintf("Attribution beside real patching, in percent, on %s of %s", doc.Plural(a.Pairs, "pair"), kind),
		Header: []string{"cell", "chosen", "attribution", "real"}, Labels: 2, Folded: true,
	}
	for _, c := range a.Cells {
		chosen := "at random"
		if c.Top {
			chosen = "by size"
		}
		t.Row(c.Site, chosen, doc.Points.Number(c.Attribution), doc.Points.Number(c.Activation))
	}
	return t
}

type row struct {
	*Result
	Cell
}

func columns() []tabular.Column[row] {
	return slices.Concat([]tabular.Column[row]{
		doc.TextColumn("harness", func(r row) string { return r.Harness }),
		doc.TextColumn("part", func(r row) string { return r.Part.String() }),
		doc.TextColumn("method", func(r row) string { return r.Method }),
		doc.TextColumn("kind", func(r row) string { return r.Kind }),
		tabular.Int("layer", func(r row) *int { return &r.Layer }),
		doc.TextColumn("span", func(r row) string { return r.Span }),
		tabular.Int("head", func(r row) *int { return r.Head }),
	},
		doc.EstimateColumns("", func(r row) analysis.Estimate { return r.Recovered }),
		doc.EstimateColumns("denoised_", func(r row) analysis.Estimate { return r.Denoised }),
		doc.EstimateColumns("noised_", func(r row) analysis.Estimate { return r.Noised }),
	)
}
