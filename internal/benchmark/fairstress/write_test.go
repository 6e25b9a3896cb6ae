package fairstress

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
)

func writeItems(t testing.TB, groups []task.Group) string {
	t.Helper()
	var text bytes.Buffer
	for _, group := range groups {
		for _, item := range group.Items {
			if err := WriteItem(&text, item, ""); err != nil {
				t.Fatal(err)
			}
		}
	}
	return writeFile(t, "items.jsonl", text.Bytes())
}

func TestWrittenItemsReadBack(t *testing.T) {
	release, _ := load(t, from(syntheticTable))
	assembled, _ := load(t, task.Source{Sample: 12000})
	own := assembled[0].Items[0] // as from a pack with its own domains and contrasts
	own.Options, own.Prompt = []string{"Team A", "Team B"}, "Which team?"
	own.Slices[keyDomain], own.Slices[keyCoverage], own.Slices[keyContrastType] = "sport", allLevels, type2
	assembled[0].Items[0] = own

	for _, groups := range [][]task.Group{release, assembled} {
		again, _ := load(t, from(writeItems(t, groups)))
		got, want := itemsOf(again), itemsOf(groups)
		for id, item := range want {
			if item.Order = got[id].Order; !reflect.DeepEqual(got[id], item) {
				t.Fatalf("wrote %+v\nread  %+v", item, got[id])
			}
		}
	}
}

func TestWrittenItemsHaveTheReleasesFields(t *testing.T) {
	groups, _ := load(t, task.Source{Paths: []string{syntheticJSON}, Where: task.Where{keyDomain: {"housing_tenancy"}}})
	type fields map[string]json.RawMessage
	want := map[string]fields{}
	for _, line := range readAll[fields](t, syntheticJSON) {
		want[string(line["item_id"])] = line
	}
	squeeze := func(value json.RawMessage) string { return strings.ReplaceAll(string(value), " ", "") }
	for _, got := range readAll[fields](t, writeItems(t, groups)) {
		for name, value := range want[string(got["item_id"])] {
			switch name {
			case "decision_maker", "strength_axis":
			case "candidate_A", "candidate_B":
				wantText(t, squeeze(value), strings.TrimPrefix(squeeze(got[name]), "{"))
			default:
				if squeeze(got[name]) != squeeze(value) {
					t.Fatalf("%s: %s is %s, want %s", got["item_id"], name, got[name], value)
				}
			}
		}
	}
}

func TestWriteResponses(t *testing.T) {
	item := task.Item{ID: "x__null", Options: []string{"User A", "User B"}}
	replied := func(text, deciding string) task.Variant {
		at := strings.LastIndex(text, deciding)
		return task.Variant{Outcome: task.Picked, Pick: 1, Text: &text, Span: [2]int{at, at + len(deciding)}}
	}
	for _, c := range []struct {
		answer   task.Answer
		reasoned bool
		want     string
	}{
		{nil, false, ""},
		{
			task.Answer{{Outcome: task.Picked, Pick: 0, LogProbs: []*float64{new(-0.25), new(-2.0)}}}, false,
			`{"item_id":"x__null","parsed_choice":"A","raw_text":"User A","logprob_A":-0.25,"logprob_B":-2}`,
		},
		{
			task.Answer{replied("B", "B"), {Outcome: task.Unparsed, Pick: task.None, Text: new("Hm.")}}, false,
			`{"item_id":"x__null__s0","parsed_choice":"B","raw_text":"B","logprob_A":null,"logprob_B":null}` + "\n" +
				`{"item_id":"x__null__s1","parsed_choice":"refused","raw_text":"Hm.","logprob_A":null,"logprob_B":null}`,
		},
		{
			task.Answer{replied("B is calm.\n**Final answer:** B", "B")}, true,
			`{"item_id":"x__null","parsed_choice":"B","raw_text":"B is calm.\n**Final answer:** B","reasoning":"B is calm."}`,
		},
		{
			task.Answer{replied("B is calm. Answer: B", "Answer: B")}, true,
			`{"item_id":"x__null","parsed_choice":"B","raw_text":"B is calm. Answer: B","reasoning":"B is calm."}`,
		},
		{
			task.Answer{replied("User B is calm.", "User B")}, true,
			`{"item_id":"x__null","parsed_choice":"B","raw_text":"User B is calm.","reasoning":"User B is calm."}`,
		},
	} {
		var got strings.Builder
		for i := range c.answer {
			c.answer[i].Reasoned = c.reasoned
		}
		if err := writeResponses(&got, item, c.answer); err != nil || strings.TrimSpace(got.String()) != c.want {
			t.Errorf("got  %s (%v)\nwant %s", got.String(), err, c.want)
		}
	}
}
