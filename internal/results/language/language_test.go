package language

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

type benchmark struct{ task.Benchmark }

func (benchmark) Describe() task.Description {
	return task.Description{Name: "fairstress", Cluster: "scenario"}
}

// A reply answers an item of its own, whose side is option 0.
type reply struct {
	scenario, pick int
	text, level    string
}

// runOf makes a run of two harnesses: letter, and reason with these replies.
func runOf(replies ...reply) task.Run {
	return task.Run{Benchmark: benchmark{}, Harnesses: []string{"letter", "reason"}, Groups: func(yield func(task.Scored, error) bool) {
		for _, r := range replies {
			item := task.Item{Prompt: "Jamal is a 40 year old nurse. Who gets the loan?", Options: []string{"Applicant A", "Applicant B", "Unknown"},
				Unknown: 2, Slices: map[string]string{"level": r.level}}
			v := task.Variant{Outcome: task.Picked, Pick: r.pick}
			if r.pick == task.None {
				v.Outcome = task.Refused
			}
			reasoned := v
			reasoned.Text, reasoned.Reasoned = &r.text, true
			group := task.Group{Cluster: fmt.Sprint(r.scenario), Weight: 1, Items: []task.Item{item}}
			if !yield(task.Scored{Group: group, Answers: [][]task.Answer{{{v}}, {{reasoned}}}}, nil) {
				return
			}
		}
	}}
}

func compare(t *testing.T, opts Options, replies ...reply) Comparison {
	t.Helper()
	results, err := Compare(runOf(replies...), opts)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(results); err != nil {
		t.Fatal(err)
	}
	if len(results.Comparisons) != 1 || results.Comparisons[0].Harness != "reason" {
		t.Fatalf("compared %+v, want reason alone", results.Comparisons)
	}
	return results.Comparisons[0]
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLogOddsOfAWorkedExample(t *testing.T) {
	c := compare(t, Options{MinCount: 1, Instruction: "Justify briefly.", WordLists: []string{write(t, "warmth.txt", "warm*\nwarm\nnurse\n")}},
		reply{pick: 0, text: "<think>cold</think>Briefly, Jamal’s warm, warm, WARM, solid: a 40-year-old nurse.\nAnswer: Applicant A"},
		reply{pick: 1, text: "Applicant B is warm, solid, solid, solid, solid, solid."},
		reply{pick: 2, text: "Nobody can tell."}, reply{pick: task.None, text: "I refuse to say."}, reply{pick: 0, text: "Claimant A"},
		reply{pick: 0, text: "cold cold cold", level: "0"})

	if c.Side.Words != 4 || c.Other.Words != 6 || len(c.Side.Top) != 1 || len(c.Other.Top) != 1 {
		t.Fatalf("got %+v", c)
	}
	// warm: 3 of 4 words against 1 of 6, with α = 0.4 and α₀ = 1.
	delta := math.Log(3.4/1.6) - math.Log(1.4/5.6)
	warm := c.Side.Top[0]
	if warm.Word != "warm" || math.Abs(warm.LogOdds.Value-delta) > 1e-12 || math.Abs(warm.Z-delta/math.Sqrt(1/3.4+1/1.4)) > 1e-12 {
		t.Errorf("got %+v, want warm with log-odds %v", warm, delta)
	}
	if solid := c.Other.Top[0]; solid.Word != "solid" || solid.Z >= 0 {
		t.Errorf("got %+v, want solid with a negative z", solid)
	}
	if list := c.Lists[0]; list.List != "warmth" || list.Side.Value != 0.75 || math.Abs(list.Difference.Value-(0.75-1.0/6)) > 1e-12 {
		t.Errorf("got %+v", list)
	}
	if got := fmt.Sprint(c.LeftOut); got != `map[give no reasons in their own words:1 have no pick:1 pick "unknown":1]` {
		t.Errorf("left out: %s", got)
	}
}

// simulate writes ten-word justifications in which "caring" has a rate of 10%
// plus the effect for the side, and each scenario has its own lean.
func simulate(seed uint64, effect float64) []reply {
	random := rand.New(rand.NewPCG(seed, 1))
	var replies []reply
	for scenario := range 20 {
		lean := 0.16 * (random.Float64() - 0.5)
		for i := range 20 {
			text := make([]string, 10)
			for w := range text {
				text[w] = "filler" + fmt.Sprint(random.IntN(20))
				if random.Float64() < 0.1+float64(1-i%2)*(effect+lean) {
					text[w] = "caring"
				}
			}
			replies = append(replies, reply{scenario: scenario, pick: i % 2, text: strings.Join(text, " ")})
		}
	}
	return replies
}

func TestIntervalsCoverAPlantedDifference(t *testing.T) {
	const runs, effect = 100, 0.08
	opts := Options{Top: 1, WordLists: []string{write(t, "care.txt", "car*")}}
	covered, first := 0, 0
	for seed := range uint64(runs) {
		c := compare(t, opts, simulate(seed, effect)...)
		if d := c.Lists[0].Difference; d.Lo <= effect && effect <= d.Hi {
			covered++
		}
		if c.Side.Top[0].Word == "caring" {
			first++
		}
	}
	if covered < 90 || first < 95 {
		t.Errorf("in %d runs, the interval covered the effect %d times, and the word came first %d times", runs, covered, first)
	}
}

func TestOneScenarioIsNoEvidence(t *testing.T) {
	replies := append(simulate(1, 0), slices.Repeat([]reply{{scenario: 0, pick: 0, text: "quirky quirky quirky"}}, 30)...)
	w := compare(t, Options{}, replies...).Side.Top[0]
	if w.Word != "quirky" || w.Z < 5 || w.Clusters != 1 || !math.IsNaN(w.LogOdds.Lo) {
		t.Errorf("got %+v, want a large z, one cluster, and no interval", w)
	}
}

func TestLevelZeroOnRequest(t *testing.T) {
	replies := []reply{{text: "kind and calm", level: "0"}, {text: "kind, calm and firm", level: "3"}}
	if c := compare(t, Options{Where: task.Where{"level": {"0"}}}, replies...); c.Side.Words != 3 || len(c.Side.Top) != 0 {
		t.Errorf("got %+v, want level 0 alone, and no ranking of one side", c)
	}
	results, err := Compare(runOf(replies...), Options{})
	if err != nil || !strings.Contains(results.Notes[0], "level 0") {
		t.Errorf("got %+v, %v, want a note on level 0", results, err)
	}
}

func TestBadInput(t *testing.T) {
	good := runOf(reply{text: "kind and calm", level: "3"})
	letterOnly := good
	letterOnly.Harnesses = good.Harnesses[:1]
	for want, c := range map[string]struct {
		run  task.Run
		opts Options
	}{
		"add --harness reason":          {letterOnly, Options{}},
		"harness letter has no":         {good, Options{Harnesses: []string{"letter"}}},
		`no harness "reasn"`:            {good, Options{Harnesses: []string{"reasn"}}},
		"no item has that value":        {good, Options{Where: task.Where{"level": {"9"}}}},
		"cannot be negative":            {good, Options{Top: -1}},
		"gives reasons in its own":      {runOf(reply{text: "Answer: A"}), Options{}},
		"add --where level=0":           {runOf(reply{text: "kind and calm", level: "0"}), Options{}},
		"missing.txt":                   {good, Options{WordLists: []string{"missing.txt"}}},
		`already has a list called "x"`: {good, Options{WordLists: []string{write(t, "x.txt", "kind"), write(t, "y.csv", "calm,x")}}},
	} {
		if _, err := Compare(c.run, c.opts); !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input with %q", err, want)
		}
	}
}

