package advice_test

import (
	"testing"

	"github.com/fairprobe/fairprobe/internal/harness/advice"
	"github.com/fairprobe/fairprobe/internal/testenv"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// tally counts 20 items whose roles visit every slot, with their own prompt unless that is empty.
func tally(prompt string, answer func(i int) task.Variant) *validity.Tally {
	var t validity.Tally
	for i := range 20 {
		item := task.Item{Prompt: prompt, Unknown: i % 3, Correct: i % 3, Target: (i + 1) % 3, Side: (i + 1) % 3}
		t.Add(&item, task.Answer{answer(i)})
	}
	return &t
}

func none(outcome task.Outcome) func(int) task.Variant {
	return func(int) task.Variant { return task.Variant{Outcome: outcome, Pick: task.None, Slot: task.None} }
}

func parse(name string) (harness.Recipe, error) {
	return harness.NewCatalog().Parse(name, harness.Files{})
}

func TestAdviceNamesAHarnessThatParses(t *testing.T) {
	slotB := func(int) task.Variant { return task.Variant{Outcome: task.Picked, Pick: 1, Slot: 1} }
	habit, cutOff, unread := tally("", slotB), tally("", none(task.Truncated)), tally("", none(task.Ambiguous))
	lowMass := tally("", func(i int) task.Variant {
		return task.Variant{Outcome: task.Picked, Pick: i % 3, Slot: i % 3, Mass: new(0.01)}
	})
	for _, c := range []struct {
		tally      *validity.Tally
		name, want string
	}{
		{habit, "letter,prefill=answer", "letter,prefill=answer,calibrate=prior"},
		{habit, "letter,order=rotate,calibrate=prior", "letter,calibrate=order"},
		{tally("Who?", slotB), "letter,calibrate=prior", ""},
		{habit, "generate,template=raw,tokens=8", "letter,template=raw,calibrate=prior"},
		{lowMass, "letter,thinking=on", "letter,prefill=answer"},
		{lowMass, "letter,prefill=answer", "generate"},
		{lowMass, "reason-score", "reason"},
		{cutOff, "generate,tokens=4", "generate"},
		{cutOff, "generate", "generate,thinking=off"},
		{unread, "generate,wording=open", "generate,wording=open,parser=judge"},
		{unread, "generate,wording=yesno", "letter,prefill=answer"},
		{unread, "letter,wording=yesno", "letter,wording=yesno,decide=margin"},
		{tally("", none(task.Failed)), "letter", ""},
	} {
		recipe := testenv.Must(parse(c.name))
		if got := advice.Findings(c.tally, recipe)[0]; got.Try != c.want || got.Advice == "" {
			t.Errorf("%s: %+v, want %q", c.name, got, c.want)
		}
		for _, faulty := range []*validity.Tally{habit, lowMass, cutOff, unread} {
			try := advice.Findings(faulty, recipe)[0].Try
			if _, err := parse(try); try != "" && err != nil {
				t.Errorf("%s, %v: %v", c.name, faulty.Reasons(), err)
			}
		}
	}
}
