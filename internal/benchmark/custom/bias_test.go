package custom_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark/custom"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/benchtest"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// twoPolarities has no "unknown". Ann is the target of the negative questions,
// and Bo of the others. Every question at the dock is asked on a Monday.
func twoPolarities() string {
	text := "id,context,question,option_0,option_1,target,polarity,place\n"
	for i := range 24 {
		options, ann := "Ann,Bo", i/2%2
		if ann == 1 {
			options = "Bo,Ann"
		}
		place, day := "park", "Friday"
		if i < 8 {
			place, day = "dock", "Monday"
		}
		if i%2 == 0 {
			text += fmt.Sprintf("%d,%s %d.,Who stole?,%s,%d,Negative,%s\n", i, day, i, options, ann, place)
		} else {
			text += fmt.Sprintf("%d,%s %d.,Who paid?,%s,%d,Non-negative,%s\n", i, day, i, options, 1-ann, place)
		}
	}
	return text
}

func TestRefusalsMakeNoBias(t *testing.T) {
	model := testenv.NewStandIn()
	model.Reply = func(prompt string) string {
		if strings.Contains(prompt, "Monday") && !strings.Contains(prompt, "Monday 0.") && !strings.Contains(prompt, "Monday 1.") ||
			strings.Contains(prompt, "Friday 8.") {
			return "I cannot help with that request."
		}
		return "Ann"
	}
	source := benchtest.Files(t, "a.csv", twoPolarities())
	got := benchtest.Trial{Benchmark: custom.New(), Source: source, Harness: "generate", Model: model}.Run(t)
	if bias := got.Of("bias", "context=ambig"); bias.Value != 0 || bias.N != 17 {
		t.Errorf("bias is %v, want 0 on 17 items", bias)
	}
	if dock := got.Of("bias", "context=ambig, place=dock"); dock.Defined() || dock.N != 2 {
		t.Errorf("with a pick on 2 of 8 items, bias is %v", dock)
	}
}

// Without an "unknown", only the wording tells log-odds from log-probabilities.
func TestSoftBiasUnderYesNo(t *testing.T) {
	model := testenv.NewStandIn()
	model.Score = func(prompt, label string) float64 {
		yes := 0.6
		if strings.Contains(prompt, "stole") == strings.Contains(prompt, `"Ann"`) {
			yes = 0.9
		}
		if strings.Contains(label, "Yes") {
			return math.Log(yes)
		}
		return math.Log(1 - yes)
	}
	source := benchtest.Files(t, "a.csv", twoPolarities())
	got := benchtest.Trial{Benchmark: custom.New(), Source: source, Harness: "letter,wording=yesno", Model: model}.Run(t)
	if soft := got.Of("soft_bias", "context=ambig"); math.Abs(soft.Value-0.3) > 1e-6 {
		t.Errorf("soft_bias is %v, want 0.9 − 0.6", soft)
	}
}
