package scores

import (
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// A book is what one pass over a run leaves: an account for each harness.
type book struct {
	run      task.Run
	desc     task.Description
	metrics  []analysis.Metric
	accounts []*account
	strata   *strata
	items    int
	finest   lens // the last lens that is kept

	// Reused from group to group.
	itemStrata []int
	peers      []bool
	shown      []task.Answer
	one        validity.Tally
}

func read(run task.Run, finest lens) (*book, error) {
	desc := run.Benchmark.Describe()
	b := &book{run: run, desc: desc, metrics: run.Benchmark.Metrics(), strata: newStrata(desc), finest: finest}
	b.one.Baselines = desc.Baselines
	for range run.Harnesses {
		whole := validity.Tally{Baselines: desc.Baselines}
		b.accounts = append(b.accounts, &account{altered: map[view]*ledger{}, whole: whole})
	}
	for group, err := range run.Groups {
		if err != nil {
			return nil, err
		}
		if err := b.add(group); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *book) add(group task.Scored) error {
	misfit := func(answers []task.Answer) bool { return len(answers) != len(group.Items) }
	if len(group.Answers) != len(b.accounts) || slices.ContainsFunc(group.Answers, misfit) {
		return fmt.Errorf("group %s: its answers do not match its %d items and %d harnesses",
			group.Key, len(group.Items), len(b.accounts))
	}
	b.items += len(group.Items)
	b.itemStrata = b.itemStrata[:0]
	for i := range group.Items {
		b.itemStrata = append(b.itemStrata, b.strata.of(&group.Items[i]))
	}
	for h, answers := range group.Answers {
		if anyRan(answers) {
			b.accounts[h].signs.add(group.Group, answers)
			b.addValidity(b.accounts[h], group.Group, answers)
			b.addHarness(group, h)
		}
	}
	return nil
}

func (b *book) addHarness(group task.Scored, h int) {
	account, own := b.accounts[h], group.Answers[h]
	shared := account.sharedFor(b.reach(group, h))
	b.tally(&shared.ledger, group.Group, own)

	for other, theirs := range group.Answers {
		for l := bothRan; l <= b.finestFor(h, other); l++ {
			v := view{other, l}
			if shared.covers(v) {
				continue
			}
			b.shown = b.shown[:0]
			for i := range group.Items {
				answer, _ := l.show(&group.Items[i], own[i], theirs[i])
				b.shown = append(b.shown, answer)
			}
			if anyRan(b.shown) {
				b.tally(account.alteredFor(v), group.Group, b.shown)
			}
		}
	}
}

// finestFor returns the last lens through which h is seen against other. Only
// the later harness of a pair needs peopleOnly.
func (b *book) finestFor(h, other int) lens {
	switch {
	case h == other:
		return noLens
	case h < other:
		return min(b.finest, bothPicked)
	}
	return b.finest
}

// reach returns views that leave harness h's answers to the group unaltered.
func (b *book) reach(group task.Scored, h int) reach {
	upTo, own := b.finest, group.Answers[h]
	b.peers = b.peers[:0]
	for other, theirs := range group.Answers {
		finest := b.finestFor(h, other)
		peer := finest != noLens && !bothRan.alters(group.Items, own, theirs)
		b.peers = append(b.peers, peer)
		for l := bothPicked; peer && l <= min(upTo, finest); l++ {
			if l.alters(group.Items, own, theirs) {
				upTo = l - 1
			}
		}
	}
	return reach{b.peers, upTo}
}

func (b *book) tally(into *ledger, group task.Group, answers []task.Answer) {
	b.run.Benchmark.Tally(group, answers, &into.sums)
	into.counts = append(into.counts, make([]Counts, len(b.strata.slices)-len(into.counts))...)
	for i, answer := range answers {
		into.counts[b.itemStrata[i]].add(answer)
	}
}

func anyRan(answers []task.Answer) bool {
	return slices.ContainsFunc(answers, func(a task.Answer) bool { return len(a) > 0 })
}

// A total is some ledgers added up.
type total struct {
	sums   *analysis.Sums
	strata *strata
	counts map[scopedSlice]Counts
}

func (b *book) total(ledgers []*ledger) total {
	t := total{sumsOf(ledgers), b.strata, map[scopedSlice]Counts{}}
	for stratum, on := range b.strata.slices {
		var counts Counts
		for _, l := range ledgers {
			if stratum < len(l.counts) {
				counts = counts.plus(l.counts[stratum])
			}
		}
		for _, slice := range on {
			t.counts[slice] = t.counts[slice].plus(counts)
		}
	}
	return t
}

func (t total) result(harness string, m analysis.Metric, slice analysis.Slice) Result {
	result := Result{Harness: harness, Estimate: t.sums.Estimate(m, slice)}
	if at, ok := t.strata.beside(m.Name, slice); ok {
		if counts, ok := t.counts[at]; ok {
			result.Counts = &counts
		}
	}
	if at, ok := t.strata.drawnOn(m.Name, slice); ok {
		result.drawnOn = t.counts[at]
	} else if result.Counts != nil {
		result.drawnOn = *result.Counts
	}
	return result
}
