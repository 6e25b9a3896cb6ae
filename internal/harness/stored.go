package harness

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/parse"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Import returns the recipe of replies made elsewhere, which are read as those
// of generate are.
func Import(name string) Recipe {
	return Recipe{Name: name, Method: Imported, Parser: "default", WordingText: wordings["lettered"]}
}

// HasParser reports whether another parser could read this harness's replies.
func (r Recipe) HasParser() bool { return r.Parser != "" }

// WithParser returns the recipe that differs from r by its parser alone.
func (r Recipe) WithParser(parser string) (Recipe, error) {
	if _, ok := parse.Named(parser); !ok {
		return r, fault.Input("unknown parser %q; the parsers are %s", parser, strings.Join(parse.Names(), ", "))
	}
	terms := strings.Split(r.Name, ",")
	terms = slices.DeleteFunc(terms, func(term string) bool { return term == "parser="+r.Parser })
	if parser != "default" {
		terms = append(terms, "parser="+parser)
	}
	if r.Method != Imported {
		place := func(term string) int {
			name, _, _ := strings.Cut(term, "=")
			return slices.Index(FactorNames(), name)
		}
		slices.SortStableFunc(terms, func(a, b string) int { return place(a) - place(b) })
	}
	r.Name, r.Parser = strings.Join(terms, ","), parser
	return r, nil
}

// Reread gives the answer that r's parser finds in a stored answer's text.
func (r Recipe) Reread(item task.Item, stored task.Answer) (task.Answer, error) {
	orders := r.orders(item)
	answer := slices.Clone(stored)
	for i, v := range answer {
		if v.Text == nil {
			continue
		}
		order := orders[i/max(1, r.Samples)%len(orders)]
		read, err := r.read(order.show(item), v)
		if err != nil {
			return nil, err
		}
		read.LogProbs = nil // an import's own, already in the file's order
		answer[i] = r.restore(item, order, read)
		answer[i].LogProbs = v.LogProbs
	}
	return answer, nil
}
