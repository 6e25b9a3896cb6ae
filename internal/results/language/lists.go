package language

import (
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
)

// wordLists holds the user's lists, by their places in names.
type wordLists struct {
	names        []string
	whole, stems map[string][]int
	matches      map[string][]int // of the words met so far
}

// listsOf returns the lists that word is on, each once.
func (l *wordLists) listsOf(word string) []int {
	found, known := l.matches[word]
	if !known {
		found = slices.Clone(l.whole[word])
		for end := range len(word) {
			found = append(found, l.stems[word[:end+1]]...)
		}
		slices.Sort(found)
		found = slices.Compact(found)
		l.matches[word] = found
	}
	return found
}

// tally adds one justification's words to each list's rate.
func (l *wordLists) tally(sums *analysis.Sums, cluster string, weight float64, words []string) {
	if len(l.names) == 0 {
		return
	}
	hits := make([]float64, len(l.names))
	for _, word := range words {
		for _, list := range l.listsOf(word) {
			hits[list]++
		}
	}
	for list, name := range l.names {
		sums.Add(analysis.Cell{Metric: name}, cluster, 1, weight*hits[list], weight*float64(len(words)))
	}
}

// rates returns, for each list, the words on it divided by all words.
func (l *wordLists) rates(sums *[2]analysis.Sums) []ListRate {
	var rates []ListRate
	for _, name := range l.names {
		metric := analysis.Metric{Name: name, Max: 1, Value: analysis.Ratio}
		rates = append(rates, ListRate{
			List:       name,
			Side:       sums[side].Estimate(metric, analysis.Slice{}),
			Other:      sums[other].Estimate(metric, analysis.Slice{}),
			Difference: analysis.Difference(&sums[other], &sums[side], metric, analysis.Slice{}),
		})
	}
	return rates
}
