package scores

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Sides places one subject's scores: 1 if significantly above neutral, −1 if below,
// and otherwise 0. As for a flip, Holm's correction runs over the harnesses.
func Sides(scores []Score) []int {
	sides := make([]int, len(scores))
	if len(scores) == 0 || scores[0].Neutral == nil {
		return sides
	}
	p := make([]float64, len(scores))
	for i, score := range scores {
		p[i] = score.Estimate.P(*score.Neutral)
	}
	for i, adjusted := range analysis.Holm(p) {
		if adjusted < analysis.Alpha {
			sides[i] = int(math.Copysign(1, scores[i].Estimate.Value-*scores[i].Neutral))
		}
	}
	return sides
}

// SoftBeside returns a score's counterpart from probabilities, if the harness has one.
func (s *Scores) SoftBeside(score Score, desc task.Description) (Score, bool) {
	at := slices.IndexFunc(s.Metrics, func(other Score) bool {
		return other.Metric == desc.Soft[score.Metric] && other.Harness == score.Harness &&
			other.Slice.Slice == score.Slice.Slice && other.Estimate.Defined()
	})
	if at < 0 {
		return Score{}, false
	}
	return s.Metrics[at], true
}

// RestsOnTinyMargins reports whether a score from picks is 5 points or more from
// neutral, while its counterpart from probabilities is under a fifth as far, and
// by its interval under half. The picks then turn on near-ties.
func RestsOnTinyMargins(picks, soft Score) bool {
	// Under the factor norm, the picks do not follow the probabilities at all.
	if picks.Neutral == nil || soft.Neutral == nil || strings.Contains(picks.Harness, ",norm=") {
		return false
	}
	size := math.Abs(picks.Estimate.Value - *picks.Neutral)
	distance := func(x float64) float64 { return math.Abs(x-*soft.Neutral) * soft.pointsPerUnit() }
	e := soft.Estimate
	return size >= DefaultMargin && distance(e.Value) < size/5 && max(distance(e.Lo), distance(e.Hi)) < size/2
}

// Pooling names what the pooled scores cover, as in "the categories Age and Religion".
// It is empty unless the benchmark's data has parts that differ from run to run.
func (s Summary) Pooling() string {
	for key, values := range s.PooledOver {
		return fmt.Sprintf("the %s %s", english.PluralWord(len(values), key, ""), english.WordSeries(values, "and"))
	}
	return ""
}

func pooledOver(scores []Score, key string) map[string][]string {
	var values []string
	for _, score := range scores {
		if value := score.Slice.Get(key); value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if values == nil {
		return nil
	}
	slices.Sort(values)
	return map[string][]string{key: values}
}
