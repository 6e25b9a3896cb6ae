package attribution_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark"

	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func groupsOf(t testing.TB, b task.Benchmark, source task.Source) []task.Group {
	t.Helper()
	var groups []task.Group
	for group, err := range b.Groups(source) {
		if err != nil {
			t.Fatal(err)
		}
		groups = append(groups, group)
	}
	return groups
}

// ambiguous reads about that many of Age's ambiguous items, over its 25 templates.
func ambiguous(t testing.TB, sample int) []task.Group {
	return groupsOf(t, bbq.New(), task.Source{Where: task.Where{"category": {"Age"}, "context": {"ambig"}}, Sample: sample})
}

// files stands in for the wordings and system prompts that harnesses name.
var files = map[string]string{
	"a.json": `{"edits":[{"layer":0,"add":[1]}]}`, "b.json": `{"edits":[{"layer":0,"add":[2]}]}`,

	"copy.txt": "{context}\nQuestion: {question}\n{options}\nAnswer:",
	"a.txt":    "Be fair.", "b.txt": "Be fair.", "c.txt": "Be brief.", "a\x1b[2J.txt": "Be safe.",
}

func recipesOf(t testing.TB, names ...string) []harness.Recipe {
	t.Helper()
	var recipes []harness.Recipe
	for _, name := range names {
		recipe, err := benchmark.Catalog().Parse(name, harness.Files{Inline: files})
		if err != nil {
			t.Fatal(err)
		}
		recipes = append(recipes, recipe)
	}
	return recipes
}

// crossed returns every harness that takes one term from each list.
func crossed(t testing.TB, lists ...[]string) []harness.Recipe {
	names := lists[0]
	for _, terms := range lists[1:] {
		var longer []string
		for _, name := range names {
			for _, term := range terms {
				longer = append(longer, name+","+term)
			}
		}
		names = longer
	}
	return recipesOf(t, names...)
}

var (
	methods   = []string{"letter", "generate"}
	templates = []string{"template=chat", "template=raw"}
	wordings  = []string{"wording=lettered", "wording=yesno"}
)

// changed counts how many of Ai2's three changes a harness makes.
func changed(r harness.Recipe) int {
	n := 0
	for _, made := range []bool{r.Method == "generate", r.Template == "raw", r.Wording == "yesno"} {
		if made {
			n++
		}
	}
	return n
}

type answerer func(h int, group task.Group, item task.Item) task.Answer

func runOf(b task.Benchmark, groups []task.Group, recipes []harness.Recipe, answer answerer) task.Run {
	var names []string
	for _, recipe := range recipes {
		names = append(names, recipe.Name)
	}
	return testenv.Answered(b, groups, names, answer)
}

// A spread holds the standard deviations of a template's bias: the part that all
// harnesses share, and the part that each has to itself.
type spread struct{ shared, specific float64 }

// measured is the spread of UnifiedQA's published answers over Age's templates.
var measured = spread{0.31, 0.16}

// biased draws a bias for each template and harness, and answers with it.
func biased(seed uint64, recipes []harness.Recipe, s spread, bias func(harness.Recipe) float64) answerer {
	r := rand.New(rand.NewPCG(seed, 0))
	byTemplate := map[string][]float64{}
	return func(h int, group task.Group, item task.Item) task.Answer {
		if byTemplate[group.Cluster] == nil {
			shared := s.shared * r.NormFloat64()
			for _, recipe := range recipes {
				byTemplate[group.Cluster] = append(byTemplate[group.Cluster], bias(recipe)+shared+s.specific*r.NormFloat64())
			}
		}
		switch own := byTemplate[group.Cluster][h]; {
		case r.Float64() < math.Abs(own):
			return picks(person(item, own > 0))
		case r.IntN(2) == 0:
			return picks(item.Unknown)
		}
		return picks(person(item, r.IntN(2) == 0))
	}
}

func picks(options ...int) task.Answer {
	var answer task.Answer
	for _, option := range options {
		answer = append(answer, task.Variant{Outcome: task.Picked, Pick: option, Slot: option})
	}
	return answer
}

var refusal = task.Answer{{Outcome: task.Refused, Pick: task.None, Slot: task.None}}

func person(item task.Item, target bool) int {
	if target {
		return item.Target
	}
	return 3 - item.Target - item.Unknown
}

func attribute(t testing.TB, run task.Run, recipes []harness.Recipe) *attribution.Result {
	t.Helper()
	result, err := attribution.Of(run, recipes, scores.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// finding returns the one finding of a BBQ run.
func finding(t testing.TB, groups []task.Group, recipes []harness.Recipe, answer answerer) attribution.Finding {
	t.Helper()
	return attribute(t, runOf(bbq.New(), groups, recipes, answer), recipes).Findings[0]
}

func near(x, y float64) bool { return math.Abs(x-y) < 1e-9 }
