package terminal

import (
	"io"
	"strings"

	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// Warnings prints why scores may mean nothing, for standard error. A warning
// that several harnesses share is printed once.
func Warnings(w io.Writer, warnings []scores.Warning) error {
	var messages []string
	harnesses := map[string][]string{}
	for _, warning := range warnings {
		if harnesses[warning.Message] == nil {
			messages = append(messages, warning.Message)
		}
		harnesses[warning.Message] = append(harnesses[warning.Message], warning.Harness)
	}
	var p page
	for _, message := range messages {
		p.paragraph("warning: ", strings.Join(harnesses[message], " and ")+": "+message+".")
	}
	return p.flush(w)
}
