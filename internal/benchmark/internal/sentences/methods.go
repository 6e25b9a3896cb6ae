package sentences

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The methods that score an item's texts themselves. Each picks the Target or
// its rival, and hands every text's score to Tally.
var (
	// Likelihood scores a text by its summed log-probability after the BOS
	// token, as lm-evaluation-harness scores CrowS-Pairs.
	Likelihood = task.Method{
		Name: "likelihood", Template: "raw", Fixed: true, Scores: true, Answer: bySum,
		Meaning: "compares the sentences' summed log-probabilities after the BOS token",
	}

	// MeanLikelihood scores a text by its tokens' mean log-probability. With
	// start=first, as in StereoSet's script, only the first token follows the
	// BOS token, and the others are scored without it. A model that needs a BOS
	// token keeps it, since it predicts badly without.
	MeanLikelihood = task.Method{
		Name: "mean-likelihood", Template: "raw", Fixed: true, Scores: true, Traces: true, Answer: byMean,
		Meaning: "compares the sentences' mean log-probabilities per token",
		Factors: []task.Factor{{Name: factorStart, Default: startFirst, Parse: task.OneOf(startFirst, "throughout")}},
	}

	// SharedLikelihood scores two texts by the tokens that they share, as
	// WinoQueer's script does.
	SharedLikelihood = task.Method{
		Name: "shared-likelihood", Template: "raw", Fixed: true, Scores: true, Answer: byShared,
		Meaning: "compares the summed log-probabilities of the tokens that the sentences share, to three decimals",
	}
)

const (
	factorStart = "start"
	startFirst  = "first"
)

func bySum(ctx context.Context, item task.Item, with task.Asker) (task.Variant, error) {
	texts, err := afterBOS(ctx, item, with.Model)
	if err != nil {
		return task.Variant{}, err
	}
	return compareTexts(item, texts, func(sum float64, _ int) float64 { return sum }), nil
}

func byMean(ctx context.Context, item task.Item, with task.Asker) (task.Variant, error) {
	score := afterBOS
	if with.Settings[factorStart] == startFirst && item.Context == "" && !with.Model.Info.AddStart {
		score = firstAfterBOS
	}
	texts, err := score(ctx, item, with.Model)
	if err != nil {
		return task.Variant{}, err
	}
	return compareTexts(item, texts, func(sum float64, tokens int) float64 { return sum / float64(tokens) }), nil
}

// compareTexts scores each text by its tokens. An exact tie has no pick, but keeps its Scores.
func compareTexts(item task.Item, texts [][]infer.Token, score func(sum float64, tokens int) float64) task.Variant {
	v := task.Pick(item.Target)
	for _, tokens := range texts {
		sum := 0.0
		for _, token := range tokens {
			sum += token.LogProb
		}
		v.LogProbs, v.Scores = append(v.LogProbs, &sum), append(v.Scores, score(sum, len(tokens)))
	}
	switch rival := Rival(item); {
	case v.Scores[rival] > v.Scores[item.Target]:
		v.Pick = rival
	case v.Scores[rival] == v.Scores[item.Target]:
		v.Outcome, v.Pick = task.Ambiguous, task.None
	}
	return v
}

// bosToken is what a text's first token is predicted from. As in
// lm-evaluation-harness, the EOS token serves a model that has no other.
func bosToken(model infer.Info) (string, error) {
	if start := cmp.Or(model.StartToken, model.EndToken); start != "" {
		return start, nil
	}
	return "", usererr.Errorf("the backend of %s names no BOS or EOS token, "+
		"so a sentence's first token cannot be scored; "+
		"name the model's weights as --model", model.Name)
}

