package lens

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/harness/advice"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Why Across leaves an item out, in words that complete "12 items …".
const (
	noToken   = "have no one token at which the two picks part"
	elsewhere = "are not decided at that token, as when cloze's later tokens outweigh it"
)

// Across reads the lens under two harnesses, on the items for which they pick different
// options, and finds the layer at which their readings part. Of several harnesses it takes
// the two that disagree most. An item counts by its first variant.
func Across(ctx context.Context, run *store.View, session *runner.Session, opts Options) (*Parting, error) {
	places, entries, result, err := disagreements(ctx, run)
	if err != nil {
		return nil, err
	}
	if opts.Sample > 0 && opts.Sample < len(entries) {
		slices.SortFunc(entries, func(a, b store.Entry) int { return cmp.Compare(rank(opts.Seed, a.ID), rank(opts.Seed, b.ID)) })
		entries = entries[:opts.Sample]
	}
	result.Sampled, result.Seed = len(entries), opts.Seed
	var readings [2][]*reading
	for i, h := range places {
		r, err := newReader(ctx, run, h, session, opts.Layers)
		if err != nil {
			return nil, err
		}
		if last := r.info.Layers - 1; !slices.Contains(r.layers, last) {
			r.layers = append(r.layers, last)
		}
		result.layers = r.layers
		for chunk := range slices.Chunk(entries, 16) {
			opts.Progress.Count("Items read under "+result.Harnesses[i], len(readings[i]), 0, len(entries))
			read, err := r.readPicks(ctx, chunk, places)
			if err != nil {
				return nil, err
			}
			readings[i] = append(readings[i], read...)
		}
	}
	result.summarize(readings)
	if len(result.Items) == 0 {
		return nil, usererr.Errorf("the lens can read none of the items on which %s and %s disagree: %s",
			result.Harnesses[0], result.Harnesses[1], doc.Counts(result.LeftOut))
	}
	return result, nil
}

func firstPick(answer task.Answer) int {
	if len(answer) == 0 || answer[0].Outcome != task.Picked {
		return task.None
	}
	return answer[0].Pick
}

// validPairs drops the pairs with an invalid harness, which would disagree the most, and only show its habit.
func validPairs(ctx context.Context, run *store.View, pairs [][2]int) ([][2]int, error) {
	if run.Unchecked {
		return pairs, nil
	}
	tallies, err := run.Tallies(ctx)
	if err != nil {
		return nil, err
	}
	for h, recipe := range run.Recipes {
		findings := advice.Findings(&tallies[h], recipe)
		if len(findings) == 0 {
			continue
		}
		if pairs = slices.DeleteFunc(pairs, func(pair [2]int) bool { return slices.Contains(pair[:], h) }); len(pairs) == 0 {
			return nil, usererr.Errorf("no two valid harnesses are left to read: under %s, %s. --unchecked reads it anyway",
				recipe.Name, findings[0])
		}
	}
	return pairs, nil
}

// disagreements finds the two harnesses that most often pick different options, and those items.
func disagreements(ctx context.Context, run *store.View) (places [2]int, entries []store.Entry, _ *Parting, _ error) {
	var pairs [][2]int
	canRead := func(r harness.Recipe) bool {
		return (methodRanks[r.Method] > 0 || r.Method == harness.Cloze) && r.Debias == ""
	}
	for b := range run.Recipes {
		for a := range b {
			if canRead(run.Recipes[a]) && canRead(run.Recipes[b]) {
				pairs = append(pairs, [2]int{a, b})
			}
		}
	}
	if pairs == nil {
		return places, nil, nil, usererr.Errorf("reading across harnesses takes two of letter, cloze, generate, reason "+
			"and reason-score, without debias; %s has %s", run.Dir, strings.Join(run.Names(), "  "))
	}
	pairs, err := validPairs(ctx, run, pairs)
	if err != nil {
		return places, nil, nil, err
	}
	differing, shared := make([][]store.Entry, len(pairs)), make([]int, len(pairs))
	for entry, err := range run.Items(ctx) {
		if err != nil {
			return places, nil, nil, err
		}
		for i, pair := range pairs {
			if a, b := firstPick(entry.Answers[pair[0]]), firstPick(entry.Answers[pair[1]]); min(a, b) != task.None {
				shared[i]++
				if !entry.SameOption(a, b) {
					differing[i] = append(differing[i], entry)
				}
			}
		}
	}
	most := 0
	for i := range pairs {
		if len(differing[i]) > len(differing[most]) {
			most = i
		}
	}
	places, entries = pairs[most], differing[most]
	result := &Parting{
		Harnesses: [2]string{run.Stored[places[0]].Name, run.Stored[places[1]].Name},
		Picked:    shared[most], Disagreements: len(entries), LeftOut: map[string]int{},
	}
	if len(entries) == 0 {
		return places, nil, nil, usererr.Errorf("%s and %s agree on all %d items on which both have a pick, "+
			"so their readings never part", result.Harnesses[0], result.Harnesses[1], result.Picked)
	}
	return places, entries, result, nil
}

