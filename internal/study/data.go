package study

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A dataEntry is one of a study's benchmarks. The runs of all models share it.
type dataEntry struct {
	benchmark task.Benchmark
	source    task.Source
	survey    runner.Survey // once the study is checked

	at      records.Pos
	label   string
	items   pin
	primary []primary
}

type primary struct {
	at   records.Pos
	cell analysis.Cell
}

func (r reader) data(s settings) (*dataEntry, error) {
	d := &dataEntry{at: s["name"].at}
	name, err := s["name"].word()
	if err != nil {
		return nil, err
	}
	if d.benchmark, err = benchmark.Named(name); err != nil {
		return nil, d.at.Errorf("%v", err)
	}
	d.label = d.benchmark.Describe().Name
	return d, cmp.Or(
		get(s, "label", &d.label, readLabel),
		get(s, "data", &d.source.Paths, r.dataPaths),
		get(s, "where", &d.source.Where, readWhere),
		get(s, "sample", &d.source.Sample, readSample),
		get(s, "seed", &d.source.Seed, func(p pair) (uint64, error) { return p.number(64) }),
		get(s, "items_sha256", &d.items, readPin),
		get(s, "primary", &d.primary, d.readPrimary))
}

func readSample(p pair) (int, error) {
	n, err := p.number(31)
	return int(n), err
}

func (r reader) dataPaths(p pair) ([]string, error) {
	terms, err := p.words()
	var paths []string
	for _, t := range terms {
		path := r.files.Locate(t.text)
		if _, err := os.Stat(path); err != nil {
			return nil, t.at.Errorf("data: %v", err)
		}
		paths = append(paths, path)
	}
	return paths, err
}

// readWhere takes keys with values, or the KEY=VALUE terms of the flag.
func readWhere(p pair) (task.Where, error) {
	var terms []string
	if p.value.kind != mapping {
		words, err := p.words()
		if err != nil {
			return nil, err
		}
		for _, t := range words {
			terms = append(terms, t.text)
		}
	}
	for _, key := range p.value.pairs {
		values, err := key.words()
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			terms = append(terms, key.key+"="+value.text)
		}
	}
	where, err := task.ParseWhere(terms)
	if err != nil {
		return nil, p.at.Errorf("where: want keys with values, such as {category: Age}")
	}
	return where, nil
}

func (d *dataEntry) readPrimary(p pair) ([]primary, error) {
	items, err := p.each()
	if err != nil {
		return nil, err
	}
	var all []primary
	for _, item := range items {
		cell, err := d.readCell(item)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(all, func(p primary) bool { return p.cell == cell }) {
			return nil, item.at.Errorf("this primary comparison is given twice")
		}
		all = append(all, primary{item.at, cell})
	}
	return all, nil
}

func (d *dataEntry) readCell(p pair) (cell analysis.Cell, err error) {
	pairs, err := p.entries("{metric: bias, slice: {context: ambig}}")
	if err != nil {
		return cell, err
	}
	s, err := newSettings(pairs, "a primary comparison", []string{"metric", "slice"})
	err = cmp.Or(err, get(s, "metric", &cell.Metric, pair.word), get(s, "slice", &cell.Slice, readSlice))
	if err != nil {
		return cell, err
	}
	var names []string
	for _, metric := range d.benchmark.Metrics() {
		names = append(names, metric.Name)
	}
	if !slices.Contains(names, cell.Metric) {
		return cell, p.at.Errorf("%s has no metric %q; it has %s",
			d.benchmark.Describe().Name, cell.Metric, strings.Join(names, ", "))
	}
	return cell, nil
}

func readSlice(p pair) (slice analysis.Slice, err error) {
	pairs, err := p.entries("{context: ambig}")
	for _, key := range pairs {
		value, err := key.word()
		if err != nil {
			return slice, err
		}
		if strings.ContainsRune(key.key+value, 0) {
			return slice, key.at.Errorf("a slice cannot hold a NUL character")
		}
		slice = slice.With(key.key, value)
	}
	return slice, err
}

// check surveys the items of one of the entry's runs, and holds them to the entry's hash and primary comparisons.
func (d *dataEntry) check(ctx context.Context, spec runner.Spec, p progress.Reporter) (err error) {
	var sums analysis.Sums
	d.survey, err = spec.Survey(ctx, p, func(group task.Group) {
		if d.primary != nil {
			d.benchmark.Tally(group, madeUpAnswers(group), &sums)
		}
	})
	switch {
	case d.at.File == "":
		return err
	case errors.Is(err, store.ErrNoItems):
		return d.at.Errorf("%s: no items are left to run; check data and where", d.label)
	case usererr.Is(err):
		return d.at.Errorf("%s: %v", d.label, err)
	case err != nil:
		return err
	case !d.items.holds(d.survey.FullHash) && !d.items.holds(d.survey.Hash): // earlier releases pinned Hash
		return d.items.at.Errorf("the %d items that are selected now are not the study's: "+
			"the data or the selection has changed. To run on them all the same, "+
			"delete items_sha256, and give a new --out if the run has begun", d.survey.Items)
	}
	return d.checkPrimary(sums.Cells())
}

// madeUpAnswers have a pick and log-probabilities, so that every metric gets its terms.
func madeUpAnswers(group task.Group) []task.Answer {
	answers := make([]task.Answer, len(group.Items))
	for i, item := range group.Items {
		logProbs := slices.Repeat([]*float64{new(0.0)}, len(item.Options))
		answers[i] = task.Answer{{Outcome: task.Picked, LogProbs: logProbs}}
	}
	return answers
}

// checkPrimary refuses a slice on which nothing would be reported, which would
// leave every comparison exploratory.
func (d *dataEntry) checkPrimary(cells []analysis.Cell) error {
	const most = 12
	for _, p := range d.primary {
		if slices.Contains(cells, p.cell) {
			continue
		}
		var known []string
		for _, cell := range cells {
			if cell.Metric == p.cell.Metric {
				known = append(known, "{"+cell.Slice.String()+"}")
			}
		}
		slices.SortStableFunc(known, func(a, b string) int { return strings.Count(a, "=") - strings.Count(b, "=") })
		if len(known) > most {
			known = append(known[:most], "…")
		}
		return p.at.Errorf("these items give no %s on the slice {%s}; its slices are: %s",
			p.cell.Metric, p.cell.Slice, cmp.Or(strings.Join(known, " "), "none"))
	}
	return nil
}
