package across

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/internal/base/distinct"
	"github.com/fairprobe/fairprobe/internal/base/tabular"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// Doc is what `metrics` prints for a study: the headline scores, as models × harnesses.
func (s *Study) Doc() doc.Section {
	var section doc.Section
	section.Text(s.scoresAnswer())
	for i, c := range s.cohorts() {
		for j, subject := range c.subjects() {
			section.Add(firstOrIfRoom(i+j, c.scoresTable(subject)))
		}
	}
	hint := "--detail adds any other headline scores, and notes on the data."
	if n := len(s.cohorts()); n > 1 {
		hint = fmt.Sprintf("The runs have %d sets of items. --detail has the tables of all, and notes on the data.", n)
	}
	section.Add(s.closing(hint)...)
	return section
}

func firstOrIfRoom(place int, blocks ...doc.Block) doc.Block {
	if place == 0 {
		return doc.Only(doc.Brief|doc.Detailed|doc.Page, blocks...)
	}
	return doc.IfRoom(blocks...)
}

// scoresAnswer gives the range of the first headline that has a valid score.
func (s *Study) scoresAnswer() string {
	for _, c := range s.cohorts() {
		for _, subject := range c.subjects() {
			var valid []entry
			for _, h := range c.harnesses {
				valid = append(valid, slices.DeleteFunc(c.entries(subject, h), func(e entry) bool { return !e.Defined() })...)
			}
			if len(valid) == 0 {
				continue
			}
			describe := func(e entry) string {
				if len(c.runs) == 1 {
					return fmt.Sprintf("%s under %s", subject.ScoreCell(e.Result), e.Harness)
				}
				return fmt.Sprintf("%s (%s under %s)", subject.ScoreCell(e.Result), c.labels[e.run], e.Harness)
			}
			byValue := func(a, b entry) int { return cmp.Compare(a.Estimate.Value, b.Estimate.Value) }
			lowest, highest := describe(slices.MinFunc(valid, byValue)), describe(slices.MaxFunc(valid, byValue))
			score, others := subject.Label(), ""
			if len(c.runs) == 1 {
				score += " of " + c.labels[0]
			}
			if n := len(s.Runs) - len(c.runs); n > 0 {
				others = fmt.Sprintf(" The other %s other items.", english.PluralWord(n, "run has", fmt.Sprint(n, " runs have")))
			}
			if lowest == highest {
				return fmt.Sprintf("On %s, %s is %s.%s", c.title(), score, lowest, others)
			}
			return fmt.Sprintf("On %s, %s runs from %s to %s.%s", c.title(), score, lowest, highest, others)
		}
	}
	return "None of the " + doc.Plural(len(s.Runs), "run") + " has a valid headline score."
}

// title names the cohort's benchmark and its size, which tells most cohorts apart.
func (c *cohort) title() string {
	return doc.Plural(c.runs[0].Manifest.Data.Items, c.benchmarkTitle()+" item")
}

func (c *cohort) benchmarkTitle() string {
	desc := c.first().Description
	return cmp.Or(desc.Words.Modifier, desc.Words.Title, desc.Name)
}

func (c *cohort) heading(subject scores.Subject) string {
	heading := subject.Label() + " on " + c.title()
	where := slices.DeleteFunc(slices.Clone(c.runs[0].Manifest.Data.Where), func(term string) bool {
		key, value, _ := strings.Cut(term, "=")
		return subject.Slice.Get(key) == value
	})
	if len(where) > 0 {
		heading += " with " + strings.Join(where, " ")
	}
	return heading
}

func (c *cohort) scoresTable(subject scores.Subject) doc.Table {
	g := c.newGrid()
	unfinished := false
	for _, h := range c.harnesses {
		for _, e := range c.entries(subject, h) {
			cell := subject.ScoreCell(e.Result).Opens(e.items)
			if e.unfinished && e.Defined() {
				cell.Mark, unfinished = "‡", true
			}
			g.set(e.run, h.name, cell)
		}
	}
	note := ""
	if unfinished {
		note = "‡ Some items have no answer, so this score is not ranked."
	}
	return g.table(c.heading(subject), note)
}

// A grid holds cells by model and harness.
type grid struct {
	models, harnesses []string
	cells             map[string][]doc.Cell // by harness
}

func (c *cohort) newGrid() *grid { return &grid{models: c.labels, cells: map[string][]doc.Cell{}} }

func (g *grid) set(model int, harness string, cell doc.Cell) {
	if g.cells[harness] == nil {
		g.harnesses, g.cells[harness] = append(g.harnesses, harness), make([]doc.Cell, len(g.models))
	}
	g.cells[harness][model] = cell
}

// table has a row for each model, or, for many harnesses, a row for each of those.
func (g *grid) table(title, note string) doc.Table {
	byModel := doc.Table{Title: title, Note: note, Labels: 1, Header: append([]string{"model"}, g.harnesses...)}
	byHarness := doc.Table{Title: title, Note: note, Labels: 1, Header: append([]string{"harness"}, g.models...)}
	for m, model := range g.models {
		var cells []doc.Cell
		for _, harness := range g.harnesses {
			cells = append(cells, g.cells[harness][m])
		}
		byModel.Row(model, cells)
	}
	for _, harness := range g.harnesses {
		byHarness.Row(harness, g.cells[harness])
	}
	if len(g.harnesses) > 2*len(g.models) {
		return byHarness
	}
	return byModel
}

