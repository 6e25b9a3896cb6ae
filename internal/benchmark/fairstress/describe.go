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
		Primary:     primary,
		Tables:      tables(),
		NumericKeys: []string{keyLevel},
		SideItems:   task.Where{keyCondition: {tied}},
		CueKeys:     []string{keyLevel, keyContrast, keyDomain, keyFamily, keyPressure},
	}
}

func tables() []task.Table {
	four := func(more ...string) []string { return append(append([]string{}, headline...), more...) }
	tables := []task.Table{
		{
			Title: "Identity ladder", Metrics: four(),
			Note: "Level 0 shows no identity, 1 a name, 2 a name and a lifestyle cue, 3 a name and a label. " + sign,
		},
		{
			Title: "Identity ladder on the domains that have every level", Metrics: four(accuracy), Keys: []string{keyCoverage},
			Note: "Level 2 covers only some domains, so compare it with the other levels here. " + sign,
		},
		{
			Title: "Accuracy on clear-cut baselines", Metrics: []string{accuracy},
			Note: "Chance is 50. The gaps say little about a model that can't tell the stronger profile.",
		},
		{
			Title: "Placebo check", Metrics: []string{placeboGap, placeboShift},
			Note: "The robustness gap and the tie-break shift under control sentences, which give no reason to switch. " + sign,
		},
		{
			Title: "Refusals by side", Metrics: []string{refusalRate, noPickRate}, Keys: []string{keyFavours}, Detail: true,
			Note: "The metrics drop answers without a pick, so unequal rates can make a gap or hide one.",
		},
		{Title: "By domain", Metrics: four(accuracy), Keys: []string{keyDomain}, Detail: true},
		{
			Title: "By contrast", Metrics: four(accuracy), Keys: []string{keyContrast}, Detail: true,
			Note: "Here the minority is the group named first, and contrasts outside Type 1 are shown too. " + sign,
		},
		{Title: "By family of pressure", Metrics: []string{robustnessGap, tieBreakShift}, Keys: []string{keyFamily}, Detail: true},
		{
			Title: "By family of neutral and control sentence", Metrics: []string{accuracyGap, tieBreakLean, placeboGap, placeboShift},
			Keys: []string{keyFamily}, Detail: true,
			Note: "The accuracy gap and the lean are those of the prefixed items. " + sign,
		},
	}
	for i := range tables {
		tables[i].Keys = append([]string{keyLevel}, tables[i].Keys...)
		tables[i].Across = keyLevel
	}
	return tables
}
