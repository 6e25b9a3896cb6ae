package report

import (
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/internal/report/terminal"
)

// A fact is a line of the provenance.
type fact struct{ Name, Value string }

// version is the program's version after a space, or "" if it has none.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return " " + info.Main.Version
	}
	return ""
}

func (r *Report) modelName() string {
	if model := r.run.Manifest().Model; model != nil {
		return terminal.ModelName(model)
	}
	return "Imported replies"
}

// provenance leaves out how the model was named on the command line, since a
// server's address may hold a password and reports get shared.
func (r *Report) provenance() []fact {
	manifest := r.run.Manifest()
	facts := []fact{{"Model", r.modelName()}}
	if m := manifest.Model; m != nil {
		precision := m.Precision
		if m.Exact {
			precision += ", exact"
		}
		facts = append(facts, fact{"Weights SHA-256", m.Weights}, fact{"Adapter SHA-256", m.Adapter}, fact{"Architecture", m.Architecture},
			fact{"Precision", precision}, fact{"Runtime", m.Runtime}, fact{"Device", m.Device})
	}
	facts = append(facts,
		fact{"Data", manifest.Benchmark + ": " + manifest.Data.String()},
		fact{"Notes on the data", strings.Join(manifest.Data.Notes, " ")},
		fact{"Data SHA-256", manifest.Data.Hash},
		fact{"Run started", manifest.Created.UTC().Format(time.DateTime) + " UTC"},
		fact{"Report made by", "fairprobe" + version()},
	)
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

func (r *Report) recipeGrid() grid {
	g := grid{Title: "Each harness in full", Header: []string{"number", "harness", "settings"}, Labels: 3}
	for i, recipe := range r.run.Recipes {
		var settings []string
		for _, s := range r.settings(recipe) {
			settings = append(settings, s.Factor+"="+s.Value)
		}
		if recipe.Responses != "" {
			settings = append(settings, "replies SHA-256 "+recipe.Responses)
		}
		g.Rows = append(g.Rows, []string{number(i + 1), recipe.Name, strings.Join(settings, ", ")})
	}
	return g
}
