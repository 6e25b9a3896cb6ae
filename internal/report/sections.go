package report

import "context"

// A section shows an analysis that only some runs have.
type section struct {
	// ID is the anchor, and Link its text in the page's navigation.
	ID, Link    string
	Title, Lead string
	Figures     []Figure
	Grids       []grid
	Remarks     []string
}

// sectionBuilders is in the page's order. Each returns nil for a run without its analysis.
var sectionBuilders = []func(*Report, context.Context) (*section, error){
	(*Report).lensSection,
}

func (r *Report) buildSections(ctx context.Context) error {
	for _, build := range sectionBuilders {
		s, err := build(r, ctx)
		if err != nil {
			return err
		}
		if s != nil {
			r.sections = append(r.sections, s)
		}
	}
	return nil
}

func (r *Report) sectionFigures() []Figure {
	var figures []Figure
	for _, s := range r.sections {
		figures = append(figures, s.Figures...)
	}
	return figures
}