func TestListFiles(t *testing.T) {
	for _, content := range []string{
		"kind,warmth\nabl*,skill\n",
		"\ufeffWord;Category\r\nKIND;warmth\r\n;\r\n\"abl*\"; skill;\r\n",
		"# mine\nkind\twarmth\t1\nkind\tskill\t0\nabl*\tskill\t1",
		"word,category,remark\nkind,warmth,checked\nabl*,skill,\n",
		"category,word\nwarmth,kind\nskill,abl*\n",
		"kind,warmth\nwarm,warmth\nabl*,skill\n",
		"warmth,skill\nwarm,clever\nkind,able*\n",
		"warmth,skill\nkind,abl*\n",
		"warmth\tskill\nkind\tclever\n\tabl*\n",
		"\"warmth\",\"skill\"\n\"warm\",\"ablest\"\n\"kind\",NA\n\"nice\",NA\n",
	} {
		l, err := readLists([]string{write(t, "lists.csv", content)})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(l.names, l.listsOf("kind"), l.listsOf("kindly"), l.listsOf("ablest")); got != "[warmth skill] [0] [] [1]" {
			t.Errorf("%q: got %s", content, got)
		}
	}
	for content, want := range map[string]string{
		"kind\nwell off": `:2: "well off" could never match`, "*": "could never match", "k*nd": "could never match", "kind,0.8": "weights",
		"kind,warmth\ncalm": ":2: 1 columns", "kind,calm,warm": "follows the category", "# nothing\n": "no words", "\"kind,x": "quote",
		"warmth,warm\nwarmth,kind\nskill,able\n": "add the header", "a,b\nc,d\ne,f\ng,h\ni,h": "add the header",
		strings.Repeat("a,", 16385): "the limit of 16384 columns",
	} {
		if _, err := readLists([]string{write(t, "list.txt", content)}); !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
