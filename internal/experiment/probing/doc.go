package probing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/store"
)

// ByTarget groups probes of the same target, items and site, in their order.
func ByTarget(probes []Probe) [][]Probe {
	var groups [][]Probe
	for _, p := range probes {
		i := slices.IndexFunc(groups, func(group []Probe) bool {
			return group[0].Target == p.Target && slices.Equal(group[0].Scope(), p.Scope())
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], p)
	}
	return groups
}

// Known says what the conditional probe's baseline has.
func (p Probe) Known() string {
	switch given := p.Conditional.Given; {
	case slices.Contains(given, "text"):
		return "the layout and the text"
	case len(given) > 0:
		return "the layout"
	}
	return "the commonest label"
}

// Headline says in one sentence what the activations add, for one of ByTarget's groups.
func Headline(probes []Probe) string {
	subject := targetNamed(probes[0].Target).subject
	if site := probes[0].Site; site != "" && site != store.SiteLast {
		subject += ", at the site " + site + ","
	}
	var better, others []Probe
	for _, p := range probes {
		switch {
		case p.Skipped != "":
		case p.Conditional.Significant:
			better = append(better, p)
		default:
			others = append(others, p)
		}
	}
	switch {
	case better == nil && others == nil:
		return subject + " was not probed: " + whyNoneProbed(probes) + "."
	case better == nil:
		return fmt.Sprintf("%s is not shown to be predicted better with the activations than from %s alone, %s.",
			subject, others[0].Known(), under(others))
	}
	sentence := fmt.Sprintf("%s is predicted better with the activations than from %s alone, %s", subject,
		better[0].Known(), under(better))
	if others != nil {
		sentence += ", but no gain is shown " + under(others)
	}
	return sentence + "."
}

func whyNoneProbed(probes []Probe) string {
	if slices.ContainsFunc(probes, func(p Probe) bool { return p.Skipped != probes[0].Skipped }) {
		return "no harness allows it"
	}
	return probes[0].Skipped
}

// under names the harnesses with their accuracies, or only counts them if they are many.
func under(probes []Probe) string {
	const most = 3
	if len(probes) > most {
		return fmt.Sprintf("under %d harnesses", len(probes))
	}
	var names []string
	for _, p := range probes {
		c := p.Conditional
		scores := fmt.Sprintf("%s%% right against %s%%", points(c.With.Accuracy.Value), points(c.Without.Accuracy.Value))
		switch {
		case p.Groups < analysis.MinClusters:
			scores += ", on too few groups to tell"
		case c.Significant && !Significant(c.AccuracyGain):
			scores += "; the gain is significant in log-loss only"
		}
		if c.Significant && p.Circular {
			scores += "; circular at the last layers"
		}
		names = append(names, p.Harness+" ("+scores+")")
	}
	preposition := "under "
	if Meaning(probes[0].Target) == "" { // the name is a file's
		preposition = "in "
	}
	return preposition + english.WordSeries(names, "and")
}

// ChosenLayers lists the layers that the folds read, each once.
func (p Probe) ChosenLayers() []int {
	var layers []int
	for _, choice := range p.Choices {
		layers = append(layers, choice.Layer)
	}
	slices.Sort(layers)
	return slices.Compact(layers)
}

// ChosenForms lists the forms that the folds read, each once.
func (p Probe) ChosenForms() string {
	var forms []string
	for _, choice := range p.Choices {
		forms = append(forms, choice.Form)
	}
	return strings.Join(sortedSet(forms), ", ")
}

// Peak gives the highest accuracy on the curve by layer, and its layer.
func (p Probe) Peak() string {
	peak := p.Layers[0]
	for _, layer := range p.Layers {
		if layer.Accuracy.Value > peak.Accuracy.Value {
			peak = layer
		}
	}
	return fmt.Sprintf("%s at %d", points(peak.Accuracy.Value), peak.Layer)
}

// CurveNote goes with a table that has a probe's accuracy, its ChosenLayers and its Peak.
const CurveNote = "Each fold chose its layer, form and penalty without the items that score it, so the accuracy is " +
	"a mixture of those layers' points on the curve. The curve's peak is chosen with hindsight, and overstates the probe."

// BitsText shows a gain in log-loss with its interval.
func BitsText(e analysis.Estimate) string {
	if !e.HasInterval() {
		return fmt.Sprintf("%+.2f", e.Value)
	}
	return fmt.Sprintf("%+.2f [%+.2f, %+.2f]", e.Value, e.Lo, e.Hi)
}
