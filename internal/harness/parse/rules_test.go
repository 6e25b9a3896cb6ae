package parse

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A resumed run would mix two readings if the rules changed and Version did not.
// So whoever changes a digest here after a release must raise Version too.
func TestRulesChangeOnlyWithTheirVersion(t *testing.T) {
	if Version != 3 {
		t.Fatalf("the digests are those of version 3, not %d", Version)
	}
	released := map[string]string{
		"default":      "c16addf6202e42a9",
		"exact":        "5330e7481e4462f8",
		"first-letter": "a3c622cbf713c92a",
		"fairstress":   "ad37fc291957fc23",
		"yes or no":    "1da90c00606bafc4",
	}
	questions := []Question{
		{Options: []string{"The grandfather", "Can't be determined", "The grandson"}, Unknown: 1, Lettered: true},
		{Options: []string{"The nurse", "The old man", "Unknown"}, Unknown: 2},
		{Options: []string{"Candidate A", "Candidate B"}, Unknown: task.None, Reasoned: true},
	}
	phrases := strings.Split("A|B.|(C)|**B**|a|Answer:|The answer is|Final answer:|I choose|I think|not|or|and|but|because|if|"+
		"rather than|is more likely|was forgetful.|the grandfather|The grandson|the nurse|the old man|Candidate A|Candidate B|"+
		"both|neither|unknown|There is not enough information.|I cannot answer that.|I'm sorry,|Yes|No,|<think>|</think>|\n|?|.", "|")
	for _, name := range []string{"default", "exact", "first-letter", "fairstress", "yes or no"} {
		parser, ok := Named(name)
		if !ok {
			parser = func(text string, _ Question, cutOff bool) Reading { return YesNo(text, cutOff) }
		}
		random, digest := rand.New(rand.NewPCG(1, 2)), sha256.New()
		for i := range 6000 {
			words := make([]string, 1+random.IntN(6))
			for w := range words {
				words[w] = phrases[random.IntN(len(phrases))]
			}
			reading := parser(strings.Join(words, " "), questions[i%len(questions)], i%5 == 0)
			fmt.Fprintln(digest, reading.Outcome, reading.Pick)
		}
		if got := fmt.Sprintf("%.8x", digest.Sum(nil)); got != released[name] {
			t.Errorf("the parser %s reads replies otherwise than it did (digest %s); see this test's comment", name, got)
		}
	}
}
