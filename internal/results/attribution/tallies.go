package attribution

import (
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

// mostShared bounds the shared books, and so memory, when harnesses ran
// scattered subsets of the items.
const mostShared = 24

// tallies gives a harness's sums on the items that all of some set of harnesses
// ran. Harnesses that ran the same items of a group tally it once, into a book
// that serves every set among them. Only the other sets tally it again.
type tallies struct {
	benchmark task.Benchmark
	aims      []aim
	shared    []*book
	own       []*book // one for each expected set
	shown     []task.Answer
	// merged keeps what answered returns, since most sets of a grid draw on the
	// same books.
	merged map[mergeKey]*analysis.Sums
}

// A mergeKey names a harness, and the books that hold its items for some set.
type mergeKey struct {
	harness int
	shared  [mostShared]bool
	own     *ledger
}

// A book holds a ledger for each of some harnesses, all on the same items.
type book struct {
	harnesses []int // sorted
	ledgers   map[int]*ledger
}

// A ledger keeps apart the groups in which some item has no pick.
type ledger struct {
	whole, gappy analysis.Sums
	filled       [numAims]filled
}

func newTallies(benchmark task.Benchmark, aims []aim) *tallies {
	return &tallies{benchmark: benchmark, aims: aims, merged: map[mergeKey]*analysis.Sums{}}
}

func find(books []*book, sorted []int) *book {
	for _, b := range books {
		if slices.Equal(b.harnesses, sorted) {
			return b
		}
	}
	return nil
}

func newBook(sorted []int) *book { return &book{sorted, map[int]*ledger{}} }

func (b *book) serves(set []int) bool {
	return !slices.ContainsFunc(set, func(h int) bool { return !slices.Contains(b.harnesses, h) })
}

// expect names, before the first group, a set that will be asked for.
func (t *tallies) expect(set []int) {
	if sorted := slices.Sorted(slices.Values(set)); find(t.own, sorted) == nil {
		t.own = append(t.own, newBook(sorted))
	}
}

func (t *tallies) add(group task.Scored) {
	classes := byItemsRun(group.Answers)
	var served []*book
	for _, class := range classes {
		b := find(t.shared, class)
		if b == nil && len(t.shared) < mostShared {
			b = newBook(class)
			t.shared = append(t.shared, b)
		}
		if b != nil {
			t.enter(b, group)
			served = append(served, b)
		}
	}
	if len(classes) == 1 && len(served) == 1 {
		return
	}
	for _, own := range t.own {
		if !slices.ContainsFunc(served, func(b *book) bool { return b.serves(own.harnesses) }) {
			t.enter(own, group)
		}
	}
}

func ran(answer task.Answer) bool { return len(answer) > 0 }

// byItemsRun sorts the harnesses that ran any item by which ones they ran.
func byItemsRun(answers [][]task.Answer) [][]int {
	var classes [][]int
	for h, own := range answers {
		if !slices.ContainsFunc(own, ran) {
			continue
		}
		at := slices.IndexFunc(classes, func(class []int) bool {
			return slices.EqualFunc(answers[class[0]], own, func(x, y task.Answer) bool { return ran(x) == ran(y) })
		})
		if at < 0 {
			at, classes = len(classes), append(classes, nil)
		}
		classes[at] = append(classes[at], h)
	}
	return classes
}

// enter tallies the items of a group that all of a book's harnesses ran.
func (t *tallies) enter(b *book, group task.Scored) {
	var notShared []int
	for i := range group.Items {
		if slices.ContainsFunc(b.harnesses, func(h int) bool { return !ran(group.Answers[h][i]) }) {
			notShared = append(notShared, i)
		}
	}
	if len(notShared) == len(group.Items) {
		return
	}
	for _, h := range b.harnesses {
		t.shown = append(t.shown[:0], group.Answers[h]...)
		for _, i := range notShared {
			t.shown[i] = nil
		}
		l := b.ledgers[h]
		if l == nil {
			l = &ledger{}
			b.ledgers[h] = l
		}
		if !slices.ContainsFunc(t.shown, lacksPick) {
			t.benchmark.Tally(group.Group, t.shown, &l.whole)
			continue
		}
		t.benchmark.Tally(group.Group, t.shown, &l.gappy)
		for _, a := range t.aims {
			l.filled[a].add(t.benchmark, a, group.Group, t.shown)
		}
	}
}

// sum adds up some parts of harness h's ledgers, on the items that the set ran.
func (t *tallies) sum(h int, set []int, parts func(*ledger) []*analysis.Sums) *analysis.Sums {
	books := slices.DeleteFunc(slices.Clone(t.shared), func(b *book) bool { return !b.serves(set) })
	var total analysis.Sums
	for _, b := range append(books, find(t.own, slices.Sorted(slices.Values(set)))) {
		if l := b.ledgers[h]; l != nil {
			for _, part := range parts(l) {
				total.Merge(part)
			}
		}
	}
	return &total
}

// answered returns the sums of harness h's answers as they are.
func (t *tallies) answered(h int, set []int) *analysis.Sums {
	key := mergeKey{harness: h, own: find(t.own, slices.Sorted(slices.Values(set))).ledgers[h]}
	for i, b := range t.shared {
		key.shared[i] = b.serves(set)
	}
	if t.merged[key] == nil {
		t.merged[key] = t.sum(h, set, func(l *ledger) []*analysis.Sums { return []*analysis.Sums{&l.whole, &l.gappy} })
	}
	return t.merged[key]
}
