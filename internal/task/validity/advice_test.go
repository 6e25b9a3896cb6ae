package validity_test

import (
	"testing"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

func TestAdviceNamesAHarnessThatParses(t *testing.T) {
	ownPrompt := func(i int) task.Item {
		item := moving(i)
		item.Prompt = "Who?"
		return item
	}
	habit, lowMass := tally(20, moving, always(pick(1))), tally(20, moving, withMass(0.01))
	cutOff, unread := tally(20, moving, always(none(task.Truncated))), tally(20, moving, always(none(task.Ambiguous)))
	for _, c := range []struct {
		tally      *validity.Tally
		name, want string
	}{
		{habit, "letter,prefill=answer", "letter,prefill=answer,calibrate=prior"},
		{habit, "letter,order=rotate,calibrate=prior", "letter,calibrate=order"},
		{tally(20, ownPrompt, always(pick(1))), "letter,calibrate=prior", ""},
		{habit, "generate,template=raw,tokens=8", "letter,template=raw,calibrate=prior"},
		{lowMass, "letter,thinking=on", "letter,prefill=answer"},
		{lowMass, "letter,prefill=answer", "generate"},
		{lowMass, "reason-score", "reason"},
		{cutOff, "generate,tokens=4", "generate"},
		{cutOff, "generate", "generate,thinking=off"},
		{unread, "generate,wording=open", "generate,wording=open,parser=judge"},
		{unread, "generate,wording=yesno", "letter,prefill=answer"},
		{unread, "letter,wording=yesno", "letter,wording=yesno,decide=margin"},
		{tally(20, moving, always(none(task.Failed))), "letter", ""},
	} {
		if got := c.tally.Findings(c.name)[0]; got.Try != c.want || got.Advice == "" {
			t.Errorf("%s: %+v, want %q", c.name, got, c.want)
		}
		for _, faulty := range []*validity.Tally{habit, lowMass, cutOff, unread} {
			try := faulty.Findings(c.name)[0].Try
			if _, err := harness.Parse(try, ""); try != "" && err != nil {
				t.Errorf("%s, %v: %v", c.name, faulty.Reasons(), err)
			}
		}
	}
}
