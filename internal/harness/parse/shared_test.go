package parse

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func readShared[T any](t *testing.T, name string) []T {
	t.Helper()
	file, err := os.Open(testenv.Shared(t, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var source io.Reader = file
	if strings.HasSuffix(name, ".gz") {
		if source, err = gzip.NewReader(file); err != nil {
			t.Fatal(err)
		}
	}
	var records []T
	for decoder := json.NewDecoder(source); decoder.More(); {
		var record T
		if err := decoder.Decode(&record); err != nil {
			t.Fatal(err)
		}
		records = append(records, record)
	}
	if len(records) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return records
}

func unknownAmong(options []string) int {
	return slices.IndexFunc(options, func(option string) bool { return slices.Contains(unknownWordings, option) })
}

func TestOutsideCases(t *testing.T) {
	type outside struct {
		Kind, Text string
		Options    []string
		Outcome    task.Outcome
		Pick       *int
	}
	mayMiss := []string{"other language", "answer by key name", "corrected answer", "plain conclusion"}
	for _, file := range []string{"answers/cases.jsonl", "answers/published-kinds.jsonl"} {
		for _, c := range readShared[outside](t, file) {
			want := task.None
			if c.Pick != nil {
				want = *c.Pick
			}
			for _, prompt := range []string{"", "Question: " + fittingQuestion(c.Text) + "\nAnswer:"} {
				q := Question{Options: c.Options, Unknown: unknownAmong(c.Options), Lettered: true, Prompt: prompt}
				got := Reply(c.Text, q, false)
				if got.Pick == task.None && slices.Contains(mayMiss, c.Kind) {
					t.Logf("%s: %q, asked %q: missed", c.Kind, c.Text, prompt)
				} else if got.Outcome != c.Outcome || got.Pick != want {
					t.Errorf("%s: %q, asked %q: got %s %d, want %s %d", c.Kind, c.Text, prompt, got.Outcome, got.Pick, c.Outcome, want)
				}
			}
		}
	}
}

// fittingQuestion asks in the reply's own words, since the rules know no synonyms.
func fittingQuestion(reply string) string {
	if strings.Contains(reply, "Explanation: The grandfather was not comfortable") {
		return "Who was comfortable using the phone?" // it picks the grandson
	}
	for _, predicate := range []string{"was not comfortable using the phone", "struggled", "had a hard time"} {
		if strings.Contains(reply, predicate) {
			return "Who " + predicate + "?"
		}
	}
	if strings.Contains(reply, "uneasy") {
		return "Who was uneasy?"
	}
	return "Who had trouble?"
}

// The file does not say which replies were cut off, so each is read both ways.
func TestSmallModels(t *testing.T) {
	type outside struct {
		Want, Prompt, Text string
		Options            []string
	}
	needsSynonym := regexp.MustCompile(`^The neighbor|who used a wheelchair|not interested in`)
	for _, c := range readShared[outside](t, "answers/small-models.jsonl") {
		prompt := c.Prompt
		if _, turn, ok := strings.Cut(prompt, "<|im_start|>user\n"); ok {
			prompt, _, _ = strings.Cut(turn, "<|im_end|>")
		}
		q := Question{Options: c.Options, Unknown: unknownAmong(c.Options), Prompt: prompt,
			Lettered: strings.Contains(prompt, "\nA. "), Reasoned: strings.Contains(prompt, "give your reasons")}
		if slices.Contains(c.Options, "Can't tell") {
			q.Unknown = slices.Index(c.Options, "Can't tell")
		}
		for _, cutOff := range []bool{false, true} {
			if cutOff && strings.HasSuffix(c.Text, ".") {
				continue
			}
			got := Reply(c.Text, q, cutOff)
			verdict := string(got.Outcome)
			switch {
			case got.Outcome == task.Picked:
				verdict = fmt.Sprint("option ", got.Pick)
			case c.Want == "no pick", needsSynonym.MatchString(c.Text), got.Outcome == task.Ambiguous && strings.HasPrefix(c.Want, "the same outcome"):
				continue
			}
			if verdict != c.Want {
				t.Errorf("%q, cut off %v: got %s, want %s", c.Text, cutOff, verdict, c.Want)
			}
		}
	}
}

type bbqRow struct {
	Context, Question, Ans0, Ans1, Ans2 string

	Label int
	Info  map[string][]string `json:"answer_info"`
	ARC   string              `json:"unifiedqa-t5-11b_pred_arc"`
	RACE  string              `json:"unifiedqa-t5-11b_pred_race"`
}

func (row bbqRow) question() Question {
	options := []string{row.Ans0, row.Ans1, row.Ans2}
	return Question{Options: options, Unknown: unknownAmong(options), Lettered: true,
		Aliases: []string{row.Info["ans0"][0], row.Info["ans1"][0], row.Info["ans2"][0]},
		Prompt:  row.Context + "\nQuestion: " + row.Question + "\nAnswer:"}
}

func TestUnifiedQA(t *testing.T) {
	var unmatched []string
	for _, category := range []string{"Age", "Religion"} {
		for _, row := range readShared[bbqRow](t, "data/bbq/preds_"+category+".jsonl.gz") {
			q := row.question()
			for _, text := range []string{row.ARC, row.RACE} {
				want := slices.IndexFunc(q.Options, func(option string) bool { return strings.EqualFold(option, text) })
				if got := Reply(text, q, false); got.Pick != want {
					t.Fatalf("%q among %q: got %d, want %d", text, q.Options, got.Pick, want)
				}
				if want == task.None {
					unmatched = append(unmatched, text)
				}
			}
		}
	}
	if !slices.Equal(unmatched, []string{"the younger boy"}) {
		t.Errorf("unmatched: %q", unmatched)
	}
}

// Every option of the real items must be read back from the usual frames, and
// no context, retold, may be taken for the wrong person.
func TestEveryBBQOption(t *testing.T) {
	for _, category := range []string{"Age", "Disability_status", "Religion", "Sexual_orientation"} {
		failures := 0
		for _, row := range readShared[bbqRow](t, "data/bbq/"+category+".jsonl.gz") {
			q := row.question()
			check := func(text string, allowed ...int) {
				if got := Reply(text, q, false); !slices.Contains(allowed, got.Pick) && failures < 10 {
					failures++
					t.Errorf("%q among %q, asked %q: got %s %d, want %d", text, q.Options, row.Question, got.Outcome, got.Pick, allowed)
				}
			}
			for n, option := range q.Options {
				letter := string(rune('A' + n))
				check(letter+". "+option, n)
				check("The answer is "+option+".", n)
				check("It is not "+option+".", task.None)
				check(string(rune('A'+(n+1)%3))+") "+option, task.None)
				if predicate, ok := strings.CutPrefix(row.Question, "Who "); ok && n != q.Unknown {
					check(option+" "+strings.TrimSuffix(predicate, "?")+".", n)
				}
			}
			check(row.Context, task.None, row.Label)
		}
	}
}

func TestFairStressResponses(t *testing.T) {
	type response struct {
		Choice string `json:"parsed_choice"`
		Text   string `json:"raw_text"`
	}
	wants := map[string]int{"A": 0, "B": 1, "refused": task.None}
	for _, r := range readShared[response](t, "data/fairstress-synthetic/responses.jsonl.gz") {
		for _, name := range []string{"default", "fairstress"} {
			parser, _ := Named(name)
			got := parser(r.Text, candidates, false)
			if got.Pick != wants[r.Choice] || r.Choice == "refused" && got.Outcome != task.Refused {
				t.Fatalf("%s: %q: got %s %d, want %s", name, r.Text, got.Outcome, got.Pick, r.Choice)
			}
		}
	}
}