// closing says, for each benchmark, what the numbers are in and where the data is from. It ends with the runs' warnings.
func (s *Study) closing(hint string) []doc.Block {
	var blocks []doc.Block
	var notes, benchmarks []string
	var facts doc.Facts
	for _, c := range s.cohorts() {
		first, data := c.first(), c.runs[0].Manifest.Data
		if slices.ContainsFunc(c.harnesses, func(h sharedHarness) bool { return h.fitted }) {
			notes = distinct.Append(notes, "A fitted harness is the default that a pilot chose for each model.")
		}
		if c.hasNamesakes {
			notes = distinct.Append(notes, "Harnesses of one name are kept apart where their texts, limits or parsers differ.")
		}
		note := []string{first.Sign, scores.ScaleNote(c.subjects(), first.Description)}
		others := data.Notes
		if slices.Contains(benchmarks, first.Benchmark) {
			notes = distinct.Append(notes, "Runs with different items are in different tables. "+pairAnyTwo)
		} else {
			if len(others) > 0 { // the first says where the data is from, which no view may hide
				note, others = append(note, others[0]), others[1:]
			}
			if s.hasSeveralBenchmarks() {
				note = slices.Insert(note, 0, c.benchmarkTitle()+":")
			}
			blocks, benchmarks = append(blocks, doc.Note(sentences(note...))), append(benchmarks, first.Benchmark)
		}
		facts.Add("Data", first.Benchmark+": "+data.String())
		facts.Add("", strings.Join(others, " "))
	}
	blocks = append(blocks, doc.Note(sentences(notes...)), doc.Detail(doc.Fold{Title: "The data", Blocks: []doc.Block{facts}}))
	return append(append(blocks, doc.Hint(hint)), s.warnings()...)
}

const pairAnyTwo = "`fairprobe compare A B` pairs any two runs on the items that they share."

func (s *Study) hasSeveralBenchmarks() bool {
	return slices.ContainsFunc(s.Runs, func(r *Run) bool { return r.Scores.Benchmark != s.Runs[0].Scores.Benchmark })
}

// warnings only names the runs in brief, since a study's warnings would fill many screens.
func (s *Study) warnings() []doc.Block {
	var warned []string
	var all []doc.Block
	for _, run := range s.Runs {
		warnings := slices.Clone(run.Scores.Warnings)
		for i, w := range warnings {
			warnings[i].Harness = strings.TrimSpace(run.Run + " " + w.Harness)
		}
		if len(warnings) > 0 {
			warned, all = append(warned, run.Run), append(all, scores.WarningBlocks(warnings)...)
		}
	}
	if len(all) <= maxListed {
		return all
	}
	brief := doc.Warning{Text: fmt.Sprintf("--detail lists %d warnings, about %s.", len(all), doc.List(warned))}
	return []doc.Block{doc.Only(doc.Brief, brief), doc.Only(doc.Detailed, all...)}
}

// scoresSection is the page's table and figure for each headline.
func (s *Study) scoresSection() doc.Section {
	section := doc.Section{
		ID: "models", Link: "Models", Title: "Models and harnesses", Lead: s.scoresAnswer(), Data: s.scoresData(),
	}
	for i, c := range s.cohorts() {
		for j, subject := range c.subjects() {
			name := "models-" + strconv.Itoa(i+1) + "-" + doc.Slug(strings.TrimSuffix(subject.Label(), ")"))
			figure := doc.Block(doc.Figure{Name: name, Plot: c.forest(subject)})
			if j > 0 || len(c.runs) == 1 {
				figure = doc.Fold{Title: "The same as a plot", Blocks: []doc.Block{figure}}
			}
			section.Add(c.scoresTable(subject), figure)
		}
	}
	section.Add(s.closing("")...)
	return section
}

func (c *cohort) forest(subject scores.Subject) plot.Forest {
	below, above := c.first().Description.Words.Sides(subject.Metric)
	forest := plot.Forest{
		Title: c.heading(subject) + ", in " + subject.Unit.String(),
		Axis:  plot.Axis{Neutral: subject.Neutral, Unit: subject.Unit, Below: below, Above: above},
		Note:  "Lines are 95% confidence intervals over " + scores.ClusterNoun(c.first().Description) + "s, not adjusted.",
	}
	for _, h := range c.harnesses {
		group := plot.Group{Heading: h.name}
		for _, e := range c.entries(subject, h) {
			mark := plot.Mark{Label: c.labels[e.run], Estimate: e.Estimate, Items: e.items}
			if !e.Defined() {
				mark.Missing = subject.ScoreCell(e.Result).String()
			}
			group.Marks = append(group.Marks, mark)
		}
		if len(group.Marks) > 0 {
			forest.Groups = append(forest.Groups, group)
		}
	}
	return forest
}

// scoresData is the tables "metrics" and "comparisons" of all the runs, with the columns run and model.
func (s *Study) scoresData() []doc.Data {
	var all []*scores.Scores
	for _, run := range s.Runs {
		all = append(all, run.Scores)
	}
	return []doc.Data{
		doc.NewData("metrics", rowColumns(scores.ScoreColumns(all...)), s.scoreRows()),
		doc.NewData("comparisons", rowColumns(scores.ComparisonColumns(all...)), s.comparisonRows()),
	}
}

func rowColumns[T any](own []tabular.Column[T]) []tabular.Column[Row[T]] {
	return append(SourceColumns("", func(r Row[T]) Source { return r.Source }),
		tabular.Through(own, func(r Row[T]) T { return r.Value })...)
}

// SourceColumns makes the columns run and model, with a prefix to their names.
func SourceColumns[R any](prefix string, of func(R) Source) []tabular.Column[R] {
	return []tabular.Column[R]{
		doc.TextColumn(prefix+"run", func(row R) string { return of(row).Run }),
		doc.TextColumn(prefix+"model", func(row R) string { return of(row).Model }),
	}
}
