package jinjatext

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ardanlabs/jinja"
)

// Limits far above real templates, the largest of which has 17 kB.
const (
	maxSource = 128 << 10
	maxOutput = 16 << 20 // and of any text that is assigned
	maxItems  = 100_000  // in a range or an assigned list, as in Jinja's sandbox
	maxSteps  = 200_000
	maxCalls  = 10_000 // of macros, which keeps recursion within the stack
	maxDepth  = 100    // of a printed list, which may hold itself
	maxTime   = 5 * time.Second
)

var (
	assignment = regexp.MustCompile(`(?s)^(\s*set\s[\w.,\s]+=)(.*)$`)
	loopStart  = regexp.MustCompile(`^\s*for\s`)
	callStart  = regexp.MustCompile(`(?s)^\s*macro\s|^\s*for\s.*\srecursive\s*$`)
)

// The library has no hooks, so the rewritten template reports to a budget itself.
func printing(expression string) string { return "{{ fairprobe_print((" + expression + ")) }}" }

func statement(body string) string {
	switch parts := assignment.FindStringSubmatch(body); {
	case parts != nil && strings.Contains(parts[1], ","): // the library would leave them all undefined
		return `{{ raise_exception("setting several names at once is not supported") }}`
	case parts != nil:
		return "{% " + parts[1] + " fairprobe_keep((" + parts[2] + ")) %}"
	case callStart.MatchString(body):
		return "{% " + body + " %}{{ fairprobe_call() }}"
	case loopStart.MatchString(body):
		return "{% " + body + " %}{{ fairprobe_step() }}"
	}
	return "{% " + body + " %}"
}

// A budget is what one rendering has used.
type budget struct {
	deadline              time.Time
	printed, steps, calls int
}

func addBudget(values map[string]jinja.Value) {
	b := &budget{deadline: time.Now().Add(maxTime)}
	values["fairprobe_print"] = hook(b.print)
	values["fairprobe_keep"] = hook(keep)
	values["fairprobe_step"] = hook(b.step)
	values["fairprobe_call"] = hook(b.call)
	values["range"] = boundedRange
}

// hook makes a function that checks its argument and returns it, or else "".
func hook(check func(jinja.Value) error) jinja.Value {
	return jinja.NewCallable("limit", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
		value := jinja.NewString("")
		if len(args) > 0 {
			value = args[0]
		}
		return value, check(value)
	})
}

var errTooLong = fmt.Errorf("it makes a text above the limit of %d MiB", maxOutput>>20)

func (b *budget) print(value jinja.Value) error {
	if value.IsString() {
		b.printed += len(value.AsString())
	}
	if b.printed > maxOutput {
		return errTooLong
	}
	return nil
}

func keep(value jinja.Value) error {
	switch {
	case value.IsString() && len(value.AsString()) > maxOutput:
		return errTooLong
	case value.IsList() && value.AsList().Len() > maxItems:
		return fmt.Errorf("it makes a list above the limit of %d items", maxItems)
	}
	return nil
}

func (b *budget) step(jinja.Value) error {
	b.steps++
	switch {
	case b.steps > maxSteps:
		return fmt.Errorf("its loops pass the limit of %d rounds", maxSteps)
	case time.Now().After(b.deadline):
		return fmt.Errorf("it takes longer than the limit of %s", maxTime)
	}
	return nil
}

func (b *budget) call(value jinja.Value) error {
	b.calls++
	if b.calls > maxCalls {
		return fmt.Errorf("its macros pass the limit of %d calls", maxCalls)
	}
	return b.step(value)
}

var boundedRange = jinja.NewCallable("range", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	bounds := []int64{0, 0, 1} // start, stop, step
	given := bounds
	if len(args) == 1 {
		given = bounds[1:]
	}
	for i, arg := range args {
		if i == len(bounds) || !arg.IsInt() {
			return jinja.Undefined(), errors.New("range wants up to three integers")
		}
		given[i] = arg.AsInt()
	}
	var items []jinja.Value
	for i, stop, step := bounds[0], bounds[1], bounds[2]; step >= 0 && i < stop || step < 0 && i > stop; i += step {
		items = append(items, jinja.NewInt(i))
		if len(items) > maxItems {
			return jinja.Undefined(), fmt.Errorf("it has a range above the limit of %d items", maxItems)
		}
	}
	return jinja.NewList(items), nil
})
