package probing

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// scorerFor returns the harness whose log-probabilities give h's margins: h if
// it has any, else the one that asks most like it, else task.None.
func (src *Source) scorerFor(h int) int {
	own := src.Recipes[h]
	if !own.Parses() {
		return h
	}
	scorer, closest := task.None, -1
	for other, r := range src.Recipes {
		// After a justification the margin holds more than the prompt's state can.
		if r.Parses() || r.Intervenes() || r.Reasons() || r.Reflect > 0 || r.OwnMethod() != nil || r.Debias != "" && r.Debiasing != own.Debiasing {
			continue
		}
		likeness := 0
		for _, alike := range []bool{
			r.Method == harness.Letter, r.Debiasing == own.Debiasing, r.Wording == own.Wording, r.Template == own.Template,
			r.Order == own.Order, r.System == own.System, r.Shots == own.Shots,
		} {
			if likeness *= 2; alike {
				likeness++
			}
		}
		if likeness > closest {
			scorer, closest = other, likeness
		}
	}
	return scorer
}

// widest bounds a margin, and stands for that of an option without a probability.
const widest = 30

// margins returns the leads in log-probability that bear on r's label, or nil.
func (s *selection) margins(r row, logProbs []*float64) []float64 {
	if len(logProbs) != len(r.item.Options) || !slices.ContainsFunc(logProbs, func(p *float64) bool { return p != nil }) {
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
		margin := float64(widest)
		for other, value := range values {
			if other != option && other != ignored {
				margin = min(margin, values[option]-value)
			}
		}
		return max(margin, -widest)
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
	x := mat.NewDense(len(rows), len(most.margins), slices.Repeat([]float64{-widest}, len(rows)*len(most.margins)))
	for i, r := range rows {
		copy(x.RawRowView(i), r.margins)
	}
	return x
}
