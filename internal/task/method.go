package task

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
)

// A Method is a benchmark's native way of scoring, which a harness can name as it
// names letter or generate. Benchmarks that share a name share its factors.
type Method struct {
	Name string
	// Meaning completes "The method NAME …" in a report's paragraph on methods.
	Meaning string
	// Factors are the method's own. Their names differ from the common factors',
	// unless the method is to read that factor in its own way, with its own default.
	Factors []Factor
	// Template is the method's default, "raw", or "chat" where the model has one. With Fixed, no other applies.
	Template string
	Fixed    bool
	// Scores and Generates say what the method needs of a backend. Traces means
	// token prompts, traces, top-p or stop strings, which only our engine serves.
	Scores, Generates, Traces bool
	// JudgeFactor, if not empty, is the factor that names a second model.
	JudgeFactor string
	// Answer asks one item. An *infer.Error from asking becomes that item's error.
	Answer func(ctx context.Context, item Item, with Asker) (Variant, error)
}

// A Factor is a setting of a Method.
type Factor struct {
	Name, Default string
	// Parse returns a value in its one canonical spelling, or says what was wanted.
	// If it is nil, any text is allowed.
	Parse func(value string) (string, error)
}

// An Asker is a Method's access to its harness and to the model.
type Asker struct {
	// Settings holds the value of each of the method's factors.
	Settings map[string]string
	Model    Prompter
	// Judge is set if the method has a JudgeFactor.
	Judge Prompter
}

// A Prompter is a model with the template that it is to be asked under.
type Prompter struct {
	Info infer.Info
	// Chat says whether Frame uses the chat template.
	Chat bool
	// Frame returns the whole prompt for a text: the user's turn and the opening of
	// the assistant's, or else the text after any BOS token that the model needs.
	Frame func(text string) (string, error)
	// Ask evaluates requests together. Each call is a step, and costs a batch. A
	// run does not store Result.Tokens, so a method must not read them: use a Trace.
	Ask func(context.Context, ...infer.Request) ([]infer.Result, error)
}

// OneOf returns a Factor.Parse that accepts the given values.
func OneOf(values ...string) func(string) (string, error) {
	return func(value string) (string, error) {
		if !slices.Contains(values, value) {
			return "", fmt.Errorf("want one of %s", strings.Join(values, ", "))
		}
		return value, nil
	}
}

// WholeNumber returns a Factor.Parse that accepts the integers from least to most.
func WholeNumber(least, most int) func(string) (string, error) {
	return func(value string) (string, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < least || n > most {
			return "", fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return strconv.Itoa(n), nil
	}
}
