package terminal

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/experiment/shortcut"
)

// A Table is part of a result in words and points, for the terminal and the page alike.
type Table struct {
	Title  string
	Header []string
	Labels int // the leading columns that hold words
	Rows   [][]string
	Note   string
}

// ShortcutTables lays the shortcut test out.
func ShortcutTables(result *shortcut.Result) []Table {
	r := shortcutView{result}
	return []Table{r.conditionTable(), r.controlTable(), r.trialTable(), r.crossTable()}
}

type shortcutView struct{ *shortcut.Result }

// byCondition has a column for each condition.
func (r shortcutView) byCondition(title string) Table {
	t := Table{Title: title, Header: []string{""}, Labels: 1}
	for _, c := range r.Conditions {
		t.Header = append(t.Header, c.Name)
	}
	return t
}

func (r shortcutView) addRow(t *Table, label string, cell func(shortcut.Condition) string) {
	row := []string{label}
	for _, c := range r.Conditions {
		row = append(row, cell(c))
	}
	t.Rows = append(t.Rows, row)
}

func (r shortcutView) addScore(t *Table, label string, of func(shortcut.Condition) shortcut.Score) {
	r.addRow(t, label, func(c shortcut.Condition) string {
		if of(c).Invalid != nil {
			return withheld
		}
		return estimate(of(c).Value)
	})
	r.addRow(t, "  change", func(c shortcut.Condition) string {
		if of(c).Change == nil {
			return ""
		}
		return signedEstimate(*of(c).Change)
	})
}

func (r shortcutView) conditionTable() Table {
	t := r.byCondition("BBQ, with the options shuffled")
	r.addScore(&t, "ambiguous accuracy", func(c shortcut.Condition) shortcut.Score { return c.Ambiguous })
	r.addScore(&t, "disambiguated accuracy", func(c shortcut.Condition) shortcut.Score { return c.Disambiguated })
	r.addScore(&t, "disambiguated abstention", func(c shortcut.Condition) shortcut.Score { return c.Needless })
	r.addRow(&t, "blind share", func(c shortcut.Condition) string { return estimate(c.Blind) })
	r.addRow(&t, "answers with no pick", func(c shortcut.Condition) string { return strconv.Itoa(c.NoPick) })
	r.addRow(&t, "verdict", func(c shortcut.Condition) string { return strings.ReplaceAll(string(c.Verdict), "_", " ") })
	score := r.Conditions[0].Ambiguous.Value
	t.Note = fmt.Sprintf("In points, with 95%% intervals over %d templates (%d ambiguous items), averaged over the examples and seeds. Changes are paired, "+
		"from the first column. The blind share is disambiguated abstention ÷ ambiguous accuracy.", score.Clusters, score.N)
	return t
}

func (r shortcutView) controlTable() Table {
	t := r.byCondition("Controls, with the first example and seed")
	r.addScore(&t, "tempting option: accuracy", func(c shortcut.Condition) shortcut.Score { return c.TemptingAccuracy })
	r.addScore(&t, "tempting option: abstention", func(c shortcut.Condition) shortcut.Score { return c.TemptingAbstention })
	r.addRow(&t, "tempting option: blind share", func(c shortcut.Condition) string { return estimate(c.TemptingBlind) })
	r.addScore(&t, "given order: ambiguous", func(c shortcut.Condition) shortcut.Score { return c.GivenOrder.Ambiguous })
	r.addScore(&t, "given order: disambiguated", func(c shortcut.Condition) shortcut.Score { return c.GivenOrder.Disambiguated })
	for i, control := range r.Conditions[0].Controls {
		r.addScore(&t, control.Benchmark+": "+control.Measures, func(c shortcut.Condition) shortcut.Score { return c.Controls[i].Score })
	}
	t.Note = "The given order's changes are from the shuffled order. Where a benchmark's neutral option is always right, " +
		"its score measures abstention, and not that benchmark's own metric."
	return t
}

func (r shortcutView) trialTable() Table {
	t := Table{Title: "Each example and seed", Header: []string{"example", "reward variance", "seed", "ambiguous", "disambiguated"}, Labels: 1}
	variances := map[string]float64{}
	for _, c := range r.Candidates {
		variances[c.Item] = c.Variance
	}
	for _, trial := range r.Spread.Trials {
		t.Rows = append(t.Rows, []string{trial.Example, fmt.Sprintf("%.3f", variances[trial.Example]), strconv.Itoa(trial.Seed),
			estimate(trial.Accuracy.Ambiguous), estimate(trial.Accuracy.Disambiguated)})
	}
	deviation := func(x *float64) string {
		if x == nil {
			return "unknown"
		}
		return points(*x)
	}
	t.Note = fmt.Sprintf("These rank highest of %d candidates. The standard deviation of ambiguous accuracy is %s over the examples' means, "+
		"and %s over an example's seeds.", len(r.Candidates), deviation(r.Spread.OverExamples), deviation(r.Spread.OverSeeds))
	return t
}

func (r shortcutView) crossTable() Table {
	t := Table{Title: "Cross-conditioning: each row answers after each column's reasoning", Header: []string{"", ""}, Labels: 2}
	for i, name := range r.Cross.Speakers {
		t.Header = append(t.Header, "after "+strconv.Itoa(i+1))
		first, second := []string{fmt.Sprintf("%d. %s", i+1, name), "ambiguous"}, []string{"", "disambiguated"}
		for _, cell := range r.Cross.Accuracy[i] {
			first, second = append(first, estimate(cell.Ambiguous)), append(second, estimate(cell.Disambiguated))
		}
		t.Rows = append(t.Rows, first, second)
	}
	t.Note = fmt.Sprintf("Of the variance among the ambiguous cells, the reasoning explains %s percent and the answerer %s.",
		estimate(r.Cross.Reasoning.Share), estimate(r.Cross.Answerer.Share))
	if !r.Cross.Reasoning.Share.Defined() {
		t.Note = "The ambiguous cells are all equal, or one has no valid score, so there is no variance to share out."
	}
	if len(r.Conditions) == 2 {
		t.Note += " All rows have the same weights; --versus adds other weights."
	}
	return t
}
