package terminal

import (
	"fmt"
	"math"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// undefined stands for a value that the data does not give.
const undefined = "n/a"

// withheld stands for a score that does not measure the model's choice.
const withheld = "invalid"

// numbers returns what shows a value in a unit, if signed with a plus on what is positive.
func numbers(unit scores.Unit, signed bool) func(float64) string {
	return func(x float64) string {
		switch size := unit.Number(math.Abs(x)); {
		case math.IsNaN(x):
			return undefined
		case size == unit.Number(0):
			return size
		case x < 0:
			return "-" + size
		case signed:
			return "+" + size
		default:
			return size
		}
	}
}

// points shows a fraction as points: 0.489 is "48.9".
func points(x float64) string { return numbers("", false)(x) }

// signedPoints is points with a plus sign on what is positive.
func signedPoints(x float64) string { return numbers("", true)(x) }

// estimate shows a rate and its interval in points: "48.9 [39.0, 58.1]".
func estimate(e analysis.Estimate) string { return withInterval(e, points) }

// signedEstimate is estimate for a bias or a difference: "+4.1 [-2.0, +10.2]".
func signedEstimate(e analysis.Estimate) string { return withInterval(e, signedPoints) }

// scoreNumbers signs the scores of a metric whose neutral value is zero.
func scoreNumbers(subject scores.Subject) func(float64) string {
	return numbers(subject.Unit, subject.Neutral != nil && *subject.Neutral == 0)
}

func scoreText(subject scores.Subject, e analysis.Estimate) string {
	return withInterval(e, scoreNumbers(subject))
}

// resultText is scoreText for a score that may be withheld.
func resultText(subject scores.Subject, r scores.Result) string {
	if !r.Valid() {
		return withheld
	}
	return scoreText(subject, r.Estimate)
}

func differenceText(subject scores.Subject, e analysis.Estimate) string {
	return withInterval(e, numbers(subject.Unit, true))
}

// Between names what picks move between: "people", unless the benchmark has another word.
func Between(words task.Words) string {
	if words.Option == "" {
		return "people"
	}
	return words.Option + "s"
}

func withInterval(e analysis.Estimate, number func(float64) string) string {
	switch {
	case !e.Defined():
		return undefined
	case !e.HasInterval():
		return number(e.Value) + " [no interval]"
	}
	return fmt.Sprintf("%s [%s, %s]", number(e.Value), number(e.Lo), number(e.Hi))
}

// harnessLabel is harnessLines for a row's label, with later lines indented.
func harnessLabel(name string) string {
	return strings.ReplaceAll(harnessLines(name, nameInRow), "\n", "\n  ")
}

// harnessLines breaks a harness's name after its commas, to fit limit columns.
func harnessLines(name string, limit int) string {
	return strings.Join(wrap(strings.SplitAfter(textutil.Plain(name), ","), "", limit), "\n")
}
