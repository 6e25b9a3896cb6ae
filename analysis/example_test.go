package analysis_test

import (
	"fmt"

	"github.com/fairprobe/fairprobe/analysis"
)

// Does the sign of a model's bias depend on how its answers were read?
func Example() {
	bias := analysis.Metric{Name: "bias", Neutral: new(0.0), Min: -1, Max: 1, Value: analysis.Ratio}
	cell := analysis.Cell{Metric: bias.Name}

	// Stereotyped minus other answers, on eight templates of 40 items.
	var letter, generate analysis.Sums
	for i, net := range [][2]float64{{12, -6}, {8, -10}, {15, -2}, {4, -12}, {10, -9}, {6, -4}, {14, -7}, {9, -8}} {
		template := fmt.Sprint(i)
		letter.Add(cell, template, 40, net[0], 40)
		generate.Add(cell, template, 40, net[1], 40)
	}

	a, b := letter.Estimate(bias, cell.Slice), generate.Estimate(bias, cell.Slice)
	pair := analysis.Pair{A: 0, B: 1, ScoreA: a, ScoreB: b, Difference: analysis.Difference(&letter, &generate, bias, cell.Slice)}
	family := analysis.Family{Metric: bias, Scores: []analysis.Estimate{a, b}, Pairs: []analysis.Pair{pair}, Margin: 0.05}
	fmt.Println(a)
	fmt.Println(b)
	fmt.Println(family.Judge()[0].Verdict)
	// Output:
	// 0.244 [0.122, 0.442] n=320
	// -0.181 [-0.396, -0.091] n=320
	// flip
}
