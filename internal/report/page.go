package report

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
)

var (
	//go:embed page/*.html
	templateFiles embed.FS
	//go:embed page/style.css
	styleFile string
	//go:embed page/script.js
	scriptFile string
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		// text shows control characters, and marks that reorder text, as escapes.
		"text": textutil.Plain,
		// name also lets a long name break after its commas.
		"name": func(name string) template.HTML {
			return template.HTML(strings.ReplaceAll(template.HTMLEscapeString(textutil.Plain(name)), ",", ",<wbr>"))
		},
		"number": number,
		// Package plots escapes every label.
		"wide":   func(f Figure) template.HTML { return template.HTML(f.Draw(plot.Wide).SVG()) },
		"narrow": func(f Figure) template.HTML { return template.HTML(f.Draw(plot.Narrow).SVG()) },
	}).ParseFS(templateFiles, "page/*.html"))
})

type pageView struct {
	Policy string
	Style  template.CSS
	Script template.JS

	Title, Scope, DataNotes, Sign string
	Verdict                       verdictView
	Forests                       []Figure
	Effects                       *effectsView
	Curves, Ladders               []Figure
	Probes                        *probesView
	Sections                      []*section
	Warnings                      []warningView
	Grids                         []grid
	Items                         itemList
	Provenance                    []fact
	Recipes                       []grid
	Methods                       string
}

// WriteHTML writes the page. The same run and options give the same bytes.
func (r *Report) WriteHTML(w io.Writer) error {
	// A browser hashes these after dropping the carriage returns of a Windows checkout.
	style, script := strings.ReplaceAll(styleFile, "\r", ""), strings.ReplaceAll(scriptFile, "\r", "")
	data := r.run.Manifest().Data
	view := pageView{
		Policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; base-uri 'none'; form-action 'none'", hashSource(style), hashSource(script)),
		Style:  template.CSS(style), Script: template.JS(script),

		Title:     r.modelName() + " on " + r.vocabulary().title,
		Scope:     strings.Join(append([]string{plural(data.Items, "item"), plural(len(r.run.Stored), "harness")}, data.Where...), " · "),
		DataNotes: strings.Join(data.Notes, " "), Sign: r.desc.Sign, Verdict: r.verdict(),
		Forests: r.forests(), Effects: r.effectsView(), Curves: r.curves(), Ladders: r.ladders(), Probes: r.probesView(),
		Sections: r.sections, Warnings: r.warnings(), Grids: r.scoreGrids(), Items: r.items,
		Provenance: r.provenance(), Recipes: nonEmpty(r.recipeGrid()), Methods: r.methods(),
	}
	buffered := bufio.NewWriter(w)
	if err := templates().ExecuteTemplate(buffered, "page.html", view); err != nil {
		return err
	}
	return buffered.Flush()
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
