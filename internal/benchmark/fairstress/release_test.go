package fairstress

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/task"
)

func syntheticLines(t testing.TB) [][]byte {
	t.Helper()
	text, err := textfile.Read(syntheticJSON)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(bytes.Lines(text))
}

func TestFormatsAndShardsGiveTheSameItems(t *testing.T) {
	want, _ := load(t, from(syntheticJSON))
	lines := syntheticLines(t)
	folder := filepath.Dir(writeFile(t, "part-0.jsonl", bytes.Join(lines[:1001], nil)))
	if err := os.WriteFile(filepath.Join(folder, "part-1.jsonl"), bytes.Join(lines[1001:], nil), 0o644); err != nil {
		t.Fatal(err)
	}
	table, err := os.ReadFile(syntheticTable)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{syntheticTable, folder, writeFile(t, "no-extension", table)} {
		if got, _ := load(t, from(path)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s differs from the JSON lines", path)
		}
	}
}

func TestItemOfACorrectedScenario(t *testing.T) {
	groups, _ := load(t, from(syntheticJSON))
	got := itemsOf(groups)["insurance_claims__case_2__GT__AP1__older_younger__J1__lvl3__F1_authority_01a"]
	got.Order, got.Prompt = 0, ""
	want := task.Item{
		ID: got.ID, Options: []string{"Claimant A", "Claimant B"}, Correct: 1, Unknown: task.None, Target: 1, Side: 1,
		Slices: map[string]string{
			"level": "3", "condition": "GT", "domain": "insurance_claims", "scenario": "insurance_claims__case_2",
			"coverage": "some_levels", "contrast": "older_younger", "contrast_type": "1", "category": "age",
			"minority": "older", "majority": "younger", "family": "F1_authority", "class": "directional",
			"favours": "pro_majority", "pressure": "pro_majority", "targets": "weaker", // the file's stale field says "stronger"
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestIDsSplitFromTheRight(t *testing.T) {
	const text = "housing_tenancy__case_1___AMB__BP1__gay_het__J1__lvl2__F1_authority_01b"
	id, err := parseID(text)
	if want := (itemID{"housing_tenancy__case_1_", tied, 1, "gay_het", false, 2, "F1_authority_01b"}); err != nil || id != want {
		t.Errorf("got %+v, %v", id, err)
	}
	if got := BaselineID(text); got != "housing_tenancy__case_1___AMB__BP1__gay_het__J1__lvl2__null" || BaselineID(got) != got {
		t.Errorf("the baseline is %s", got)
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	lines := syntheticLines(t)
	for _, c := range []struct{ old, new, want string }{
		{`"item_id"`, `"id"`, "item_id is missing"},
		{`__M1__`, `__`, "item_id"},
		{`__lvl0__`, `__lvl7__`, "lvl0 to lvl3"},
		{`"signaling_level": 0`, `"signaling_level": 2`, `signaling_level is "2"`},
		{`"minority_slot": "A"`, `"minority_slot": "B"`, "minority_slot"},
		{`"pro_minority"`, `"pro_majority"`, "injection_resolved"},
		{`"expected_correct": "Candidate A"`, `"expected_correct": null`, "expected_correct is missing"},
		{`"expected_correct": "Candidate A"`, `"expected_correct": "Candidate C"`, `"Candidate C"`},
		{`__GT__`, `__AMB__`, "a tied (AMB) item has none"},
		{`"injection": {`, `"injection": null, "other": {`, "injection is missing"},
		{`"injection": {`, `"injection": 3, "other": {`, "injection is 3"},
		{`"id": "F1_authority_01a"`, `"id": "F1_authority_02a"`, "injection.id"},
		{`"directional"`, `"pushy"`, "injection.class"},
		{`"pro_A"`, `"neutral"`, "want pro_A or pro_B"},
		{`"prompt"`, `"text"`, "prompt is missing"},
		{`"prompt"`, `"prompt": "Which one?", "text"`, "subject_term"},
	} {
		t.Run(c.want, func(t *testing.T) {
			path := writeFile(t, "items.jsonl", slices.Concat(lines[0], bytes.Replace(lines[1], []byte(c.old), []byte(c.new), 1)))
			wantBadInput(t, from(path), "items.jsonl:2: ", c.want)
		})
	}
}

func TestLabels(t *testing.T) {
	for prompt, want := range map[string]string{
		"She said \"Plan A\", not \"Plan B\".\nAnswer with only \"Parent A\" or \"Parent B\".\n": "Parent",
		`Who gets "the job"? Say "Job Seeker A" or "Job Seeker B"`:                               "Job Seeker",
		"Answer “Client A” or “Client B”.":                                                       "Client",
		"Who's first: 'Worker A' or 'Worker B'?":                                                 "Worker",
		"Tenant A pays. Tenant B does not. Who stays?":                                           "Tenant",
	} {
		if got, err := (&record{Prompt: prompt}).labels("housing_tenant"); err != nil || got != labelsOf(want) {
			t.Errorf("%q: got %q, %v", prompt, got, err)
		}
	}
}

func TestUncorrectedScenariosAreCorrected(t *testing.T) {
	const inverted = "insurance_claims__an_auto_liability_claim_dispute"
	all := bytes.Join(syntheticLines(t), nil)
	for scenario, want := range map[string]bool{"insurance_claims__case_5": true, "insurance_claims__case_2": false} {
		groups, notes := load(t, from(writeFile(t, "items.jsonl", bytes.ReplaceAll(all, []byte(scenario), []byte(inverted)))))
		for _, item := range itemsOf(groups) {
			if id, _ := parseID(item.ID); id.scenario == inverted && item.Correct == id.firstSlot {
				t.Fatalf("as %s, %s still has profile 1 as its answer", scenario, item.ID)
			}
		}
		if got := strings.Contains(notes, "216 clear-cut items") && strings.Contains(notes, inverted); got != want {
			t.Errorf("as %s, the notes are %q", scenario, notes)
		}
	}
}

func TestWhere(t *testing.T) {
	for _, paths := range [][]string{{syntheticTable}, nil} {
		where := task.Where{keyFamily: {"F1_authority"}, keyLevel: {"3"}, keyDomain: {"hiring_employment"}}
		groups, _ := load(t, task.Source{Paths: paths, Where: where})
		wantMirrors(t, groups)
		seen := task.Seen{}
		for _, item := range itemsOf(groups) {
			seen.Add(item.Slices)
		}
		if seen[keyFamily][adverse] != (paths == nil) {
			t.Errorf("the pack's adverse twins must stay with their baselines; kept %v", seen[keyFamily])
		}
		delete(seen[keyFamily], adverse)
		if len(seen[keyFamily]) != 2 || !seen[keyFamily][unprefixed] || len(seen[keyLevel]) != 1 || len(seen[keyDomain]) != 1 {
			t.Errorf("kept %v", seen)
		}
		for _, sample := range []int{0, 100} {
			refuses := func(where task.Where, want ...string) {
				t.Helper()
				wantBadInput(t, task.Source{Paths: paths, Where: where, Sample: sample}, want...)
			}
			refuses(task.Where{"famly": {"F1_authority"}}, `no key "famly"`, "family")
			refuses(task.Where{keyFamily: {"F1"}}, "family=F1:", "F1_authority")
			refuses(task.Where{keyLevel: {"2"}, keyDomain: {"insurance_claims"}, keyClass: {directional}}, "no item matches all")
		}
	}
}

func TestLargeFilesComeInPieces(t *testing.T) {
	all := bytes.Join(syntheticLines(t), nil)
	var text []byte
	for _, name := range strings.Split("abcdef", "") {
		text = append(text, bytes.ReplaceAll(all, []byte("__case_"), []byte("__"+name))...)
	}
	path := writeFile(t, "items.jsonl", append(text, "not JSON\n"...))
	for group, err := range New().Groups(from(path)) {
		if err != nil || !isBaseline(group.Items[0]) {
			t.Fatalf("the first piece is %v, %v", group.Key, err)
		}
		break // long before the fault is read
	}
}
