package report

import (
	"cmp"
	_ "embed"
	"io"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/html"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
)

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
