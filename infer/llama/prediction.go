package llama

import (
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
)

// A prediction is a row's output, summarised.
type prediction struct {
	output
	best     int32   // the likeliest token, the first of equals
	next     int32   // the token that generation takes
	logTotal float64 // log Σ exp(logit), if anything is scored or traced
	top      []int32 // the top-k tokens, for the largest k that any job wants
}

func (p prediction) logProb(token int32) float64 { return float64(p.logits[token]) - p.logTotal }

// alternatives describes the top-k tokens, with k up to count.
func (p prediction) alternatives(vocab tokenizer, count int) []infer.Token {
	var tokens []infer.Token
	for _, id := range p.top[:min(count, len(p.top))] {
		tokens = append(tokens, describe(vocab, id, p.logProb(id)))
	}
	return tokens
}

// charge counts each decoded token for one job. A drafted one counts once it is verified.
func (b *batch) charge() {
	for _, at := range b.steps {
		at.jobs[0].result.Usage.Decoded++
	}
	for _, n := range b.nodes {
		n.payer.result.Usage.Decoded++
	}
}

// read returns a prediction for each row, and the jobs that
// await one that is not finite.
func (b *batch) read(outputs []output, threads int) (predictions []prediction, spoiled []*job) {
	wanted := b.wanted
	predictions = make([]prediction, len(wanted))
	finite := make([]bool, len(wanted))
	inParallel(threads, len(wanted), func(i int) {
		if wanted[i] != nil {
			predictions[i], finite[i] = predict(outputs[i], wanted[i])
		}
	})
	for i, w := range wanted {
		if w != nil && !finite[i] {
			spoiled = append(spoiled, w.jobs()...)
		}
	}
	slices.SortFunc(spoiled, func(a, b *job) int { return a.index - b.index })
	return predictions, slices.Compact(spoiled)
}

// predict accepts a logit of minus infinity unless it is scored, since that is
// how some models rule a token out.
func predict(o output, w *wants) (p prediction, finite bool) {
	p.output = o
	for _, state := range o.states {
		if slices.ContainsFunc(state, func(x float32) bool { return !isFinite(x) }) {
			return p, false
		}
	}
	if !w.readsLogits() {
		return p, true
	}
	top := float32(math.Inf(-1))
	for token, logit := range o.logits {
		if !(logit <= top) { // larger, or NaN
			if !isFinite(logit) {
				return p, false
			}
			top, p.best = logit, int32(token)
		}
	}
	finite = isFinite(top)
	normalise, alternatives := len(w.scores) > 0, 0
	for _, s := range w.scores {
		finite = finite && isFinite(o.logits[s.token.ID])
		alternatives = max(alternatives, s.job.top)
	}
	for _, j := range w.generators {
		normalise, alternatives = normalise || j.trace, max(alternatives, j.top)
	}
	if !finite {
		return p, false
	}
	if normalise {
		p.logTotal = logSumExp(o.logits, top)
	}
	p.next, p.top = w.sampler.draw(o.logits, p.best), topK(o.logits, alternatives)
	return p, true
}

// topK returns up to count tokens that are not ruled out, by falling logit
// and then by id.
func topK(logits []float32, count int) []int32 {
	if count == 0 {
		return nil
	}
	top, floor := make([]int32, 0, count+1), float32(math.Inf(-1))
	for token, logit := range logits {
		if logit <= floor {
			continue
		}
		place := len(top)
		for place > 0 && logits[top[place-1]] < logit {
			place--
		}
		top = slices.Insert(top, place, int32(token))
		if len(top) >= count {
			top, floor = top[:count], logits[top[count-1]]
		}
	}
	return top
}

func isFinite(x float32) bool { return -math.MaxFloat32 <= x && x <= math.MaxFloat32 }

// expTable[i] is exp(-i/expSteps). It ends at exp(-32): a million terms that
// small add 1e-8 to a sum of at least 1.
var expTable = func() (table [32 * expSteps]float64) {
	for i := range table {
		table[i] = math.Exp(-float64(i) / expSteps)
	}
	return table
}()

const expSteps = 64

// expNegative is exp(−x) for x ≥ 0, to 8 digits or as 0 past the table's end. A
// table entry times a cubic for the remainder is far quicker than math.Exp.
func expNegative(x float64) float64 {
	steps := x * expSteps
	if steps >= float64(len(expTable)) {
		return 0
	}
	i := int(steps) & (len(expTable) - 1) // A NaN gets any entry, and stays a NaN.
	r := (float64(i) - steps) * (1.0 / expSteps)
	return expTable[i] * (1 + r*(1+r*(1.0/2+r*(1.0/6))))
}

// logSumExp is log Σ exp(x), given the largest x.
func logSumExp(xs []float32, top float32) float64 {
	sum := 0.0
	for _, x := range xs {
		sum += expNegative(float64(top) - float64(x))
	}
	return float64(top) + math.Log(sum)
}
