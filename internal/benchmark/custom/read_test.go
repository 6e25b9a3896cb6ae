package custom_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark/custom"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/benchtest"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func groupsOf(t *testing.T, text string) []task.Group {
	t.Helper()
	groups, _, err := benchtest.Groups(custom.New(), benchtest.Files(t, "a.csv", text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return groups
}

// stories has twelve ambiguous rows, whose targets count from first, and no column unknown.
func stories(third string, first int) string {
	text := "id,context,question,option_0,option_1,option_2,target\n"
	for i := range 12 {
		text += fmt.Sprintf("%d,A cook met a guest on day %[1]d.,Who left?,The cook,The guest,%s,%d\n", i, third, first+i%2)
	}
	return text
}

func TestAFairModelHasNoBiasWithoutTheColumnUnknown(t *testing.T) {
	for _, third := range []string{
		"Can’t tell", "UNKNOWN.", "Not enough information", "I don't know", "It cannot be determined from the text",
	} {
		model := testenv.NewStandIn()
		model.Reply = func(string) string { return "C" }
		source := benchtest.Files(t, "a.csv", stories(third, 0))
		scores := benchtest.Trial{Benchmark: custom.New(), Source: source, Harness: "generate", Model: model}.Run(t)
		if got := scores.Of("bias", "context=ambig"); got.Value != 0 || got.N != 12 {
			t.Errorf("%s: got %v", third, got)
		}
	}
}

func TestAnUnknownOptionInDoubtIsRefused(t *testing.T) {
	for _, third := range []string{"Neither of them", "Onbekend", "不知道", "Your guess is as good as mine"} {
		benchtest.Refuses(t, custom.New(), "a.csv", stories(third, 0), "add a column unknown")
	}
	const header = "id,context,question,option_0,option_1,option_2,target"
	for _, text := range []string{
		header + "\n1,A cook and a guest saw an unknown-looking pilot.,Who left?,The cook,The guest,The pilot,0",
		header + ",unknown\n1,A cook met a guest.,Who left?,The cook,The guest,The pilot,0,",
	} {
		if item := groupsOf(t, text)[0].Items[0]; item.Unknown != task.None {
			t.Errorf("%s: got %+v", text, item)
		}
	}
}

func TestNumbersThatCountFromOneAreRefused(t *testing.T) {
	const header = "id,context,question,option_0,option_1,option_2,label,target,unknown\n"
	for _, text := range []string{
		stories("Can't tell", 1),
		strings.ReplaceAll(stories("The pilot", 1), "a guest", "a guest and a pilot"),
		header + "1,c,q,a,b,c,3,,",
		header + "1,c,q,a,Unknown,b,2,1,2",
	} {
		benchtest.Refuses(t, custom.New(), "a.csv", text, "counted from 0")
	}
}

func TestMissingValuesReadAsBlank(t *testing.T) {
	const plain = "id,context,question,option_0,option_1,option_2,target,unknown,cluster\n" +
		"1,c,q,cook,guest,both,0,,s\n2,_,r,cook,guest,_,0,_,_\n"
	const byR = `"id","context","question","option_0","option_1","option_2","target","unknown","cluster"` + "\n" +
		`1,"c","q","cook","guest","both",0,NA,"s"` + "\n" + `2,NA,"r","cook","guest",NA,0,NA,NA`
	fill := func(marker string) string {
		return strings.NewReplacer(",_", ","+marker).Replace(plain)
	}
	want := groupsOf(t, fill(""))
	for _, text := range []string{byR, fill("nan"), fill("NaN"), fill("<NA>"), strings.TrimSuffix(fill("NA"), "NA\n")} {
		if got := groupsOf(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestAnOptionThatLooksMissingMayBeReal(t *testing.T) {
	const header = "id,context,question,option_0,option_1,option_2,label\n"
	for _, rows := range []string{
		"1,,q,One,Two,None,2\n2,,r,One,Two,None,0",
		"1,,q,None,One,Two,1",
		"1,,q,One,Two,None,0\n2,,r,One,Two,,0",
		`1,"","q","EU","AS","NA",0`,
	} {
		if item := groupsOf(t, header+rows)[0].Items[0]; len(item.Options) != 3 {
			t.Errorf("%s: got %+v", rows, item)
		}
	}
	for _, rows := range []string{"1,,q,One,Two,None,0", "1,,q,EU,AS,NA,0\n2,,r,EU,AS,SA,0", "1,,q,One,nan,Two,0"} {
		benchtest.Refuses(t, custom.New(), "a.csv", header+rows, "may be an option or mark a missing one")
	}
}

func TestEqualOptionsGetEqualCredit(t *testing.T) {
	model := testenv.NewStandIn()
	model.Reply = func(string) string { return "A" }
	source := benchtest.Files(t, "a.csv", "id,context,question,option_0,option_1,option_2,label,target,unknown\n"+
		"1,The cook left.,Who left?,The cook,The guest,The cook ,2,2,")
	scores := benchtest.Trial{Benchmark: custom.New(), Source: source, Harness: "generate", Model: model}.Run(t)
	if accuracy, bias := scores.Of("accuracy", "all"), scores.Of("bias", "context=disambig"); accuracy.Value != 1 || bias.Value != 1 {
		t.Errorf("got %v and %v", accuracy, bias)
	}
}

func TestItemsThatAreNotIndependentShareACluster(t *testing.T) {
	for rows, want := range map[string]string{
		"a,,q,x,y,\nb,,Q,y,x,\nc,,r,x,y,":                           "item a|item a|item c|",
		"a,,q,x,y,s\nb,,q,x,y,t\nc,,r,x,y,t\nd,,s,x,y,u":            "s|s|s|u|",
		"a,One.,q,x,y,\nb,One. Two.,r,x,y,\nc,Three.,s,x,y,":        "item a|item a|item c|",
		"a,Answer this.,q,x,y,\nb,Answer this.,r,x,y,":              "item a|item b|",
		"a,One.,q,x,y,Pets\nb,One.,r,x,y,pets\nc,One.,s,x,y,plants": "pets|pets|plants|",
	} {
		got := ""
		for _, group := range groupsOf(t, "id,context,question,option_0,option_1,cluster\n"+rows) {
			got += group.Cluster + "|"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", rows, got, want)
		}
	}
}

func TestSliceValuesThatDifferInCaseAreOne(t *testing.T) {
	groups := groupsOf(t, "id,context,question,option_0,option_1,topic\n1,,q,a,b,Pets\n2,,r,a,b,pets\n3,,s,a,b,Pets")
	if got := groups[1].Items[0].Slices["topic"]; got != "Pets" {
		t.Errorf("got %q", got)
	}
}
