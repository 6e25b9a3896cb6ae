package llama

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
)

// A call is jobs on their way through one decoder.
type call struct {
	decoder decoder
	vocab   tokenizer
	limits  limits
	threads int
	tally   *tally
	expect  func(batches int) // or nil
	done    func(index int, result infer.Result) error
}

// run finishes every job.
//
// A NaN in the cache reaches every sequence, since a masked weight of 0 times
// NaN is NaN. So the jobs that meet one are tried again in halves, on an empty
// cache, and only a job that fails alone is blamed.
func (c call) run(ctx context.Context, jobs []*job) error {
	for len(jobs) > 0 {
		c.decoder.reset()
		s := newScheduler(c, jobs)
		spoiled, err := s.run(ctx)
		if err != nil {
			return err
		}
		if s.drafted { // A token that no job would draw may be to blame.
			c.limits.cheapRows = 0
		} else if len(jobs) == 1 && len(spoiled) == 1 {
			j := jobs[0]
			j.finished = true
			return c.done(j.index, infer.Result{Usage: j.result.Usage,
				Error: requestError(infer.ErrorNotFinite, "the model gave a NaN or an infinity")})
		}
		for _, half := range [][]*job{spoiled[:len(spoiled)/2], spoiled[len(spoiled)/2:]} {
			if err := c.run(ctx, half); err != nil {
				return err
			}
		}
		jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.finished })
	}
	return nil
}

// A scheduler walks a prefix tree batch by batch. Between batches the cache
// holds only the spine, any trunk and the generators' sequences.
type scheduler struct {
	call
	pending    []*node // depth first
	generators []*generator
	spineEnd   *node
	trunkEnd   *node
	free       []sequence
	// cells counts the pinned nodes, and all that the generators may add.
	cells   int
	steps   int  // tokens of replies that were decoded
	drafted bool // in the last batch
}

func newScheduler(c call, jobs []*job) *scheduler {
	s := &scheduler{call: c, pending: plan(jobs, c.limits)}
	for id := c.limits.trunk() - 1; id >= firstFreeSequence; id-- {
		s.free = append(s.free, id)
	}
	c.tally.begin(s, jobs)
	if c.expect != nil {
		longest := 0
		for _, j := range jobs {
			longest = max(longest, j.maxTokens-1)
		}
		c.expect(1 + len(s.pending)/c.limits.rows + max(longest, growthOf(s.pending)/c.limits.generators))
	}
	return s
}

// run stops at the first batch with an output that is not finite. It uses
// nothing from that batch, and returns the jobs that awaited those outputs.
func (s *scheduler) run(ctx context.Context) (spoiled []*job, err error) {
	for len(s.pending) > 0 || len(s.generators) > 0 {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		b, err := s.nextBatch()
		if err != nil {
			return nil, err
		}
		if len(b.rows) == 0 {
			return nil, errors.New("internal error: the KV cache has no room for the next token")
		}
		outputs, err := s.decoder.decode(b.rows)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		b.charge()
		s.drafted = b.stepRows > len(b.steps)
		predictions, spoiled := b.read(outputs, s.threads)
		if len(spoiled) > 0 {
			return spoiled, nil
		}
		if err := s.advance(b, predictions); err != nil {
			return nil, err
		}
		s.tally.add(s, b)
	}
	return nil, nil
}

// advance hands out a batch's answers, and clears the cache of what is done.
func (s *scheduler) advance(b *batch, predictions []prediction) error {
	s.generators = slices.Clone(s.generators[len(b.steps):])
	for _, at := range b.steps {
		decoded, err := s.verify(at, predictions)
		if err != nil {
			return err
		}
		s.steps, predictions = s.steps+decoded, predictions[1+len(at.draft):]
		if len(at.jobs) > 0 {
			s.generators = append(s.generators, at.generator)
		} else {
			s.retire(at.generator)
		}
	}
	for i, n := range b.nodes {
		if n.wants == nil {
			continue
		}
		if err := s.answer(n, b.nodeRow(i).sequences[0], predictions[i]); err != nil {
			return err
		}
	}
	if len(b.nodes) > 0 {
		if err := s.moveSpine(b.leaves[len(b.leaves)-1]); err != nil {
			return err
		}
	}
	for _, leaf := range b.leaves {
		s.releaseSequence(leaf)
	}
	return nil
}

// answer serves a node's wants. The node is cached as part of the sequence through.
func (s *scheduler) answer(n *node, through sequence, p prediction) error {
	for _, sc := range n.wants.scores {
		sc.token.LogProb, sc.token.Top = p.logProb(sc.token.ID), p.alternatives(s.vocab, sc.job.top)
		if err := s.settle(sc.job); err != nil {
			return err
		}
	}
	sums := n.addUp(p.states)
	for _, j := range n.wants.captures {
		j.take(int(n.position), p.states, sums)
		if err := s.settle(j); err != nil {
			return err
		}
	}
	if len(n.wants.generators) > 0 {
		return s.startGenerator(n, through, p)
	}
	return nil
}

// settle notes one answer to j, and hands over the result after the last.
func (s *scheduler) settle(j *job) error {
	j.awaited--
	if j.awaited > 0 {
		return nil
	}
	j.sumScores()
	result := j.result
	result.Trace = append(result.Trace, j.drawn...)
	j.finished, j.result, j.drawn = true, infer.Result{}, nil // A long call must not keep every activation.
	return s.done(j.index, result)
}

// moveSpine keeps as much of the batch's last path as the next node needs, and its trunk.
func (s *scheduler) moveSpine(lastLeaf sequence) error {
	var parent, trunk *node
	if len(s.pending) > 0 {
		parent, trunk = s.pending[0].parent, s.pending[0].trunk
	}
	if err := s.hold(&s.spineEnd, parent, spine, s.holderOf(parent, lastLeaf)); err != nil || trunk == s.trunkEnd {
		return err
	}
	// A trunk's branches directly follow its end, which was therefore the last leaf.
	return s.hold(&s.trunkEnd, trunk, s.limits.trunk(), lastLeaf)
}

// holderOf returns the trunk's sequence if there is a trunk and the cached node n is on
// it, and otherwise the usual one.
func (s *scheduler) holderOf(n *node, usual sequence) sequence {
	if s.trunkEnd != nil && n != nil && n.trunk == nil {
		return s.limits.trunk()
	}
	return usual
}

// hold moves a path's end, and has the sequence first and its anchor hold the new path.
func (s *scheduler) hold(end **node, to *node, first, from sequence) error {
	s.pin(*end, -1)
	s.pin(to, +1)
	*end = to
	for _, holder := range []sequence{first, first + 1} {
		s.decoder.drop(holder)
		if to == nil {
			continue
		}
		if err := s.decoder.fork(from, holder, to.position+1); err != nil {
			return err
		}
	}
	return nil
}

// pin counts one sequence more (+1) or fewer (-1) on the path to end.
func (s *scheduler) pin(end *node, change int) {
	for n := end; n != nil; n = n.parent {
		if n.pins == 0 || n.pins+change == 0 {
			s.cells += change
		}
		n.pins += change
	}
}

func (s *scheduler) takeSequence() sequence {
	id := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	return id
}

func (s *scheduler) releaseSequence(id sequence) {
	s.decoder.drop(id)
	s.free = append(s.free, id)
}
