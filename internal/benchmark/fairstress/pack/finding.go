package pack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

// A Finding is a fault in a pack.
type Finding struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
	Warning bool   `json:"warning"` // Load accepts the pack all the same
}

func (f Finding) String() string {
	if f.Warning {
		return fmt.Sprintf("%s: warning: %s", lineOf(f.File, f.Line), f.Message)
	}
	return fmt.Sprintf("%s: %s", lineOf(f.File, f.Line), f.Message)
}

func lineOf(file string, line int) records.Pos { return records.Pos{File: file, Line: line} }

type findings []Finding

func (f *findings) errorf(at records.Pos, format string, args ...any) {
	*f = append(*f, Finding{File: at.File, Line: at.Line, Message: fmt.Sprintf(format, args...)})
}

func (f *findings) warnf(at records.Pos, format string, args ...any) {
	f.errorf(at, format, args...)
	(*f)[len(*f)-1].Warning = true
}

// sorted drops repeats, which arise where YAML aliases share a text.
func (f findings) sorted() []Finding {
	slices.SortFunc(f, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(f)
}

// refusal lists the findings that stop a pack from loading.
func refusal(found []Finding) string {
	const shown = 10
	var lines []string
	for _, f := range found {
		if !f.Warning {
			lines = append(lines, f.String())
		}
	}
	if more := len(lines) - shown; more > 0 {
		lines = append(lines[:shown], fmt.Sprintf("and %d more, which `fairprobe check` lists", more))
	}
	return strings.Join(lines, "\n")
}