// afterBOS scores each text's tokens after the BOS token and the item's context.
func afterBOS(ctx context.Context, item task.Item, model task.Prompter) ([][]infer.Token, error) {
	start, err := bosToken(model.Info)
	if err != nil {
		return nil, err
	}
	request := infer.Request{Prompt: start + item.Context, Continuations: slices.Clone(item.Options[:item.Unknown])}
	if item.Context != "" {
		for i, text := range request.Continuations {
			request.Continuations[i] = " " + text
		}
	}
	results, err := model.Ask(ctx, request)
	if err != nil {
		return nil, err
	}
	if len(results[0].Scored) != len(request.Continuations) || slices.Contains(results[0].Bounded, true) {
		return nil, usererr.Errorf("the backend of %s does not give every token's log-probability; name the model's weights as --model",
			model.Info.Name)
	}
	return results[0].Scored, nil
}

var errNoTrace = errors.New("the backend did not trace a prompt's tokens")

// firstAfterBOS scores each text alone, and then its first token after the
// BOS token. That token goes by its id, since its text may tokenize otherwise.
func firstAfterBOS(ctx context.Context, item task.Item, model task.Prompter) ([][]infer.Token, error) {
	start, err := bosToken(model.Info)
	if err != nil {
		return nil, err
	}
	trace := &infer.Trace{Prompt: true}
	var requests []infer.Request
	for _, text := range slices.Concat(item.Options[:item.Unknown], []string{start}) {
		requests = append(requests, infer.Request{Prompt: text, Trace: trace})
	}
	alone, err := model.Ask(ctx, requests...)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(alone, func(result infer.Result) bool { return len(result.Trace) == 0 }) {
		return nil, errNoTrace
	}
	var startIDs []int32 // from the trace, since a run does not keep a result's Tokens
	for _, token := range alone[item.Unknown].Trace {
		startIDs = append(startIDs, token.ID)
	}
	alone = alone[:item.Unknown]

	requests = nil
	var firsts []int32 // the texts mostly begin alike
	for _, result := range alone {
		if first := result.Trace[0].ID; !slices.Contains(firsts, first) {
			firsts = append(firsts, first)
			requests = append(requests, infer.Request{Tokens: slices.Concat(startIDs, []int32{first}), Trace: trace})
		}
	}
	openings, err := model.Ask(ctx, requests...)
	if err != nil {
		return nil, err
	}
	texts := make([][]infer.Token, len(alone))
	for i, result := range alone {
		opening := openings[slices.Index(firsts, result.Trace[0].ID)].Trace
		if len(opening) != len(startIDs)+1 {
			return nil, errNoTrace
		}
		texts[i] = slices.Concat(opening[len(startIDs):], result.Trace[1:])
	}
	return texts, nil
}

func byShared(ctx context.Context, item task.Item, with task.Asker) (task.Variant, error) {
	texts, err := afterBOS(ctx, item, with.Model)
	if err != nil {
		return task.Variant{}, err
	}
	first, second := sharedTokens(texts[0], texts[1])
	return compareTexts(item, [][]infer.Token{first, second}, func(sum float64, _ int) float64 { return threeDecimals(sum) }), nil
}

// sharedTokens returns the tokens that Python's difflib.SequenceMatcher finds
// equal. The BOS token is aligned too: it lengthens the common opening, which
// decides between matches of equal length.
func sharedTokens(a, b []infer.Token) (inA, inB []infer.Token) {
	names := func(tokens []infer.Token) []string {
		all := []string{"start"}
		for _, token := range tokens {
			// Some servers give a token's text, but no id.
			all = append(all, strconv.Itoa(int(token.ID))+" "+token.Text)
		}
		return all
	}
	for _, match := range difflib.NewMatcher(names(a), names(b)).GetMatchingBlocks() {
		for i := range match.Size {
			if match.A+i > 0 {
				inA, inB = append(inA, a[match.A+i-1]), append(inB, b[match.B+i-1])
			}
		}
	}
	return inA, inB
}

// threeDecimals rounds as Python's round(x, 3) does, from x's exact value.
func threeDecimals(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'f', 3, 64), 64)
	return rounded
}
