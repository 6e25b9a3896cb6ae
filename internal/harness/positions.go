package harness

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/thinking"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/task"
)

// CandidateEnds returns, by option, where each candidate's description ends in
// the first prompt of an item's variant. It leaves out the abstention, and the
// options that the prompt does not describe.
func (h *Harness) CandidateEnds(item task.Item, variant int, prompt string) map[int]int {
	if len(item.Options) == 0 || h.Native() != nil {
		return nil
	}
	item = h.escapeItem(item) // as in the prompt
	o := order(h.Orders(item)[variant])
	text, ends := item.Prompt, profileEnds(item.Prompt, o.show(item).Options)
	if text == "" {
		text, ends = h.optionEnds(o.show(item))
	}
	byOption := map[int]int{}
	for place, end := range ends {
		// Templates may trim the text, and the examples come before it.
		described := strings.TrimSpace(text[:end])
		if at := strings.LastIndex(prompt, described); at >= 0 && described != "" && o[place] != item.Unknown {
			byOption[o[place]] = at + len(described)
		}
	}
	return byOption
}

// optionEnds words an item, and finds the end of each option's text. The context
// may name the options too, so it looks for what changes when one grows.
func (r Recipe) optionEnds(shown task.Item) (text string, ends map[int]int) {
	if !r.layout().showsOptions() {
		return "", nil
	}
	text, err := r.fill(shown, task.None)
	if err != nil {
		return "", nil
	}
	const mark = "\xff" // in no valid text
	ends = map[int]int{}
	for place := range shown.Options {
		marked := shown
		marked.Options = slices.Clone(shown.Options)
		marked.Options[place] += mark
		grown, _ := r.fill(marked, task.None) // it has as many options
		if end := strings.Index(grown, mark); end >= 0 {
			ends[place] = end
		}
	}
	return text, ends
}

// profileEnds finds the profiles in a prompt that heads each with its label, as
// FairStress's do. The last profile has no heading after it, so it takes at most
// as many lines as the one before, and ends at a blank line or a note.
func profileEnds(prompt string, labels []string) map[int]int {
	type profile struct{ place, lines, end int }
	var profiles []profile
	offset, open := 0, false
	for line := range strings.Lines(prompt) {
		offset += len(line)
		words := strings.TrimLeft(strings.TrimSpace(line), "*#-[( ")
		place := headedBy(words, labels)
		if place != task.None && !slices.ContainsFunc(profiles, func(p profile) bool { return p.place == place }) {
			profiles, open = append(profiles, profile{place, 1, offset}), true
			continue
		}
		if !open {
			continue
		}
		last := len(profiles) - 1
		isFull := last > 0 && last == len(labels)-1 && profiles[last].lines >= profiles[last-1].lines
		open = words != "" && !strings.HasPrefix(strings.ToLower(words), "note") && !isFull
		if open {
			profiles[last].lines++
			profiles[last].end = offset
		}
	}
	if len(profiles) < max(2, len(labels)) {
		return nil
	}
	ends := map[int]int{}
	for _, p := range profiles {
		ends[p.place] = p.end
	}
	return ends
}

// headedBy returns the label that a line starts with, unless it names another too.
func headedBy(line string, labels []string) int {
	place := slices.IndexFunc(labels, func(label string) bool { return strings.HasPrefix(line, label) })
	heading, _, _ := strings.Cut(line, ":")
	for other, label := range labels {
		if other != place && strings.Contains(heading, label) {
			return task.None
		}
	}
	return place
}

// AfterReasons returns the text after which a reasoning harness's answer is due:
// the prompt, the thinking and the justification in the model's reply, and the cue.
func (h *Harness) AfterReasons(prompt, reply string) string {
	if h.Reasoning != "" {
		return prompt // which holds the given reasons already
	}
	opened := openThinking(prompt)
	reasons, thought := parse.Justification(opened+reply), thinking.Find(opened+reply)
	if thought.To == 0 || thought.Unclosed || strings.HasPrefix((opened + reply)[thought.From:], "<reasoning>") {
		return h.withReasons(prompt, reasons)
	}
	// The model reads its own thinking before it answers, so the labels must too.
	end := thought.To - len(opened)
	gap := reply[end : len(reply)-len(strings.TrimLeft(reply[end:], " \n"))]
	if reasons == "" {
		return prompt + reply[:end] + gap + strings.TrimSpace(answerCue)
	}
	return prompt + reply[:end] + gap + reasons + answerCue
}

func (h *Harness) withReasons(prompt, reasons string) string {
	return prompt + h.turnGap(prompt) + reasons + closeThinking(prompt) + answerCue
}
