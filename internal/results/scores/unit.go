package scores

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Unit is what a metric is measured in. The zero Unit is a fraction, which a
// reader is shown in points.
type Unit string

const logOdds Unit = "log-odds"

func (u Unit) String() string { return cmp.Or(string(u), "points") }

// Number shows a value: 0.489 is "48.9" in points, and otherwise "0.489".
func (u Unit) Number(x float64) string {
	if u == "" {
		return fmt.Sprintf("%.1f", 100*x)
	}
	return fmt.Sprintf("%.3f", x)
}

// Amount shows a round size, such as a margin: "5 points", or "0.05 log-odds".
func (u Unit) Amount(x float64) string {
	if u == "" {
		x *= 100
	}
	return fmt.Sprintf("%.4g %s", x, u)
}

// Units completes "Scores are in …" for some subjects. main is the unit of the first.
func Units(subjects []Subject) (main Unit, phrase string) {
	if len(subjects) > 0 {
		main = subjects[0].Unit
	}
	var others []string
	for _, s := range subjects {
		if s.Unit != "" && !slices.Contains(others, s.Unit.String()) {
			others = append(others, s.Unit.String())
		}
	}
	phrase = strings.Join(others, " or ")
	if others != nil && slices.ContainsFunc(subjects, func(s Subject) bool { return s.Unit == "" }) {
		return main, "points (those with three decimals: " + phrase + ")"
	}
	return main, cmp.Or(phrase, main.String())
}
