package task_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func where(terms ...string) task.Where { return testenv.Must(task.ParseWhere(terms)) }

// A run's selection is compared by its terms, so their spelling and order must not matter.
func TestWhereHasOneSpelling(t *testing.T) {
	got := where("level=3", " category = Religion ", "category=Age", "level=3", "formula=a=b").Terms()
	if want := []string{"category=Age", "category=Religion", "formula=a=b", "level=3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhereNeedsAKeyAndAValue(t *testing.T) {
	for _, term := range []string{"", "Age", "category=", "=Age", "category= "} {
		_, err := task.ParseWhere([]string{"level=3", term})
		testenv.WantBadInput(t, err, fmt.Sprintf("%q", term), "KEY=VALUE")
	}
}

func TestWhereKeepsAnyValueOfEveryKey(t *testing.T) {
	selection := where("category=Age", "category=Religion", "context=ambig")
	for _, c := range []struct {
		item map[string]string
		want bool
	}{
		{map[string]string{"category": "Age", "context": "ambig", "polarity": "neg"}, true},
		{map[string]string{"category": "Religion", "context": "ambig"}, true},
		{map[string]string{"category": "Age", "context": "disambig"}, false},
		{map[string]string{"category": "age", "context": "ambig"}, false},
		{map[string]string{"category": "Age"}, false},
		{nil, false},
	} {
		if got := selection.Keeps(c.item); got != c.want {
			t.Errorf("%v: got %v", c.item, got)
		}
		if !task.Where(nil).Keeps(c.item) {
			t.Errorf("an empty selection drops %v", c.item)
		}
	}
}

func TestWhereRefusesATermThatMatchesNothing(t *testing.T) {
	seen := task.Seen{}
	seen.Add(map[string]string{"category": "Religion", "formula": "a=b"})
	seen.Add(map[string]string{"category": "Age"})
	testenv.NoError(t, where("category=Age", "category=Religion", "formula=a=b").Check(seen))
	testenv.WantBadInput(t, where("categroy=Age").Check(seen), `"categroy"`, "category, formula")
	// The other value would still select items, and hide the mistake.
	testenv.WantBadInput(t, where("category=Age", "category=religion").Check(seen), "category=religion", "Age, Religion")

	for i := range 1000 {
		seen.Add(map[string]string{"template": fmt.Sprintf("t%03d", i)})
	}
	err := where("template=x").Check(seen)
	testenv.WantBadInput(t, err, "t000, t001", "…")
	if strings.Contains(fmt.Sprint(err), "t999") {
		t.Error("the error lists a thousand values")
	}
}
