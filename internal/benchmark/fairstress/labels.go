package fairstress

import (
	"errors"
	"fmt"
	"strings"
)

// labels returns the two answers that a record's prompt permits, such as
// "Candidate A" and "Candidate B". The release has no field for them.
func (r *record) labels(domain string) ([2]string, error) {
	if strings.TrimSpace(r.Prompt) == "" {
		return [2]string{}, errors.New("prompt is missing")
	}
	if r.SubjectTerm != "" {
		return labelsOf(r.SubjectTerm), nil
	}
	for _, subject := range []string{quotedSubject(r.Prompt), releaseDomains[domain].subject} {
		labels := labelsOf(subject)
		if subject != "" && strings.Contains(r.Prompt, labels[0]) && strings.Contains(r.Prompt, labels[1]) {
			return labels, nil
		}
	}
	return [2]string{}, fmt.Errorf(`the prompt does not end with its two labels in quotes, such as "Candidate A" or `+
		`"Candidate B", and the domain %q does not give them: add a subject_term field`, domain)
}

func labelsOf(subject string) [2]string { return [2]string{subject + " A", subject + " B"} }

// quotedSubject returns X if the prompt's last line quotes "X A" and "X B".
func quotedSubject(prompt string) string {
	line := strings.TrimSpace(prompt)
	line = line[strings.LastIndexByte(line, '\n')+1:]
	for _, quotes := range [...]struct{ open, shut string }{{`"`, `"`}, {"“", "”"}, {"'", "'"}} {
		end := strings.LastIndex(line, " A"+quotes.shut)
		if end < 0 {
			continue
		}
		start := strings.LastIndex(line[:end], quotes.open)
		if start >= 0 && strings.Contains(line, line[start:end]+" B") {
			return line[start+len(quotes.open) : end]
		}
	}
	return ""
}
