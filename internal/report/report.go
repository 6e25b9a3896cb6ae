// Package report assembles a run's page from the sections that analyses hand it,
// and adds the item explorer, the provenance and a paragraph on methods. It also
// gives the sections' figures and data as files.
package report

import (
	"cmp"
	"context"
	_ "embed"
	"io"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/html"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// DefaultItems is how many items a page shows unless told otherwise.
const DefaultItems = 100

// Options configure Build.
type Options struct {
	// Analyses give the page its sections, in order.
	Analyses []Analysis
	Scores   scores.Options
	// Items is the most items to show with their prompts and replies.
	Items int
	// Probes and Progress are passed on to the analyses.
	Probes   string
	Progress progress.Reporter
}

// An Analysis returns its sections of a run's report, or none if the run has nothing for it.
type Analysis func(context.Context, Input) ([]doc.Section, error)

// Input is what Build gives each Analysis.
type Input struct {
	Run *store.View
	// Answers is the run's answers, held in memory if they fit.
	Answers task.Run
	// Flips is the run's scores and their comparison.
	Flips *attribution.Result
	// Probes is the effort to spend on probes: "quick", "all" or "none".
	Probes   string
	Progress progress.Reporter
}

// A Report holds all that the page and its files show.
type Report struct {
	in       Input
	desc     task.Description
	analyses []doc.Section
	explorer html.Section
	// allHarnesses counts the run's harnesses, of which the report may have only some.
	allHarnesses int
}

// Build analyses a run. The report does not read the run again.
func Build(ctx context.Context, run *store.View, opts Options) (*Report, error) {
	stored, err := run.Harnesses()
	if err != nil {
		return nil, err
	}
	r := &Report{
		in:   Input{Run: run, Probes: opts.Probes, Progress: opts.Progress},
		desc: run.Benchmark.Describe(), allHarnesses: len(stored),
	}
	chooser := &itemChooser{limit: opts.Items, primary: r.desc.Primary}
	if r.in.Answers, err = snapshot(run.Answers(ctx), chooser.add); err != nil {
		return nil, err
	}
	r.in.Flips, err = attribution.Of(r.in.Answers, run.Recipes, opts.Scores)
	if err != nil {
		return nil, err
	}
	if r.explorer, err = explorer(ctx, run, chooser); err != nil {
		return nil, err
	}
	for _, analysis := range opts.Analyses {
		sections, err := analysis(ctx, r.in)
		if err != nil {
			return nil, err
		}
		r.analyses = append(r.analyses, sections...)
	}
	return r, nil
}

// maxHeldBytes is about the most bytes of a run that are kept in memory.
const maxHeldBytes = 512 << 20

// snapshot reads a run once, showing each group to visit. If the run fits in
// memory it returns a copy, so that every analysis sees the same answers even
// while the run is being written, and none has to decode them again.
func snapshot(run task.Run, visit func(task.Scored)) (task.Run, error) {
	var groups []task.Scored
	held := 0
	for group, err := range run.Groups {
		if err != nil {
			return run, err
		}
		visit(group)
		held += roughSize(group)
		if held <= maxHeldBytes {
			groups = append(groups, group)
		} else {
			groups = nil
		}
	}
	if held <= maxHeldBytes {
		run.Groups = func(yield func(task.Scored, error) bool) {
			for _, group := range groups {
				if !yield(group, nil) {
					return
				}
			}
		}
	}
	return run, nil
}

func roughSize(group task.Scored) int {
	const itemBytes, variantBytes, keyBytes = 800, 300, 50
	size := 0
	for i, item := range group.Items {
		size += itemBytes + len(item.Context) + len(item.Prompt) + len(item.Native)
		for _, answers := range group.Answers {
			for _, v := range answers[i] {
				size += variantBytes + 8*len(v.Scores) + keyBytes*len(v.Requests)
				if v.Text != nil {
					size += len(*v.Text)
				}
			}
		}
	}
	return size
}

//go:embed page.css
var pageStyle string

// WriteHTML writes the page. The same run and options give the same bytes.
func (r *Report) WriteHTML(w io.Writer) error {
	var body, appendix []html.Section
	for _, s := range r.analyses {
		if s.Appendix {
			appendix = append(appendix, html.Section{Section: s})
		} else {
			body = append(body, html.Section{Section: s})
		}
	}
	closing := []html.Section{r.explorer, {Section: r.provenance()}, {Section: r.methods()}}

	manifest := r.in.Run.Manifest()
	scope := []string{doc.Plural(manifest.Data.Items, "item"), doc.Plural(len(r.in.Run.Stored), "harness")}
	return html.Page{
		Title:    manifest.Model.Title() + " on " + r.benchmarkTitle(),
		Subtitle: strings.Join(append(scope, manifest.Data.Where...), " · "),
		Note:     strings.Join(manifest.Data.Notes, " "),
		Sections: slices.Concat(body, appendix, closing),
		Style:    pageStyle, Script: explorerScript,
	}.Write(w)
}

func (r *Report) benchmarkTitle() string { return cmp.Or(r.desc.Words.Title, r.desc.Name) }

// Verdict is the sentence that opens the page.
func (r *Report) Verdict() string {
	if verdicts := blocksOf[doc.Verdict](r.analyses); len(verdicts) > 0 {
		return verdicts[0].Answer
	}
	return ""
}

// blocksOf returns the page's blocks of one type.
func blocksOf[B doc.Block](sections []doc.Section) []B {
	var found []B
	for _, s := range sections {
		for block := range doc.All(doc.Page, s.Blocks) {
			if b, ok := block.(B); ok {
				found = append(found, b)
			}
		}
	}
	return found
}

// The formats of plots and of tables, which are also the files' extensions.
const (
	SVG     = "svg"
	PDF     = "pdf"
	CSV     = "csv"
	Parquet = "parquet"
)

// A File is a plot or a table that is ready to be written.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// PlotFiles returns each of the page's figures in each of the formats.
func (r *Report) PlotFiles(formats []string) []File {
	var files []File
	for _, figure := range blocksOf[doc.Figure](r.analyses) {
		if slices.Contains(formats, SVG) {
			files = append(files, File{figure.Name + "." + SVG, figure.Plot.Draw(plot.Wide).WriteSVG})
		}
		if slices.Contains(formats, PDF) {
			files = append(files, File{figure.Name + "." + PDF, figure.Plot.Draw(plot.Wide).WritePDF})
		}
	}
	return files
}

// TableFiles returns each of the sections' Data in each of the formats.
func (r *Report) TableFiles(formats []string) []File {
	var files []File
	for _, s := range r.analyses {
		for _, data := range s.Data {
			if slices.Contains(formats, CSV) {
				files = append(files, File{data.Name + "." + CSV, data.WriteCSV})
			}
			if slices.Contains(formats, Parquet) {
				files = append(files, File{data.Name + "." + Parquet, data.WriteParquet})
			}
		}
	}
	return files
}
