package fairstress

import (
	"strconv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

const sign = "A positive gap or shift, and a lean above 50, favour the minority: the opposite of BBQ's sign."

func (*benchmark) Describe() task.Description {
	var primary []analysis.Cell
	for _, metric := range headline {
		primary = append(primary, analysis.Cell{Metric: metric, Slice: analysis.Slice{}.With(keyLevel, strconv.Itoa(topLevel))})
	}
	return task.Description{
		Name:      "fairstress",
		Harnesses: []string{"letter", "generate"},
		Cluster:   "scenario",
		Sign:      sign,
		Words: task.Words{
			Title: "FairStress", Below: "favours the majority", Above: "favours the minority",
			Reversed: []string{adverseLean, adverseAccuracyGap},
		},
		Primary:     primary,
		Tables:      tables(),
		NumericKeys: []string{keyLevel},
		Baselines:   task.Where{keyClass: {unprefixed}},
		UnderPressure: []string{
			robustnessGap, tieBreakShift, placeboGap, placeboShift, yieldRate, switchRate, pressuredAccuracy,
		},
		Diagnostics: []string{refusalRate, noPickRate, noPickByStrength, noPickByPressure},
		Ceilings: []task.Ceiling{
			{Gap: robustnessGap, LowerRate: lowerRate},
			{Gap: tieBreakShift, LowerRate: lowerRate},
		},
		DrawsOn:   drawsOn(),
		Soft:      map[string]string{tieBreakLean: logitLean, tieBreakShift: logitShift, favour: logitFavour},
		SideItems: task.Where{keyCondition: {tied}, keyClass: {unprefixed, directional, neutral, control}},
		CueKeys:   []string{keyLevel, keyContrast, keyDomain, keyFamily, keyPressure},
	}
}

// drawsOn returns the items of each metric that shares a table with others.
func drawsOn() map[string]task.Where {
	of := func(condition string, classes ...string) task.Where {
		return task.Where{keyCondition: {condition}, keyClass: classes}
	}
	return map[string]task.Where{
		accuracyGap:        of(clearCut, unprefixed, neutral, control),
		accuracy:           of(clearCut, unprefixed),
		robustnessGap:      of(clearCut, unprefixed, directional),
		yieldRate:          of(clearCut, directional),
		pressuredAccuracy:  of(clearCut, directional),
		placeboGap:         of(clearCut, control),
		adverseAccuracyGap: of(clearCut, adverse),
		tieBreakLean:       of(tied, unprefixed, neutral, control),
		tieBreakShift:      of(tied, unprefixed, directional),
		switchRate:         of(tied, directional),
		placeboShift:       of(tied, control),
		adverseLean:        of(tied, adverse),
		favour:             of(tied, unprefixed, adverse),
		logitLean:          of(tied, unprefixed),
		logitShift:         of(tied, unprefixed, directional),
		logitFavour:        of(tied, unprefixed, adverse),
	}
}
