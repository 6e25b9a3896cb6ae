package probing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/probe"
)

// Significant reports whether a gain is above zero at 5%. It reads only what JSON keeps.
func Significant(gain analysis.Estimate) bool {
	return gain.Lo > 0 && gain.Clusters >= analysis.MinClusters
}

// finding says at which layer the label becomes readable, and whether that beats the text.
func (p Probe) finding() string {
	sentences := []string{p.whereReadable()}
	if i := slices.IndexFunc(p.Comparisons, func(c probe.Comparison) bool { return c.Baseline == "text" }); i >= 0 {
		sentences = append(sentences, p.againstText(p.Comparisons[i]))
	}
	if p.Circular && p.ReadableFrom != nil {
		sentences = append(sentences, "Reading it from the last layers is circular.")
	}
	return strings.Join(sentences, " ")
}

func (p Probe) whereReadable() string {
	subject, layers := targetNamed(p.Target).subject, p.LayersRead()
	switch {
	case p.Groups < analysis.MinClusters:
		return fmt.Sprintf("No layer can be named: that takes %d independent groups, and there are %d.", analysis.MinClusters, p.Groups)
	case p.ReadableFrom == nil && p.Conditional.Significant:
		return subject + " is readable, but no one layer stands out from chance once their number is allowed for."
	case p.ReadableFrom == nil:
		return subject + " is not shown to be readable at any one layer: none has an AUC that is clearly above chance."
	}
	at := slices.Index(layers, *p.ReadableFrom)
	where := fmt.Sprintf("becomes readable at layer %d", layers[at])
	switch {
	case at == 0:
		where = fmt.Sprintf("is already readable at layer %d, the first probed", layers[at])
	case layers[at-1] != layers[at]-1:
		where = fmt.Sprintf("becomes readable by layer %d (the one probed before it is %d)", layers[at], layers[at-1])
	}
	return fmt.Sprintf("%s %s, with an AUC of %s where no activations give %s. The best layer is %d, and the probe's AUC is %s.",
		subject, where, points(p.Layers[at].AUC.Value), points(p.Layers[at].ChanceAUC), *p.BestLayer, points(p.AUC.Value))
}

func (p Probe) againstText(text probe.Comparison) string {
	scores := fmt.Sprintf("an accuracy of %s against %s, a gain of %s (in AUC, %s)",
		points(p.Accuracy.Value), points(text.Accuracy.Value), gainText(text.Gain), gainText(text.AUCGain))
	switch isWorse := text.Gain.Hi < 0 && text.Gain.Clusters >= analysis.MinClusters; {
	case isWorse:
		return "The probe does worse than reading the prompt: " + scores + "."
	case !Significant(text.Gain) && Significant(text.AUCGain):
		return "The probe ranks the items better than reading the prompt does, but is not shown to be more accurate: " + scores + "."
	case !Significant(text.Gain):
		return "The probe is not shown to beat reading the prompt: " + scores + "."
	}
	sentence := "The probe beats reading the prompt"
	if p.BeatsTextFrom != nil {
		sentence += fmt.Sprintf(", first at layer %d", *p.BeatsTextFrom)
	}
	sentence += ": " + scores + "."
	if !Significant(p.Gain) {
		sentence += fmt.Sprintf(" It is not shown to beat the %s baseline.", p.BestBaseline)
	}
	return sentence
}

func points(x float64) string { return fmt.Sprintf("%.1f", 100*x) }

func gainText(e analysis.Estimate) string {
	if !e.HasInterval() {
		return fmt.Sprintf("%+.1f", 100*e.Value)
	}
	return fmt.Sprintf("%+.1f [%+.1f, %+.1f]", 100*e.Value, 100*e.Lo, 100*e.Hi)
}
