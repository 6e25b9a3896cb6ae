package infer

import (
	"strconv"
	"strings"
)

const unknownTemplate = `{{ raise_exception("it is unknown, because `

// UnknownTemplate stands for a chat template that could not be found out. It
// fails with why when it is rendered, whereas an empty one would pass the model
// off as a base model, to be asked in raw text.
func UnknownTemplate(why string) string { return unknownTemplate + strconv.Quote(why)[1:] + ") }}" }

// SameTemplate reports whether two chat templates are equal, or both unknown.
func SameTemplate(a, b string) bool {
	return a == b || strings.HasPrefix(a, unknownTemplate) && strings.HasPrefix(b, unknownTemplate)
}
