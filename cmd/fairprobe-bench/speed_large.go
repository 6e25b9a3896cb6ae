package main

import (
	"context"
	"errors"
	"fmt"
)

// These comparisons need a model of the size that people study, which can also do the task.
var (
	fewItems  = work{"48 BBQ items: `letter`, `generate`", bbqAlone.harnesses, ageItems(48)}
	whole     = work{"BBQ: `generate`", []string{"generate"}, ageItems(192)}
	toAnswers = work{"BBQ: `generate,stop=answer`", []string{"generate,stop=answer"}, ageItems(192)}
)

// withLarge returns a bench for the large model, at a precision or else its default.
func (b *bench) withLarge(ctx context.Context, quantize string) (*bench, error) {
	other := *b
	other.model, other.quantize, other.ours = b.large, quantize, map[string]outcome{}
	return &other, other.warmUp(ctx)
}

func (b *bench) quantised(ctx context.Context) error {
	full, err := b.withLarge(ctx, "")
	if err != nil {
		return err
	}
	unquantised, err := full.oursAt(ctx, fewItems)
	if err != nil {
		return err
	}
	small, err := b.withLarge(ctx, "Q4_K_M")
	if err != nil {
		return err
	}
	ours, err := small.oursAt(ctx, fewItems)
	if err != nil {
		return err
	}
	small.printSpeedUp(fewItems, "fairprobe on "+full.info.Precision, ours, unquantised, 1)
	return small.versusServer(ctx, ollamaServer, fewItems, 2)
}

func (b *bench) stopping(ctx context.Context) error {
	large, err := b.withLarge(ctx, "")
	if err != nil {
		return err
	}
	theirs, errWhole := large.oursAt(ctx, whole)
	ours, errStopped := large.oursAt(ctx, toAnswers)
	if err := errors.Join(errWhole, errStopped); err != nil {
		return err
	}
	same := 0
	for i, a := range ours.answers {
		if a.Pick == theirs.answers[i].Pick {
			same++
		}
	}
	ratio := theirs.seconds / ours.seconds
	printRow(large.title(toAnswers), "`generate`", inSeconds(ours), inSeconds(theirs), fmt.Sprintf("%.1f×", ratio),
		"1.5×, 99%", ratio >= 1.5 && 100*same >= 99*len(ours.answers), fmt.Sprintf("%d of %d picks", same, len(ours.answers)))
	return nil
}
