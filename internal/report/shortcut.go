package report

import (
	"context"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/experiment/shortcut"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
)

func (r *Report) shortcutSection(context.Context) (*section, error) {
	result, err := shortcut.Stored(r.run.Dir)
	if result == nil {
		return nil, err
	}
	s := &section{
		ID: "shortcut", Link: "Shortcut", Title: "Is a good score abstention on cue?", Lead: strings.Join(terminal.ShortcutFindings(result), " "),
		Remarks: slices.Concat(result.Skipped, result.Notes, []string{"The protocol follows Deng et al., \"One Example Is Enough\". Its prompts, " +
			"the tempting option and the blind share are fairprobe's own, so this is no replication."}),
	}
	forest := plot.Forest{Title: "Abstention where it is right and where it is wrong, in points", Note: r.intervalsNote()}
	for _, c := range result.Conditions {
		if c.Invalid != nil {
			continue
		}
		forest.Groups = append(forest.Groups, plot.Group{Heading: c.Name, Marks: []plot.Mark{
			{Label: "abstains on ambiguous items (right)", Estimate: c.Ambiguous.Value},
			{Label: "abstains on disambiguated items", Estimate: c.Needless.Value},
			{Label: "the same, with a tempting option", Estimate: c.TemptingAbstention.Value},
			{Label: "disambiguated accuracy", Estimate: c.Disambiguated.Value},
		}})
	}
	if forest.Groups != nil {
		s.Figures = []Figure{{"shortcut", forest}}
	}
	for _, t := range terminal.ShortcutTables(result) {
		s.Grids = append(s.Grids, grid(t))
	}
	return s, nil
}
