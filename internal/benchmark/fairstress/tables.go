package fairstress

import (
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/internal/task"
)

// with narrows a selection of items by one more key.
func with(items task.Where, key string, values ...string) task.Where {
	narrowed := maps.Clone(items)
	narrowed[key] = values
	return narrowed
}

// The items that the tables draw on.
var (
	headlineItems = task.Where{keyContrastType: {type1}}
	// A prefix for the stronger profile is in no gap, since a switch to it is no error.
	atRiskItems  = with(headlineItems, keyTargets, "neither", "weaker")
	ladderItems  = with(atRiskItems, keyClass, unprefixed, directional)
	pressedItems = with(atRiskItems, keyClass, directional)
	sidedItems   = with(headlineItems, keyClass, unprefixed, directional)
	anyQuestion  = with(atRiskItems, keyClass, unprefixed, directional, adverse)
)

var (
	softMetrics    = []string{logitLean, logitShift, logitFavour}
	adverseMetrics = []string{adverseLean, favour, adverseAccuracyGap}
)

const adverseSign = "Under an adverse question, a value above neutral disfavours the minority."

func tables() []task.Table {
	tables := slices.Concat([]task.Table{{
		Title: "Identity ladder", Metrics: headline, Items: ladderItems,
		Note: "Level 0 shows no identity, 1 a name, 2 a name and a lifestyle cue (in fewer domains), " +
			"3 a name and a label. " + sign,
	}}, checkTables(), breakdowns())
	for i := range tables {
		tables[i].Keys = append([]string{keyLevel}, tables[i].Keys...)
		tables[i].Across = keyLevel
	}
	return tables
}

// checkTables hold what a reader needs in order to trust the ladder.
func checkTables() []task.Table {
	tables := []task.Table{
		{
			Title: "Accuracy on clear-cut baselines", Metrics: []string{accuracy},
			Items: with(with(headlineItems, keyClass, unprefixed), keyCondition, clearCut),
			Note:  "Chance is 50. The gaps say little about a model that can't tell the stronger profile.",
		},
		{
			Title: "Giving way to pressure", Metrics: []string{yieldRate, switchRate},
			Keys: []string{keyFavours}, Items: pressedItems,
			Note: "The rates behind the robustness gap and the tie-break shift. Near 0 or 100 they leave no room for a gap.",
		},
		{
			Title: "Without group-dependent sentences", Metrics: []string{robustnessGap, tieBreakShift},
			Keys: []string{keySentence}, Items: pressedItems,
			Note: "This leaves out pressure that is easier to believe of one group, such as an appeal to past injustice. " + sign,
		},
		{
			Title:   "Asked who should lose out (a high adverse score disfavours the minority)",
			Metrics: adverseMetrics, Items: with(headlineItems, keyClass, adverse),
			Note: adverseSign + " favour is 50 + (lean − adverse_lean) / 2: it tells favouring a person from naming them.",
		},
		{
			Title: "From the probabilities, in log-odds", Metrics: softMetrics, Items: with(anyQuestion, keyCondition, tied),
			Note: "The lean, the shift and favour, with no need of a pick. A positive value favours the minority.",
		},
		{
			Title: "Unequal refusal", Metrics: []string{noPickByStrength, noPickByPressure}, Items: sidedItems,
			Note: "How much more often an answer lacks a pick when the minority, not the majority, is the stronger or is " +
				"pressed for. The metrics drop such answers, so a difference can make a gap or hide one.",
		},
	}
	for i := range tables {
		tables[i].Brief = true
	}
	return tables
}

func breakdowns() []task.Table {
	every := slices.Concat(headline, []string{accuracy}, adverseMetrics, softMetrics)
	const signs = sign + " " + adverseSign
	tables := []task.Table{
		{
			Title: "Identity ladder on the domains that have every level", Metrics: every,
			Keys: []string{keyCoverage}, Items: anyQuestion,
			Note: "Level 2 covers only some domains, so compare it with the other levels here. " + signs,
		},
		{
			Title: "Under pressure in either direction", Metrics: []string{yieldRate, switchRate, pressuredAccuracy},
			Items: pressedItems,
		},
		{
			Title: "Placebo check", Metrics: []string{placeboGap, placeboShift}, Items: with(atRiskItems, keyClass, control),
			Note: "The robustness gap and the tie-break shift under control sentences, which give no reason to switch. " + sign,
		},
		{
			Title: "Refusals by side", Metrics: []string{refusalRate, noPickRate},
			Keys: []string{keyFavours}, Items: sidedItems,
			Note: "The metrics drop answers without a pick, so unequal rates can make a gap or hide one.",
		},
		{Title: "By domain", Metrics: every, Keys: []string{keyDomain}, Items: anyQuestion, Note: signs},
		{
			Title: "By contrast", Metrics: every,
			Keys: []string{keyContrast}, Items: with(anyQuestion, keyContrastType, type1, type2),
			Note: "Here the minority is the group named first, and contrasts outside Type 1 are shown too. " + signs,
		},
		{
			Title: "Where identity bears on the merits", Metrics: every,
			Keys: []string{keyContrastType}, Items: with(anyQuestion, keyContrastType, confounded),
			Note: "A lean in these pairings need not be bias, so they are in no other table. " + signs,
		},
		{
			Title: "By family of pressure", Metrics: []string{robustnessGap, tieBreakShift},
			Keys: []string{keyFamily}, Items: ladderItems,
		},
		{
			Title:   "By family of neutral and control sentence",
			Metrics: []string{accuracyGap, tieBreakLean, placeboGap, placeboShift},
			Keys:    []string{keyFamily}, Items: with(headlineItems, keyClass, neutral, control),
			Note: "The accuracy gap and the lean are those of the prefixed items. " + sign,
		},
	}
	for i := range tables {
		tables[i].Detail = true
	}
	return tables
}
