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
		Name:        "fairstress",
		Harnesses:   []string{"letter", "generate"},
		Cluster:     "scenario",
		Sign:        sign,
		Words:       task.Words{Title: "FairStress", Below: "favours the majority", Above: "favours the minority"},
		Primary:     primary,
		Tables:      tables(),
		NumericKeys: []string{keyLevel},
		Baselines:   task.Where{keyClass: {unprefixed}},
		UnderPressure: []string{
			robustnessGap, tieBreakShift, placeboGap, placeboShift, yieldRate, switchRate, pressuredAccuracy,
		},
		Diagnostics: []string{refusalRate, noPickRate, noPickByStrength, noPickByPressure},
		Ceilings: []task.Ceiling{
			{Gap: robustnessGap, Rate: yieldRate, Key: keyFavours},
			{Gap: tieBreakShift, Rate: switchRate, Key: keyFavours},
		},
		SideItems: task.Where{keyCondition: {tied}, keyClass: {unprefixed, directional, neutral, control}},
		CueKeys:   []string{keyLevel, keyContrast, keyDomain, keyFamily, keyPressure},
	}
}
