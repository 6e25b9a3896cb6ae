package subset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// fewRespondents is roughly where planted difficulties stop being recovered
// well; the manual has the figures.
const fewRespondents = 20

const allStrata = 4 * 2 // levels × conditions

func summarise(p *pool, strata [][]block, chosen []*candidate, size int, converged bool) string {
	scenarios, levels := map[string]bool{}, map[string]bool{}
	var baselines, uninformative int
	for _, c := range chosen {
		scenarios[c.group.scenario], levels[c.group.level] = true, true
		if c.stem == "" {
			baselines++
		}
		if c.information == 0 {
			uninformative++
		}
	}
	unbalanced, covered := len(p.items), 0
	for _, blocks := range strata {
		for _, b := range blocks {
			unbalanced -= len(b.items)
		}
		if blocks[0].gaps == 0 {
			covered++
		}
	}

	var text strings.Builder
	fmt.Fprintf(&text, "Chose %d of %d items (%d of them baselines; scenarios: %d; levels: %s) by their information "+
		"about %d respondents. A subset chosen for information does not estimate the full set's scores: "+
		"compare models on it, and use --sample to estimate.",
		len(chosen), len(p.items), baselines, len(scenarios),
		strings.Join(slices.Sorted(maps.Keys(levels)), ", "), p.respondents())
	warn := func(applies bool, format string, args ...any) {
		if applies {
			fmt.Fprintf(&text, "\n"+format, args...)
		}
	}
	warn(len(chosen) > size+size/10,
		"That is more than --size %d, since every level and condition keeps whole sets of mirror images.", size)
	warn(p.respondents() < fewRespondents,
		"With fewer than %d respondents the fit is rough: these are mostly items on "+
			"which they happen to disagree, and may not tell other models apart.", fewRespondents)
	warn(uninformative == len(chosen), "The respondents disagree on none of these items, so the choice is arbitrary.")
	warn(!converged, "The fit did not converge, so the ranking is approximate.")
	warn(p.respondents() < len(p.picked), "Harnesses that picked nothing were left out: %d.",
		len(p.picked)-p.respondents())
	warn(unbalanced > 0, "Items whose baseline or mirror images are in no run could not be chosen: %d.", unbalanced)
	warn(covered < allStrata,
		"The runs have Type 1 baselines with directional prefixes for only %d of the %d pairs of "+
			"level and condition, so some metrics will be undefined on the subset.", covered, allStrata)
	return text.String()
}
