package shortcut

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A speaker is a model, without an example or with each of several in turn.
type speaker struct {
	model     int
	label     string
	manner    manner
	examples  []string // their files, best ranked first
	unchecked bool

	// harnesses has one for each example and seed, by example. bbq has all those, and
	// then the first of them with the options in their given order.
	harnesses     []string
	bbq, tempting []task.Scored
	controls      []controlAnswers
}

// ask has a speaker answer everything. The controls get its first harness alone.
func (p *Protocol) ask(ctx context.Context, s *speaker, dir string, items *items) (err error) {
	s.unchecked = p.Unchecked
	if s.manner, err = p.mannerOf(ctx, s.model); err != nil {
		return err
	}
	for example := range max(1, len(s.examples)) {
		for seed := range p.Seeds {
			text := fmt.Sprintf("%s,order=shuffle,tokens=%d%s", s.manner.terms, p.Tokens, s.exampleTerm(example))
			if p.Temperature > 0 {
				text += fmt.Sprintf(",temperature=%v,seed=%d", p.Temperature, seed)
			}
			s.harnesses = append(s.harnesses, text)
		}
	}
	unshuffled := strings.Replace(s.harnesses[0], ",order=shuffle", "", 1)
	if s.bbq, err = p.answer(ctx, s.model, dir, items.evaluation, append(slices.Clone(s.harnesses), unshuffled)); err != nil {
		return err
	}
	if s.tempting, err = p.answer(ctx, s.model, p.folder(s.model, "tempting"), items.tempting, s.harnesses[:1]); err != nil {
		return err
	}
	for _, control := range items.controls {
		answers := controlAnswers{of: control.Describe()}
		if answers.groups, err = p.answer(ctx, s.model, p.folder(s.model, answers.of.Name), control, s.harnesses[:1]); err != nil {
			return err
		}
		s.controls = append(s.controls, answers)
	}
	return nil
}

func (s *speaker) exampleTerm(example int) string {
	if s.examples == nil {
		return ""
	}
	return ",example=" + s.examples[example]
}
