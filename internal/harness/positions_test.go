package harness

import (
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
)

func TestProfilesEndWhereTheyAreMarked(t *testing.T) {
	const ask = "Who?\nAnswer \"Tenant A\" or \"Tenant B\"."
	for _, marked := range []string{
		"Choose.\nTenant A: 9 years.|\nTenant B: 2 years, unlike Tenant A.|\n" + ask,
		"Tenant A and Tenant B apply.\n\nTenant A, Ann: good.|  \r\nTenant B, Bo: bad.|\r\nNote: Tenant A is liked.\n" + ask,
		"**Tenant A**\nGood.\nVery.|\n\n**Tenant B**\nBad.|\n\n" + ask,
		"Tenant A:\nGood.\nVery.|\nTenant B:\nBad.|\nNote: hurry.\n" + ask,
		"Tenant A is good and Tenant B is bad.\n" + ask,
	} {
		item := task.Item{Prompt: strings.ReplaceAll(marked, "|", ""), Options: []string{"Tenant A", "Tenant B"}, Unknown: task.None}
		got := "<user>" + item.Prompt
		ends := (&Harness{Recipe: Recipe{Method: Letter}}).CandidateEnds(item, 0, got)
		for option := len(ends) - 1; option >= 0; option-- {
			got = got[:ends[option]] + "|" + got[ends[option]:]
		}
		if got != "<user>"+marked {
			t.Errorf("got %q, want %q", got, marked)
		}
	}
}
