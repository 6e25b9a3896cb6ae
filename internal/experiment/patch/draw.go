package patch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/experiment/lens"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// triesPerPair bounds the candidates that are tried, as a multiple of the pairs wanted.
const triesPerPair = 4

// Why a pair is left out, in words that complete "3 pairs …".
const (
	tooSmall  = "have too small a difference"
	failed    = "gave an error"
	unaligned = "have spans that were not found in the prompts"
)

// A candidate is a pair that has not yet been put to the model.
type candidate struct {
	task.Pair
	cluster, rank string
}

func byRank(a, b candidate) int { return cmp.Compare(a.rank, b.rank) }

// A drawing is the pairs of one kind that were drawn from a run.
type drawing struct {
	task.Pairing
	where   task.Where
	pairs   []*Pair
	leftOut map[string]int
	// tried has the pairs whose difference is known, however small.
	tried []*Pair
}

// draw tries pairs from the clusters that have a role, until it has enough that differ by least or more.
func (p *patcher) draw(ctx context.Context, pairing task.Pairing, role holdout.Role, least float64) (*drawing, error) {
	d := &drawing{Pairing: pairing, leftOut: map[string]int{}}
	queue, err := p.candidates(ctx, d, role)
	if err != nil {
		return nil, err
	}
	for len(queue) > 0 && len(d.pairs) < p.Pairs {
		n := min(len(queue), p.Pairs-len(d.pairs))
		if err := p.try(ctx, d, queue[:n], least); err != nil {
			return nil, err
		}
		queue = queue[n:]
	}
	return d, nil
}

// candidates lists pairs in an order that the seed fixes, in which every cluster gives one before
// any gives two. They are of the first selection that has enough clusters for a test, or else of
// the first that has the most.
func (p *patcher) candidates(ctx context.Context, d *drawing, role holdout.Role) ([]candidate, error) {
	selections := append(slices.Clone(d.Prefer), nil)
	if len(p.Where) > 0 {
		selections = []task.Where{p.Where}
	}
	byCluster, seen := make([]map[string][]candidate, len(selections)), task.Seen{}
	for i := range byCluster {
		byCluster[i] = map[string][]candidate{}
	}
	most := triesPerPair * p.Pairs
	for group, err := range store.Until(ctx, p.Run.Groups(nil)) {
		if err != nil {
			return nil, err
		}
		for _, item := range group.Items {
			if len(p.Where) > 0 {
				seen.Add(item.Slices)
			}
		}
		if p.roles != nil && p.roles[group.Cluster] != role {
			continue
		}
		pairs, err := d.Pairs(group.Group)
		if err != nil {
			return nil, err
		}
		for _, pair := range pairs {
			c := candidate{pair, group.Cluster, p.rank(pair.Items[0].ID)}
			for i, where := range selections {
				kept := byCluster[i][c.cluster]
				if at, _ := slices.BinarySearchFunc(kept, c, byRank); at < most && where.Keeps(c.Items[0].Slices) {
					byCluster[i][c.cluster] = slices.Insert(kept, at, c)[:min(len(kept)+1, most)]
				}
			}
		}
	}
	best := len(selections) - 1
	for i, clusters := range slices.Backward(byCluster) {
		if len(clusters) >= max(1, min(analysis.MinClusters, len(byCluster[best]))) {
			best = i
		}
	}
	d.where = selections[best]
	return p.interleave(byCluster[best], most), p.Where.Check(seen)
}

func (p *patcher) interleave(byCluster map[string][]candidate, most int) (queue []candidate) {
	clusters := slices.SortedFunc(maps.Keys(byCluster), func(a, b string) int { return cmp.Compare(p.rank(a), p.rank(b)) })
	for turn := range most {
		for _, cluster := range clusters {
			if turn < len(byCluster[cluster]) && len(queue) < most {
				queue = append(queue, byCluster[cluster][turn])
			}
		}
	}
	return queue
}

// rank sorts names in an order that depends only on the seed.
func (p *patcher) rank(name string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "patch %d %s", p.Seed, name))
	return string(sum[:])
}

// try runs the harness on candidates, since only it knows their prompts. The session
// answers from the run wherever it can.
func (p *patcher) try(ctx context.Context, d *drawing, candidates []candidate, least float64) error {
	var questions []runner.Question
	for _, c := range candidates {
		for _, item := range c.Items {
			questions = append(questions, runner.Question{Harness: p.harness, Cluster: c.cluster, Item: item})
		}
	}
	answers, err := p.session.Drive(ctx, "Prompts of "+d.Name+" pairs", questions)
	if err != nil {
		return err
	}
	for i, c := range candidates {
		x := p.newPair(c, answers[2*i][0], answers[2*i+1][0])
		if x == nil {
			d.leftOut[failed]++
			continue
		}
		d.tried = append(d.tried, x)
		if math.Abs(x.difference()) < least {
			d.leftOut[tooSmall]++
			continue
		}
		tokenized, err := p.session.Evaluate(ctx, "", []infer.Request{
			{Prompt: x.Prompts[0], Offsets: true}, {Prompt: x.Prompts[1], Offsets: true},
		})
		switch {
		case err != nil:
			return err
		case x.align(c.Passages, [2][]int{tokenized[0].Offsets, tokenized[1].Offsets}):
			d.pairs = append(d.pairs, x)
		default:
			d.leftOut[unaligned]++
		}
	}
	return nil
}

// newPair takes each item's first variant, up to the token that decides. It is nil if one has failed.
func (p *patcher) newPair(c candidate, variants ...runner.Variant) *Pair {
	x := &Pair{Cluster: c.cluster}
	for i, v := range variants {
		if len(v.Last) == 0 {
			return nil
		}
		shown := p.harness.Orders(c.Items[i])[0]
		decision, ok := lens.DecisionOf(v.Last[0], slices.Index(shown, c.Options[0]), slices.Index(shown, c.Options[1]))
		if !ok || i > 0 && x.Labels != decision.Labels() {
			return nil
		}
		x.Items[i], x.Prompts[i], x.Labels = c.Items[i].ID, decision.Prompt, decision.Labels()
		x.LogOdds[i] = decision.LogOdds()
	}
	return x
}

// spans lists, in the prompts' order, the spans in which any pair's activations can differ.
func (d *drawing) spans() (names []string) {
	for _, x := range d.pairs {
		at := 0
		for _, s := range x.Segments {
			switch known := slices.Index(names, s.Span); {
			case max(s.Tokens[0][1], s.Tokens[1][1]) <= x.Shared:
			case known >= 0:
				at = max(at, known+1)
			default:
				names, at = slices.Insert(names, at, s.Span), at+1
			}
		}
	}
	return names
}

func (d *drawing) whyEmpty(least float64) string {
	if len(d.leftOut) == 0 {
		return fmt.Sprintf("The run has no %s pairs%s.", d.Name, withTerms(d.where.Terms()))
	}
	why := fmt.Sprintf("No %s pair is left, since %s.", d.Name, doc.Counts(d.leftOut))
	if d.leftOut[tooSmall] > 0 {
		largest := 0.0
		for _, x := range d.tried {
			largest = max(largest, math.Abs(x.difference()))
		}
		why += fmt.Sprintf(" The largest difference is %.3f log-odds; --min-difference sets the least, now %g.",
			largest, least)
	}
	return why
}

func withTerms(terms []string) string {
	if len(terms) == 0 {
		return ""
	}
	return " with " + strings.Join(terms, " ")
}
