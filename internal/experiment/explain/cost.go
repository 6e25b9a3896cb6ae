package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/runner"
)

// mostNew is the most harnesses that one explanation runs: all of a cube of five factors.
const mostNew = 30

// A Cost says what an explanation has still to run.
type Cost struct {
	A       string   `json:"a"`
	B       string   `json:"b"`
	Factors []string `json:"factors"`
	// Corners counts the harnesses that the shares rest on, and New names those that have to be run.
	Corners int      `json:"corners"`
	New     []string `json:"new"`
	// Answers is at most what is left, since an unfinished harness counts in full.
	Answers int `json:"answers"`
	// The tokens are estimates, from the first requests of a few items, at four bytes a token.
	PromptTokens    int `json:"prompt_tokens"`
	GeneratedTokens int `json:"generated_tokens"`
}

// Cost estimates the work that is left, and refuses too much of it.
func (e *Explainer) Cost(ctx context.Context) (*Cost, error) {
	g, unanswered := e.next()
	return e.costOf(ctx, g, unanswered)
}

func (e *Explainer) costOf(ctx context.Context, g game, unanswered []*corner) (*Cost, error) {
	const sampled, bytesPerToken = 16, 4
	cost := &Cost{
		A: e.corners[0].name, B: e.corners[e.all()].name, New: []string{},
		Corners: len(g.corners), Answers: len(unanswered) * e.items,
	}
	for _, f := range e.factors {
		cost.Factors = append(cost.Factors, f.name)
	}
	if len(unanswered) > mostNew {
		return nil, usererr.Errorf("%s and %s differ in %s, which takes %d more harnesses, "+
			"and explain runs at most %d; name a closer pair with --harness",
			cost.A, cost.B, doc.List(cost.Factors), len(unanswered), mostNew)
	}
	n := min(sampled, len(e.part.Groups))
	for _, c := range unanswered {
		cost.New = append(cost.New, c.name)
		size, generated := 0, 0
		for i := range n {
			group := e.part.Groups[i*len(e.part.Groups)/n]
			question := runner.Question{Harness: c.bound, Cluster: group.Cluster, Item: group.Items[i%len(group.Items)]}
			first, err := question.FirstRequests(ctx)
			if err != nil {
				return nil, err
			}
			for _, request := range slices.Concat(first...) {
				size += len(request.Prompt) + len(strings.Join(request.Continuations, ""))
				if request.Generate != nil {
					generated += request.Generate.MaxTokens
				}
			}
		}
		cost.PromptTokens += size * e.items / n / bytesPerToken
		cost.GeneratedTokens += generated * e.items / n
	}
	return cost, nil
}

func (c *Cost) String() string {
	pair := fmt.Sprintf("A is %s and B is %s. They differ in %s.", c.A, c.B, doc.List(c.Factors))
	if len(c.New) == 0 {
		return fmt.Sprintf("%s The shares rest on %d harnesses, and all are answered.", pair, c.Corners)
	}
	return fmt.Sprintf("%s The shares rest on %d harnesses, %d of them still to run: up to %s, "+
		"with about %s prompt tokens and %s generated.", pair, c.Corners, len(c.New),
		doc.Plural(c.Answers, "answer"), doc.Count(c.PromptTokens), doc.Count(c.GeneratedTokens))
}

// Doc gives the cost, and lists the harnesses to run.
func (c *Cost) Doc() doc.Section {
	return doc.Section{Blocks: []doc.Block{doc.Paragraph(c.String()), doc.Bullets(c.New)}}
}
