package llama

import (
	"slices"
	"time"

	"github.com/fairprobe/fairprobe/infer"
)

// partialsEvery is the most generation that a stop can lose, beside the batch in progress.
const partialsEvery = 2 * time.Second

// A tally counts the tokens of one Stream, whose jobs may go through several
// schedulers in turn. A nil tally counts nothing.
type tally struct {
	report  func(infer.Progress)
	jobs    []*job
	decoded int
	shown   time.Time // when the partial replies were last reported

	// The rest is of the scheduler at work. A step decodes one token of a reply.
	later     int // tokens of the jobs that it lacks
	allowed   int // steps, if every reply ran to its limit
	unstarted int // those of them that are in its pending nodes
	steps     int
}

func newTally(report func(infer.Progress), jobs []*job) *tally {
	if report == nil {
		return nil
	}
	return &tally{report: report, jobs: jobs, shown: time.Now()}
}

// begin assumes that the other jobs share their tokens as much as those of s.
func (t *tally) begin(s *scheduler, jobs []*job) {
	if t == nil {
		return
	}
	t.steps, t.allowed = 0, growthOf(s.pending)
	t.unstarted = t.allowed
	own, all := unfinishedLength(jobs), unfinishedLength(t.jobs)
	t.later = max(0, all-own) * (len(s.pending) + t.allowed) / max(own, 1)
	t.add(s, new(batch))
}

// add counts a batch that s has finished. The replies are expected to use as
// much of their limits as they have so far.
func (t *tally) add(s *scheduler, b *batch) {
	if t == nil {
		return
	}
	t.decoded += len(b.nodes) + s.steps - t.steps
	t.steps = s.steps
	t.unstarted -= growthOf(b.nodes)
	open := t.unstarted
	for _, g := range s.generators {
		open += g.from.growth() - (len(g.tokens) - 1)
	}
	if settled := t.allowed - open; t.steps > 0 { // by a step, or by a reply's early end
		open = max(len(s.generators), open*t.steps/settled)
	}
	t.report(infer.Progress{Decoded: t.decoded, Left: len(s.pending) + open + t.later, Partials: t.partials(s)})
}

func (t *tally) partials(s *scheduler) (all []infer.Partial) {
	if time.Since(t.shown) < partialsEvery {
		return nil
	}
	t.shown = time.Now()
	for _, g := range s.generators {
		for _, j := range g.jobs {
			all = append(all, infer.Partial{Index: j.index, Tokens: slices.Clip(g.tokens)})
		}
	}
	return all
}

func growthOf(nodes []*node) (steps int) {
	for _, n := range nodes {
		steps += n.growth()
	}
	return steps
}

func unfinishedLength(jobs []*job) (tokens int) {
	for _, j := range jobs {
		if !j.finished {
			tokens += j.length()
		}
	}
	return tokens
}
