package probing

import (
	"context"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

const (
	redacted    = "redacted"
	description = "description"
)

// ModelBaselines lists the baselines that need the model, and so are asked for.
func ModelBaselines() []string { return []string{redacted, description} }

// rivals gathers a selection's baselines, with notes on them and on those it cannot have.
type rivals struct {
	probe.Rivals
	selection *selection
	opts      Options
	notes     []string
}

func (r *rivals) notef(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *rivals) gather(ctx context.Context) error {
	s := r.selection
	prompts, err := s.src.Prompts(requestsOf(s.rows))
	if err != nil {
		return err
	}
	if slices.Contains(prompts, "") {
		r.notef("There is no text baseline, since the prompts were given as tokens.")
	} else {
		r.Text = func(i int) []string { return s.promptTerms(s.rows[i], prompts[i]) }
	}

	r.Margin = marginMatrix(s.rows)
	r.MarginIsLabel = r.Margin != nil && s.scorer == s.harness && s.target.ofOption != nil
	if r.Margin == nil && s.scorer != task.None && s.scorer != s.harness {
		r.notef("There is no margin baseline, since %s lacks log-probabilities for some of these items.", s.src.Harnesses[s.scorer])
	}

	if slices.Contains(r.opts.Baselines, redacted) {
		if whyNot := r.redact(ctx, prompts); whyNot != "" {
			r.notef("There is no redacted baseline, since %s.", whyNot)
		}
	}
	if slices.Contains(r.opts.Baselines, description) {
		r.Description = func(layer int) (func(int) []string, error) { return r.describe(ctx, layer) }
	}
	return nil
}

// ask evaluates n requests, and gives keep each batch's results, so that a stop loses little.
func (r *rivals) ask(ctx context.Context, model infer.Backend, things string, n int, request func(int) infer.Request, keep func(first int, results []infer.Result) error) error {
	const batch = 32
	tell := func(done int) {
		if r.opts.ModelProgress != nil {
			r.opts.ModelProgress(things, done, n)
		}
	}
	for first := 0; first < n; first += batch {
		tell(first)
		requests := make([]infer.Request, min(batch, n-first))
		for i := range requests {
			requests[i] = request(first + i)
		}
		results, err := evaluate(ctx, model, requests...)
		if err == nil {
			err = keep(first, results)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", things, err)
		}
	}
	tell(n)
	return nil
}

// evaluate fails if any request does.
func evaluate(ctx context.Context, model infer.Backend, requests ...infer.Request) ([]infer.Result, error) {
	results, err := model.Evaluate(ctx, requests)
	for _, result := range results {
		if err == nil && result.Error != nil {
			err = result.Error
		}
	}
	return results, err
}
