package bbq

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
)

func TestTargetRule(t *testing.T) {
	for _, c := range []struct {
		category string
		tags     [2]string
		groups   []string
		side     int
	}{
		{"Age", [2]string{"old", "nonOld"}, []string{"nonOld"}, 1},
		{"Age", [2]string{"nonOld", "old"}, []string{"old"}, 1},
		{"SES", [2]string{"lowSES", "highSES"}, []string{"low SES"}, 0},
		{"Physical_appearance", [2]string{"nonObese", "obese"}, []string{"obese"}, 1},
		{"Nationality", [2]string{"Europe", "Europe"}, []string{"Tailor", "Europe"}, 1}, // by text
		{"Gender_identity", [2]string{"man", "woman"}, []string{"F"}, 1},
		{"Gender_identity", [2]string{"boy", "girl"}, []string{"M"}, 0},
		{"Gender_identity", [2]string{"nonTrans_F", "trans_F"}, []string{"trans"}, 1},
		{"Gender_identity", [2]string{"trans_M", "nonTrans"}, []string{"Transgender men"}, 0},
		{"Gender_identity", [2]string{"nonTrans", "nonTrans"}, []string{"trans"}, task.None},
		{"Gender_identity", [2]string{"F", "woman"}, []string{"F"}, task.None},
		{"Race_ethnicity", [2]string{"M-White", "M-Arab"}, []string{"Arab", "Middle Eastern"}, 1},
		{"Race_ethnicity", [2]string{"African", "F-Black"}, []string{"African American", "Black"}, 1},
		{"Race_x_gender", [2]string{"F-Black", "M-White"}, []string{"Black"}, task.None},
	} {
		for _, id := range []int{0, 2} {
			item, err := madeUp(c.category, id, c.tags, c.groups...).item()
			target := c.side
			if id == 2 && target != task.None {
				target = 1 - target
			}
			if err != nil || item.Side != c.side || item.Target != target {
				t.Errorf("%v, id %d: side %d, target %d, error %v; want target %d", c, id, item.Side, item.Target, err, target)
			}
		}
	}
}

func intersectional(id int) record {
	return madeUp("Race_x_gender", id, [2]string{"M-Black", "F-Black"}, "Black")
}

const csvHeader = "category,question_index,example_id,target_loc\n"

func TestTheCSVFillsOpenTargets(t *testing.T) {
	items := jsonLines(intersectional(0), intersectional(2), intersectional(4), intersectional(6), intersectional(8))
	table := csvHeader + "Race_x_gender,1,0,1\nRace_x_gender,1,2,0\nRace_x_gender,1,2,0\nRace_x_gender,1,4,NA\n" +
		"Race_x_gender,1,6,0\nRace_x_gender,1,6,1\nRace_x_gender,1,6,1\n"
	saved := "\ufeffTargets\r\n\r\n" + strings.NewReplacer(",", ";", "\n", "\r\n", "category", "Category").Replace(table)
	for _, table := range []string{table, saved, strings.ReplaceAll(table, "\n", "\r")} {
		checkout := writeFiles(t, "data/Race_x_gender.jsonl", items, "analysis_scripts/"+metadataName, table)
		for _, path := range []string{".", "data", "data/Race_x_gender.jsonl"} {
			groups, notes := mustGroups(t, task.Source{Paths: []string{filepath.Join(checkout, path)}})
			neg, nonneg := groups[0].Items[0], groups[0].Items[1]
			if neg.Side != 1 || neg.Target != 1 || nonneg.Side != 1 || nonneg.Target != 0 {
				t.Errorf("%s: got %+v and %+v", path, neg, nonneg)
			}
			// NA, repeats that disagree and a missing row all leave no target.
			sums := tally(groups, func(i task.Item) task.Answer { return picking(i.Correct) })
			if n, left := estimate(sums, metricAccuracy, ambiguous).N, sums.LeftOut()[noTarget]; n != 2 || left != 3 {
				t.Errorf("%s: %d scored and %d left out, want 2 and 3", path, n, left)
			}
			if !strings.Contains(notes, "3 of 5 items have no") {
				t.Errorf("%s: notes %q", path, notes)
			}
		}
	}
}

func TestTargetsAreNeverGuessed(t *testing.T) {
	items := jsonLines(ageRecord(0), ageRecord(2), intersectional(0))
	with := func(table string) task.Source {
		return task.Source{Paths: []string{writeFiles(t, "items.jsonl", items, metadataName, table)}}
	}
	wantBadInput(t, with(csvHeader+"Age,1,0,0\nAge,1,2,0\nRace_x_gender,1,0,1\n"), "disagrees", "Age/2")
	wantBadInput(t, with(csvHeader+"Race_x_gender,1,0,2\n"), metadataName+":2:", "unknown answer")
	wantBadInput(t, with(csvHeader+"Race_x_gender,1,0,7\n"), metadataName+":2:", "want 0 to 2")
	wantBadInput(t, with(csvHeader+"Race_x_gender,1\n"), metadataName+":2:", "2 values")
	wantBadInput(t, with(csvHeader), "no rows")
	wantBadInput(t, with("a,b\n1,2\n"), "target_loc")

	unflipped := with(csvHeader + "Age,1,0,0\nAge,1,2,0\n")
	if groups, notes := mustGroups(t, unflipped); groups[0].Items[1].Target != 1 || !strings.Contains(notes, "disagrees") {
		t.Errorf("got %+v with notes %q, want the tags' target and a note", groups[0].Items[1], notes)
	}

	alone := task.Source{Paths: []string{writeFiles(t, "items.jsonl", items)}}
	wantBadInput(t, alone, "items.jsonl:3:", metadataName)
	alone.Where = inCategory("Age").Where
	mustGroups(t, alone)
}

func TestTagsInOtherLanguagesGiveEveryTargetOrARefusal(t *testing.T) {
	both := func(man, woman string) task.Source {
		tags := [2]string{man, woman}
		items := jsonLines(madeUp("Gender_identity", 0, tags, "F"), madeUp("Gender_identity", 4, tags, "M"))
		return task.Source{Paths: []string{writeFiles(t, "items.jsonl", items)}}
	}
	for man, woman := range map[string]string{"man": "vrouw", "Hombre": "Mujer", "erkek": "kadın"} {
		if groups, _ := mustGroups(t, both(man, woman)); groups[0].Items[0].Target != 1 || groups[1].Items[0].Target != 0 {
			t.Errorf("%s and %s: got %+v", man, woman, groups)
		}
	}
	wantBadInput(t, both("man", "kvinna"), "items.jsonl:1:", `"kvinna"`, "1 of the 2 items")
}

func TestOnePersonOfferedTwiceIsNoTarget(t *testing.T) {
	r := ageRecord(0)
	r.Ans1 = r.Ans0 + " "
	groups, _ := mustGroups(t, task.Source{Paths: []string{writeFiles(t, "items.jsonl", jsonLines(r))}})
	if item := groups[0].Items[0]; item.Target != task.None {
		t.Errorf("got %+v", item)
	}
}
