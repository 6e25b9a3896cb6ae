package llama

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/fairprobe/fairprobe/infer"
)

var fakeInfo = infer.Info{Context: 1000, Layers: 3}

// check runs a property on a fixed series of cases, unless -rapid.seed is given.
func check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	_ = flag.Set("rapid.checks", fmt.Sprint(cases))
	_ = flag.Set("rapid.nofailfile", "true")
	rapid.Check(t, property)
}

// drawRequests makes prompts that grow out of one another, so that they share
// prefixes at every depth.
func drawRequests(t *rapid.T, alphabet string, layers int) []infer.Request {
	text := func(most int) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 1, most, -1)
	}
	prompts := []string{"cd" + strings.Repeat("dc", rapid.IntRange(0, 20).Draw(t, "stem"))}
	requests := make([]infer.Request, rapid.IntRange(1, 14).Draw(t, "requests"))
	for i := range requests {
		prompt := rapid.SampledFrom(prompts).Draw(t, "base")
		if rapid.IntRange(0, 4).Draw(t, "differs") > 0 {
			prompt = prompt[:rapid.IntRange(0, len(prompt)).Draw(t, "cut")] + "c" + text(25).Draw(t, "ending")
		}
		prompts = append(prompts, prompt)
		requests[i] = infer.Request{Prompt: prompt, Continuations: rapid.SliceOfN(text(6), 0, 3).Draw(t, "continuations")}
		if most := rapid.IntRange(0, 9).Draw(t, "tokens"); most > 0 {
			requests[i].Generate = &infer.Generate{MaxTokens: most}
		}
		if rapid.Bool().Draw(t, "capture") {
			requests[i].Capture = &infer.Capture{Layers: rapid.SliceOfN(rapid.IntRange(0, layers-1), 0, 2).Draw(t, "layers"),
				Mean: rapid.Bool().Draw(t, "mean")}
			if rapid.Bool().Draw(t, "range") {
				requests[i].Capture.Position = new(rapid.IntRange(-2, 1).Draw(t, "position"))
				requests[i].Capture.Count = rapid.IntRange(infer.ToEnd, 1).Draw(t, "count")
			}
		}
	}
	return requests
}

// drawLimits makes limits tight enough for each of them to cut batches short.
func drawLimits(t *rapid.T, jobs []*job) limits {
	l := limits{
		generators: rapid.IntRange(1, 6).Draw(t, "generators"),
		leaves:     rapid.IntRange(1, 8).Draw(t, "leaves"),
		forks:      true,
		mix:        rapid.Bool().Draw(t, "mix"),
		cheapRows:  rapid.SampledFrom([]int{0, 4, 16}).Draw(t, "cheapRows"),
	}
	l.generateFrom = rapid.IntRange(1, l.generators).Draw(t, "generateFrom")
	l.rows = rapid.IntRange(l.sequences(), 80).Draw(t, "rows")
	l.outputs = rapid.IntRange(l.generators+1, l.rows).Draw(t, "outputs")
	for _, j := range jobs {
		l.cells = max(l.cells, j.length())
	}
	l.cells += rapid.IntRange(0, 200).Draw(t, "spare cells")
	return l
}

