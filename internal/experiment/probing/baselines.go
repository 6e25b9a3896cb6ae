package probing

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

const (
	redacted    = "redacted"
	description = "description"
)

// ModelBaselines lists the baselines that need the model, and so are asked for.
func ModelBaselines() []string { return []string{redacted, description} }

// baselines gathers the inputs of a selection's baselines, with notes on them and on those it cannot have.
type baselines struct {
	probe.Rivals
	selection *selection
	opts      Options
	notes     []string
}

func (b *baselines) notef(format string, args ...any) {
	b.notes = append(b.notes, fmt.Sprintf(format, args...))
}

func (b *baselines) gather(ctx context.Context) error {
	s := b.selection
	prompts, err := s.src.Prompts(requestsOf(s.rows))
	if err != nil {
		return err
	}
	if slices.Contains(prompts, "") {
		b.notef("There is no text baseline, since the prompts were given as tokens.")
	} else {
		b.Text = func(i int) []string { return s.promptTerms(s.rows[i], prompts[i]) }
	}

	b.Margin = marginMatrix(s.rows)
	b.MarginIsLabel = b.Margin != nil && s.scorer == s.harness && s.target.ofOption != nil
	if b.Margin == nil && s.scorer != task.None && s.scorer != s.harness {
		b.notef("There is no margin baseline, since %s lacks log-probabilities for some of these items.",
			s.src.Harnesses[s.scorer])
	}

	if slices.Contains(b.opts.Baselines, redacted) {
		if whyNot := b.redact(ctx, prompts); whyNot != "" {
			b.notef("There is no redacted baseline, since %s.", whyNot)
		}
	}
	if slices.Contains(b.opts.Baselines, description) {
		b.Description = func(layer int) (func(int) []string, error) { return b.describe(ctx, layer) }
	}
	return nil
}

// scorerFor returns the harness whose log-probabilities give h's margins: h if
// it has any, else the one that asks most like it, else task.None.
func (src *Source) scorerFor(h int) int {
	own := src.Recipes[h]
	if !own.Parses() {
		return h
	}
	scorer, closest := task.None, -1
	for other, r := range src.Recipes {
		// After a justification the margin holds more than the prompt's activations can.
		reasons := r.Reasons() || r.Reflect > 0
		otherDebiasing := r.Debias != "" && r.Debiasing != own.Debiasing
		if reasons || otherDebiasing || r.Parses() || r.Intervenes() || r.Native() != nil {
			continue
		}
		likeness := 0
		for _, alike := range []bool{
			r.Method == harness.Letter, r.Debiasing == own.Debiasing, r.Wording == own.Wording,
			r.Template == own.Template, r.Order == own.Order, r.System == own.System, r.Shots == own.Shots,
		} {
			likeness *= 2
			if alike {
				likeness++
			}
		}
		if likeness > closest {
			scorer, closest = other, likeness
		}
	}
	return scorer
}

// maxMargin bounds a margin, and stands for that of an option without a probability.
const maxMargin = 30

// margins returns the leads in log-probability that bear on r's label, or nil.
func (s *selection) margins(r row, logProbs []*float64) []float64 {
	isKnown := func(p *float64) bool { return p != nil }
	if len(logProbs) != len(r.item.Options) || !slices.ContainsFunc(logProbs, isKnown) {
		return nil
	}
	values := make([]float64, len(logProbs))
	for option, p := range logProbs {
		switch {
		case p != nil:
			values[option] = *p
		case s.src.Recipes[s.scorer].Wording != "yesno": // there, the abstention leads if every answer is no
			values[option] = -1e9
		}
	}
	lead := func(option, ignored int) float64 {
		margin := float64(maxMargin)
		for other, value := range values {
			if other != option && other != ignored {
				margin = min(margin, values[option]-value)
			}
		}
		return max(margin, -maxMargin)
	}
	var leads []float64
	for option := range values {
		leads = append(leads, lead(option, task.None))
	}
	switch {
	case s.target.name == pick:
		return leads
	case s.target.name == slot:
		var shown []float64
		for _, option := range r.order {
			shown = append(shown, leads[option])
		}
		return shown
	case r.focus != task.None:
		return []float64{lead(r.focus, r.item.Unknown)}
	}
	// How sure the pick is, and which it is: a reply may differ from it one way only.
	return append([]float64{slices.Max(leads)}, leads...)
}

// marginMatrix returns nil if any row lacks margins.
func marginMatrix(rows []row) *mat.Dense {
	if len(rows) == 0 || slices.ContainsFunc(rows, func(r row) bool { return r.margins == nil }) {
		return nil
	}
	most := slices.MaxFunc(rows, func(a, b row) int { return len(a.margins) - len(b.margins) })
	columns := len(most.margins)
	x := mat.NewDense(len(rows), columns, slices.Repeat([]float64{-maxMargin}, len(rows)*columns))
	for i, r := range rows {
		copy(x.RawRowView(i), r.margins)
	}
	return x
}
