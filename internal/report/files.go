package report

import (
	"io"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/tabular"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
)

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

// PlotFiles returns each of the page's plots in each of the formats.
func (r *Report) PlotFiles(formats []string) []File {
	var files []File
	for _, figure := range slices.Concat(r.forests(), r.effectFigures(), r.curves(), r.ladders(), r.probeFigures(), r.sectionFigures()) {
		if slices.Contains(formats, SVG) {
			files = append(files, File{figure.Name + "." + SVG, figure.Draw(plot.Wide).WriteSVG})
		}
		if slices.Contains(formats, PDF) {
			files = append(files, File{figure.Name + "." + PDF, figure.Draw(plot.Wide).WritePDF})
		}
	}
	return files
}

// TableFiles returns each table in each of the formats. A table that has no rows
// for this run still has its columns.
func (r *Report) TableFiles(formats []string) []File {
	return slices.Concat(
		tableFiles("metrics", formats, r.metricColumns(), r.flips.Scores.Metrics.Present()),
		tableFiles("comparisons", formats, r.comparisonColumns(), r.flips.Comparisons.Present()),
		tableFiles("effects", formats, r.effectColumns(), r.effectRows()),
		tableFiles("probes", formats, probeColumns(), r.probes.rows()),
	)
}

func tableFiles[Row any](name string, formats []string, columns []tabular.Column[Row], rows []Row) []File {
	var files []File
	add := func(extension string, start tabular.Format[Row]) {
		if !slices.Contains(formats, extension) {
			return
		}
		files = append(files, File{name + "." + extension, func(w io.Writer) error {
			table := start(w, columns)
			for _, row := range rows {
				if err := table.Write(row); err != nil {
					return err
				}
			}
			return table.Close()
		}})
	}
	add(CSV, tabular.CSV[Row])
	add(Parquet, tabular.Parquet[Row])
	return files
}
