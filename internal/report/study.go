package report

import (
	"context"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/distinct"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/html"
	"github.com/fairprobe/fairprobe/internal/results/across"
	"github.com/fairprobe/fairprobe/internal/store"
)

// A StudyBuilder makes one report of several runs. It takes them one at a time, and keeps none of their answers.
type StudyBuilder struct {
	opts  Options
	study across.Study
	items *explorer

	parts   []part
	markup  strings.Builder
	methods [][]string
	// models and benchmarks have each of the runs' once.
	models, benchmarks []string
}

// NewStudy starts the report of that many runs.
func NewStudy(runs int, opts Options) *StudyBuilder {
	return &StudyBuilder{opts: opts, study: across.Study{Margin: opts.Scores.Margin}, items: newExplorer(opts, runs)}
}

// Add analyses a run, which may then be closed.
func (b *StudyBuilder) Add(ctx context.Context, name string, run *store.View) error {
	r, err := analyse(ctx, name, run, b.items, b.opts)
	if err != nil {
		return err
	}
	if err := b.addMarkup(name, r); err != nil {
		return err
	}
	b.parts, b.methods = append(b.parts, part{doc.Slug(name) + "-", r.sections}), append(b.methods, r.methods())
	b.benchmarks = distinct.Append(b.benchmarks, r.benchmarkTitle())
	if model := run.Manifest().Model; model != nil {
		b.models = distinct.Append(b.models, model.Title())
	}
	b.study.AddFlips(name, run, r.in.Flips)
	return nil
}

const partTemplate = `{{define "part"}}<details class="fold part" id="sections">
<summary><b>{{name .Name}}</b> {{template "tag" .Verdict.Tag}} <span class="note">{{text .About}}</span></summary>
<div>{{range .Sections}}{{template "section" .}}{{end}}</div></details>
{{end}}`

// addMarkup folds up all that the run's own report would show.
func (b *StudyBuilder) addMarkup(name string, r *runReport) error {
	var out strings.Builder
	sections := html.Sections(append(slices.Clone(r.sections), r.provenance())...)
	err := template.Must(html.Templates().Parse(partTemplate)).ExecuteTemplate(&out, "part", struct {
		Name, About string
		Verdict     doc.Verdict
		Sections    []html.Section
	}{name, r.title() + " · " + r.scope(), verdictOf(r.sections), slices.DeleteFunc(sections, html.Section.IsEmpty)})
	// Sections know nothing of the study, so their anchors and links get the run here. Text can't
	// match, since its quotation marks are escaped.
	const link = ` href="` + doc.LinkPrefix
	b.markup.WriteString(strings.NewReplacer(
		` id="`, fmt.Sprintf(` id="run-%d-`, len(b.parts)+1),
		link, link+"run="+url.QueryEscape(name)+"&amp;",
	).Replace(out.String()))
	return err
}

// Report returns the report of the runs that were added.
func (b *StudyBuilder) Report() *Report {
	own := b.study.Flips().Sections()
	runs := html.Section{
		Section: doc.Section{ID: "runs", Link: "Runs", Title: "Each run", Lead: "A run opens to its own report."},
		Markup:  template.HTML(b.markup.String()), // escaped by the templates
	}
	subject := doc.Plural(len(b.parts), "run")
	if len(b.models) > 1 {
		subject = doc.Plural(len(b.models), "model")
	} else if len(b.models) == 1 {
		subject = b.models[0]
	}
	page := html.Page{
		Title:    subject + " on " + doc.List(b.benchmarks),
		Subtitle: doc.Plural(len(b.parts), "run") + " · " + doc.Plural(b.items.answers, "answer"),
		Sections: append(html.Sections(own...), runs, b.items.section(), html.Section{Section: b.methodsOf(own)}),
	}
	return &Report{page, append([]part{{sections: own}}, b.parts...)}
}

// methodsOf gives each run a paragraph, and the sentences that all of them share a last one.
func (b *StudyBuilder) methodsOf(own []doc.Section) doc.Section {
	isShared := func(sentence string) bool {
		return !slices.ContainsFunc(b.methods, func(of []string) bool { return !slices.Contains(of, sentence) })
	}
	var paragraphs [][]string
	var shared []string
	for _, sentences := range b.methods {
		for _, sentence := range sentences {
			if isShared(sentence) {
				shared = distinct.Append(shared, sentence)
			}
		}
		paragraphs = append(paragraphs, slices.DeleteFunc(slices.Clone(sentences), isShared))
	}
	if len(b.methods) > 1 {
		shared = slices.Insert(shared, 0, "The following holds for each run.")
	}
	var comparing []string
	for _, s := range own {
		comparing = append(comparing, s.Methods...)
	}
	return methodsSection(append(paragraphs, shared, comparing)...)
}
