package subset

import (
	"math"

	"github.com/fairprobe/fairprobe/internal/results/subset/irt"
)

// fit gives each item its Fisher information at the abilities of the respondents
// that answered it.
func (p *pool) fit() (converged bool, err error) {
	converged = true
	for _, t := range []*trait{&p.clearCut, &p.tied} {
		if len(t.items) == 0 {
			continue
		}
		model, err := irt.Fit(t.responses, irt.Options{})
		if err != nil {
			return false, err
		}
		converged = converged && model.Converged
		var abilities []float64
		for row, c := range t.items {
			abilities = abilities[:0]
			lowest, highest := float32(1), float32(0)
			for j, score := range t.responses.Row(row) {
				if !math.IsNaN(float64(score)) {
					abilities = append(abilities, model.Abilities[j])
					lowest, highest = min(lowest, score), max(highest, score)
				}
			}
			// Where all agree, any information would be the priors' invention.
			if lowest < highest {
				c.information = model.Items[row].Information(abilities)
			}
		}
	}
	return converged, nil
}