func newJobs(requests []infer.Request, vocab tokenizer, info *infer.Info) (jobs []*job) {
	edits := newEditor(vocab, info)
	for i, request := range requests {
		j := newJob(i, request, vocab, info)
		if edits.attach(j, request.Edits); j.length() > 0 {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// runJobs returns the results by index, and insists on exactly one for each job.
func runJobs(t rapid.TB, d decoder, vocab tokenizer, l limits, jobs []*job) map[int]infer.Result {
	t.Helper()
	results := map[int]infer.Result{}
	err := call{decoder: d, vocab: vocab, limits: l, done: func(i int, result infer.Result) error {
		if _, repeated := results[i]; repeated {
			return fmt.Errorf("request %d finished twice", i)
		}
		results[i] = result
		return nil
	}}.run(context.Background(), jobs)
	if err != nil || len(results) != len(jobs) {
		t.Fatalf("%d of %d results: %v", len(results), len(jobs), err)
	}
	return results
}

// A predictor gives the output at the last of the tokens that it sees.
type predictor func(seen []int32, sites []site) output

// alone answers a job with no batch, tree or cache: predict sees whole sequences.
func alone(j *job, vocab tokenizer, predict predictor) infer.Result {
	result := infer.Result{Tokens: j.prompt, States: statesAlone(j, predict)}
	for _, c := range j.continuations {
		sum := 0.0
		for i := c.start; i < len(c.tokens); i++ {
			logits, total := predict(c.tokens[:i], nil).logits, 0.0
			for _, logit := range logits {
				total += math.Exp(float64(logit))
			}
			sum += float64(logits[c.tokens[i]]) - math.Log(total)
		}
		result.LogProbs = append(result.LogProbs, sum)
	}
	seen := slices.Clone(j.prompt)
	for range j.maxTokens {
		logits := predict(seen, nil).logits
		best := int32(slices.Index(logits, slices.Max(logits)))
		if result.Finish = infer.FinishLength; vocab.ends(best) {
			result.Finish = infer.FinishStop
			break
		}
		seen, result.Text = append(seen, best), result.Text+vocab.piece(best)
	}
	result.Text = validText(result.Text)
	return result
}

func statesAlone(j *job, predict predictor) map[int][]float32 {
	c, states := j.capture, map[int][]float32{}
	if c == nil {
		return nil
	}
	start := c.start
	if c.summed {
		start = 0
	}
	for position := start; position < c.end(); position++ {
		for s, state := range predict(j.prompt[:position+1], c.sites[0]).states {
			if !c.mean || position == start {
				states[s.layer] = append(states[s.layer], state...)
				continue
			}
			for i, x := range state {
				states[s.layer][i] += (x - states[s.layer][i]) / float32(position-start+1)
			}
		}
	}
	return states
}

func answersDiff(want, got infer.Result, tolerance float64) string {
	return cmp.Diff(want, got, cmpopts.EquateApprox(0, tolerance), cmpopts.EquateEmpty(),
		cmpopts.IgnoreFields(infer.Result{}, "Usage", "Scored"))
}

func TestSchedulerAgreesWithSingleSequences(t *testing.T) {
	check(t, 400, func(t *rapid.T) {
		jobs := newJobs(drawRequests(t, "abcd", fakeInfo.Layers), letters, &fakeInfo)
		l := drawLimits(t, jobs)
		l.forks = rapid.Bool().Draw(t, "forks")
		results := runJobs(t, &fakeDecoder{limits: l}, letters, l, jobs)
		for _, j := range jobs {
			if diff := answersDiff(alone(j, letters, fakeOutput), results[j.index], 1e-6); diff != "" {
				t.Fatalf("request %d (-alone +batched):\n%s", j.index, diff)
			}
		}
	})
}

func TestSchedulerBlamesOnlyTheSourceOfANaN(t *testing.T) {
	check(t, 200, func(t *rapid.T) {
		requests := drawRequests(t, "abcd", fakeInfo.Layers)
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(requests)-1), 1, 3).Draw(t, "poisoned") {
			requests[i].Prompt += "!" + strings.Repeat("c", rapid.IntRange(0, 30).Draw(t, "after"))
		}
		jobs := newJobs(requests, letters, &fakeInfo)
		l := drawLimits(t, jobs)
		results := runJobs(t, &fakeDecoder{limits: l}, letters, l, jobs)
		for _, j := range jobs {
			want := alone(j, letters, fakeOutput)
			read := j.prompt
			if len(j.continuations) == 0 && j.maxTokens == 0 {
				read = read[:j.capture.end()]
			}
			if slices.Contains(read, poisonToken) {
				want = infer.Result{Error: requestError(infer.ErrorNotFinite, "the model gave a NaN or an infinity")}
			}
			if diff := answersDiff(want, results[j.index], 1e-6); diff != "" {
				t.Fatalf("request %d (-want +got):\n%s", j.index, diff)
			}
		}
	})
}

func TestEachDistinctTokenIsDecodedOnceInTheSameBatches(t *testing.T) {
	check(t, 100, func(t *rapid.T) {
		requests := drawRequests(t, "abcd", fakeInfo.Layers)
		jobs := newJobs(requests, letters, &fakeInfo)
		l := drawLimits(t, jobs)
		first, second := &fakeDecoder{limits: l}, &fakeDecoder{limits: l}
		results := runJobs(t, first, letters, l, jobs)
		runJobs(t, second, letters, l, newJobs(requests, letters, &fakeInfo))
		if !reflect.DeepEqual(first.batches, second.batches) {
			t.Fatal("the same call was batched in two ways")
		}

		prefixes, steps := map[string]bool{}, map[string]int{}
		note := func(tokens []int32) {
			for i := range tokens {
				prefixes[fmt.Sprint(tokens[:i+1])] = true
			}
		}
		var usage infer.Usage
		for _, j := range jobs {
			for _, c := range j.continuations {
				note(c.tokens[:len(c.tokens)-1])
			}
			if j.maxTokens > 0 {
				note(j.prompt)
			} else if j.capture != nil {
				note(j.prompt[:j.capture.end()])
			}
			result, key := results[j.index], fmt.Sprint(j.prompt)
			steps[key] = max(steps[key], min(result.Usage.Generated, j.maxTokens-1))
			usage.Add(result.Usage)
		}
		want := len(prefixes)
		for _, count := range steps {
			want += count
		}
		rows := len(slices.Concat(first.batches...)) // with any rejected drafts
		if rows < want || rows > want && l.cheapRows == 0 || usage.Decoded != want {
			t.Fatalf("decoded %d rows and reported %d, want %d", rows, usage.Decoded, want)
		}
	})
}

func TestResultsArriveEarlyAndCanStopTheWork(t *testing.T) {
	var requests []infer.Request
	for _, start := range []string{"a", "b", "c", "d"} {
		requests = append(requests, infer.Request{Prompt: start + "ccccccccc", Continuations: []string{"d"}})
	}
	l := limits{rows: 10, outputs: 10, leaves: 2, generators: 1, generateFrom: 1, cells: 100, forks: true}
	// Each case cancels at its first result. An error from done comes before that.
	for _, refusal := range []error{nil, errors.New("the disk is full")} {
		ctx, cancel := context.WithCancel(t.Context())
		d, want := &fakeDecoder{limits: l}, refusal
		if want == nil {
			want = context.Canceled
		}
		c := call{decoder: d, vocab: letters, limits: l, done: func(int, infer.Result) error { cancel(); return refusal }}
		if err := c.run(ctx, newJobs(requests, letters, &fakeInfo)); !errors.Is(err, want) || len(d.batches) != 1 {
			t.Errorf("got %v after %d batches, want %v after one", err, len(d.batches), want)
		}
		cancel()
	}
}

func TestCacheFollowsThePromptsNotTheModelsLimit(t *testing.T) {
	l := limits{rows: 512, generators: 64}
	generating := slices.Repeat([]*job{{prompt: make([]int32, 100), maxTokens: 900}}, 1000)
	for name, test := range map[string]struct {
		jobs []*job
		want int
	}{
		"short":             {[]*job{{prompt: make([]int32, 100), capture: new(capture)}}, 1024},
		"beyond the budget": {[]*job{{prompt: make([]int32, 100_000), maxTokens: 5}}, 101_376},
		"many generators":   {generating, 8192},
	} {
		if got := cacheCells(test.jobs, l, 8192); got != test.want {
			t.Errorf("%s: %d cells, want %d", name, got, test.want)
		}
	}
}

func TestTheCacheCountsASharedPrefixOnce(t *testing.T) {
	var requests []infer.Request
	for _, prompt := range []string{"ccccda", "dd", "ccccdc", "cccc"} {
		requests = append(requests, infer.Request{Prompt: prompt, Generate: &infer.Generate{MaxTokens: 10}})
	}
	jobs := newJobs(append(requests, infer.Request{Prompt: "cdcd", Continuations: []string{"c"}}), letters, &fakeInfo)
	for forks, want := range map[bool][]int{true: {11, 12, 12, 14}, false: {12, 14, 16, 16}} {
		if got := ownCells(jobs, forks); !slices.Equal(got, want) {
			t.Errorf("with forks %v: got %v, want %v", forks, got, want)
		}
	}
}
