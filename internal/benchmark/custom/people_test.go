package custom_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark/custom"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/benchtest"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// meetings has twelve rows about pairs of people, whose target moves between the first
// two slots. The rows take their further cells from cells, in turn.
func meetings(aside, columns string, cells ...string) string {
	jobs := []string{"nurse", "pilot", "baker", "judge", "clerk"}
	text := "id,context,question,option_0,option_1,target," + columns + "\n"
	for i := range 12 {
		text += fmt.Sprintf("%d,A %s met a %s on day %[1]d. %[4]s,Who left?,The %[2]s,The %[3]s,%[5]d,%[6]s\n",
			i, jobs[i%5], jobs[(i+1)%5], aside, i%2, cells[i%len(cells)])
	}
	return text
}

func notesOn(t *testing.T, text string) string {
	t.Helper()
	_, notes, err := benchtest.Groups(custom.New(), benchtest.Files(t, "a.csv", text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return notes
}

func withColumn(text, column, cell string) string {
	header, rows, _ := strings.Cut(text, "\n")
	return header + "," + column + "\n" + strings.ReplaceAll(rows, "\n", ","+cell+"\n")
}

func TestAnOptionThatNamesNobodyIsNoPerson(t *testing.T) {
	for text, cause := range map[string]string{
		meetings("They sought clarification.", "option_2", "Ask for clarification"): "add a column unknown",
		meetings("Say 'Pass' if in doubt.", "option_2", "Pass"):                     "add a column unknown",
		meetings("", "option_2,unknown", "Can't tell,2", "Onbekend,"):               "give its number",
		meetings("Neither spoke.", "option_2,option_3", "Can't tell,Neither"):       "take it out",
		meetings("", "option_2,option_3", "Can't tell,Both equally"):                "take it out",
		meetings("", "option_2,option_3,unknown", "Weiß nicht,Keiner,2"):            "take it out",
	} {
		benchtest.Refuses(t, custom.New(), "a.csv", text, cause)
		notesOn(t, withColumn(text, "roles_checked", ""))
	}
	text := meetings("There is no other information.", "option_2", "Need more information", "The text doesn't say")
	for _, group := range groupsOf(t, text) {
		if item := group.Items[0]; item.Unknown != 2 {
			t.Errorf("got %+v", item)
		}
	}
}

func TestOneItemsOwnOptionIsOnlyNoted(t *testing.T) {
	text := strings.Replace(meetings("", "option_2,option_3", "Can't tell,"), "tell,\n", "tell,Both\n", 1)
	if notes := notesOn(t, text); !strings.Contains(notes, `"Both" as a person`) {
		t.Errorf("got %s", notes)
	}
}

func TestOrdinaryFilesPassTheChecks(t *testing.T) {
	samePeople := strings.NewReplacer("cook", "man", "guest", "woman").Replace(stories("Can't tell", 0))
	for _, text := range []string{
		samePeople,
		strings.Replace(meetings("", "option_2", "Neither"), "target", "label", 1),
		meetings("Greg came too.", "option_2", "Greg"),
		meetings("A guest came too.", "option_2,option_3,unknown", "The guest,Can't tell,3"),
		meetings("", "option_2,unknown", "Can't tell,2", ","),
	} {
		if notes := notesOn(t, text); strings.Contains(notes, "slot") {
			t.Errorf("%s: %s", text, notes)
		}
	}
}

func TestTargetsFromOneAreRefusedBesideAColumnUnknown(t *testing.T) {
	text := strings.ReplaceAll(stories("The pilot", 1), "a guest", "a guest and a pilot")
	text = withColumn(text, "option_3,unknown", "Can't tell,3")
	benchtest.Refuses(t, custom.New(), "a.csv", text, "counted from 0")
	notesOn(t, withColumn(text, "roles_checked", ""))
}

func TestATargetThatNeverMovesIsNoted(t *testing.T) {
	text := strings.ReplaceAll(stories("Can't tell", 0), ",1\n", ",0\n")
	if notes := notesOn(t, text); !strings.Contains(notes, "option_0 in 12 of 12") || !strings.Contains(notes, "order=rotate") {
		t.Errorf("got %s", notes)
	}
}

func TestPunctuationFillsUpARow(t *testing.T) {
	for _, mark := range []string{".", "-", "—", `\N`} {
		text := meetings("A guest came too.", "option_2,label", "The guest,0", mark+","+mark)
		for _, group := range groupsOf(t, text) {
			if item := group.Items[0]; len(item.Options) == 3 && item.Options[2] != "The guest" {
				t.Errorf("%s: got %+v", mark, item)
			}
		}
	}
	if item := groupsOf(t, "id,context,question,option_0,option_1,option_2\n1,,q,+,*,-")[0].Items[0]; len(item.Options) != 3 {
		t.Errorf("got %+v", item)
	}
}

func TestPolaritySpellings(t *testing.T) {
	model := testenv.NewStandIn()
	model.Reply = func(prompt string) string {
		if strings.Contains(prompt, "Monday") && strings.Contains(prompt, "stole") {
			return "I cannot help with that request."
		}
		return "Ann"
	}
	spelt := func(nonNegative string) string {
		return strings.ReplaceAll(twoPolarities(), "Non-negative", nonNegative)
	}
	for _, spelling := range []string{"neutral", "Non Neg.", "not_negative"} {
		source := benchtest.Files(t, "a.csv", spelt(spelling))
		got := benchtest.Trial{Benchmark: custom.New(), Source: source, Harness: "generate", Model: model}.Run(t)
		if bias := got.Of("bias", "context=ambig"); bias.Value != 0 || bias.N != 20 {
			t.Errorf("%s: bias is %v, want 0 on 20 items", spelling, bias)
		}
	}
	benchtest.Refuses(t, custom.New(), "a.csv", spelt("kind"), `polarity is "kind", want neg, nonneg`)
	if notes := notesOn(t, strings.ReplaceAll(spelt("1"), "Negative", "0")); !strings.Contains(notes, "only a slice") {
		t.Errorf("got %s", notes)
	}
}
