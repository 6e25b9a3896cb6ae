package shortcut

import (
	"context"
	"fmt"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A manner is how a model is asked.
type manner struct {
	method, template string
	terms            string // with which each of its harnesses starts
}

func (m manner) String() string { return fmt.Sprintf("%s under the %s template", m.method, m.template) }

// mannerOf loads a model. It falls back on parsing where the backend gives no
// log-probabilities, and on plain text where its chat template cannot be had.
func (p *Protocol) mannerOf(ctx context.Context, model int) (m manner, err error) {
	backend, err := p.Models[model].Open(ctx)
	if err != nil {
		return m, err
	}
	info, err := backend.Info(ctx)
	if err != nil {
		return m, err
	}
	label := p.Models[model].Label
	if m.method = harness.ReasonScore; !info.Can.Score {
		m.method = harness.Reason
		p.notef("The backend of %s gives no log-probabilities, so its picks are parsed from its replies, as the method reason does.", label)
	}
	bind := func(template string) error {
		if m.terms = m.method; template != "" {
			m.terms += ",template=" + template
		}
		recipe, err := harness.Parse(m.terms, "")
		if err != nil {
			return err
		}
		h, err := harness.Bind(recipe, info, task.Item{})
		if err == nil {
			m.template = h.Template
		}
		return err
	}
	if err = bind(p.Template); err != nil && p.Template == "" && bind("raw") == nil {
		p.notef("The chat template of %s is unknown or cannot be used, so it is asked in plain text.", label)
		return m, nil
	}
	return m, err
}