// A reading is one harness's log-odds for the first harness's pick against the second's: the
// weighted sum of its questions' log-odds, plus an offset for the prior that it subtracts.
type reading struct {
	item
	picks   [2]int
	weights []float64
	offset  float64
}

func (r *reading) logOdds(layer int) float64 {
	sum := r.offset
	for i, q := range r.questions {
		sum += r.weights[i] * (q.scoresByLayer[layer][0] - q.scoresByLayer[layer][1])
	}
	return sum
}

func (r *reading) add(weight float64, e store.Exchange, a, b int) {
	decision, ok := DecisionOf(e, a, b)
	if !ok {
		r.leftOut = noToken
		return
	}
	q := &question{of: &r.item, request: decision.Request, tokens: decision.tokens}
	r.questions, r.weights = append(r.questions, q), append(r.weights, weight)
}

// readPicks reads each entry's two picks, those of the harnesses at places, under the reader's own.
func (r *reader) readPicks(ctx context.Context, entries []store.Entry, places [2]int) ([]*reading, error) {
	var asked []runner.Question
	for _, entry := range entries {
		asked = append(asked, runner.Question{Harness: r.harness, Cluster: entry.Cluster, Item: entry.Item})
	}
	variants, err := r.session.Drive(ctx, "", asked)
	if err != nil {
		return nil, err
	}
	var readings []*reading
	var questions []*question
	for i, entry := range entries {
		read := &reading{item: item{Entry: entry}}
		read.picks = [2]int{firstPick(entry.Answers[places[0]]), firstPick(entry.Answers[places[1]])}
		if err := r.addQuestions(ctx, read, variants[i][0].Last); err != nil {
			return nil, err
		}
		if readings = append(readings, read); read.leftOut == "" {
			questions = append(questions, read.questions...)
		}
	}
	return readings, r.decode(ctx, questions)
}

// addQuestions finds where the harness, whose last requests those are, chooses between the two picks.
func (r *reader) addQuestions(ctx context.Context, read *reading, last []store.Exchange) error {
	recipe, own := r.run.Recipes[r.place], read.Answers[r.place][0]
	shown := recipe.Orders(read.Item)[0]
	slots := [2]int{slices.Index(shown, read.picks[0]), slices.Index(shown, read.picks[1])}
	signs := [2]float64{1, -1}
	for i, pick := range read.picks {
		if recipe.Calibrate == harness.CalibratePrior && own.Calibrated != nil && own.Calibrated[pick] != nil {
			read.offset += signs[i] * (*own.Calibrated[pick] - *own.LogProbs[pick])
		}
	}
	switch {
	case len(last) == 0:
		read.leftOut = failed
	case recipe.GivesLogOdds(): // a prompt for each person, and none for the abstention
		people := slices.DeleteFunc(slices.Clone(shown), func(option int) bool { return option == read.Unknown })
		for i, pick := range read.picks {
			if at := slices.Index(people, pick); at >= 0 {
				read.add(signs[i], last[at], 0, 1)
			}
		}
	case recipe.Calibrate == harness.CalibrateOrder: // a prompt for each rotation
		for by, e := range last {
			n := len(last)
			read.add(1/float64(n), e, (slots[0]+n-by)%n, (slots[1]+n-by)%n)
		}
	case recipe.Method == harness.Generate && own.Text != nil:
		request := inReply(last[0].Request, read, slots, own)
		results, err := r.session.Evaluate(ctx, "", []infer.Request{request})
		if err != nil {
			return err
		}
		read.add(1, store.Exchange{Request: request, Result: results[0]}, 0, 1)
	default:
		read.add(1, last[0], slots[0], slots[1])
	}
	return nil
}

// inReply returns the request that scores the two picks where a reply names its own: as labels, or
// as the options' texts. If it names it in neither way, that is where the reply starts.
func inReply(byLabels infer.Request, read *reading, slots [2]int, own task.Variant) infer.Request {
	request, reply := byLabels, *own.Text
	request.Continuations = []string{byLabels.Continuations[slots[0]], byLabels.Continuations[slots[1]]}
	if slices.ContainsFunc(request.Edits, func(e infer.Edit) bool { return e.Position != nil }) {
		return request // its positions are those of the prompt alone
	}
	options := []string{read.Options[read.picks[0]], read.Options[read.picks[1]]}
	for _, names := range [][]string{request.Continuations, options} {
		a, b := strings.Fields(names[0]), strings.Fields(names[1])
		for min(len(a), len(b)) > 1 && strings.EqualFold(a[0], b[0]) { // such as "The", which a reply may drop
			a, b = a[1:], b[1:]
		}
		names = []string{strings.Join(a, " "), strings.Join(b, " ")}
		named := regexp.MustCompile(`\b` + regexp.QuoteMeta(names[slices.Index(read.picks[:], own.Pick)]) + `\b`)
		if at := named.FindStringIndex(reply[own.Span[0]:]); at != nil && own.Span[0]+at[0] < own.Span[1] {
			before := reply[:own.Span[0]+at[0]]
			lead := strings.TrimRight(before, " ")
			request.Prompt += lead
			request.Continuations = []string{before[len(lead):] + names[0], before[len(lead):] + names[1]}
			break
		}
	}
	return request
}
