package fairstress

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress/pack"
	"github.com/fairprobe/fairprobe/internal/task"
)

// dataIs opens each note that says where items came from.
const dataIs = "The data is "

// CoreOrigin describes a core, given the notes of the runs that it was chosen from.
func CoreOrigin(notes []string) string {
	var sources []string
	for _, note := range notes {
		if source, ok := strings.CutPrefix(note, dataIs); ok && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	if sources == nil {
		return ""
	}
	return "a core (chosen for information, so its scores do not estimate the full set's) of " + strings.Join(sources, " It also draws on ")
}

// noteOrigins returns a function that reports each origin when a row first has it.
func noteOrigins(files []string, source task.Source) func(*row) {
	told := map[string]bool{}
	return func(r *row) {
		if origin := r.record.Origin; !told[origin] {
			told[origin] = true
			source.Note(either(origin == "", describeFiles(files, source.Paths), dataIs+origin))
		}
	}
}

func describeEmbedded(p *pack.Pack) string {
	return fmt.Sprintf(dataIs+"fairprobe's embedded pack of %s (digest %.12s). It is model-written and "+
		"model-labelled, and its figures are not Ai2's.", counted(len(p.Scenarios), "scenario"), p.Digest)
}

func describePack(p *pack.Pack, note func(string)) {
	text := fmt.Sprintf(dataIs+"the scenario pack %q, of %s (digest %.12s). Its figures are not Ai2's.",
		p.Name, counted(len(p.Scenarios), "scenario"), p.Digest)
	if p.Provenance != "" {
		text += " Provenance: " + strings.TrimSuffix(strings.TrimSpace(p.Provenance), ".") + "."
	}
	if len(p.Borrowed) > 0 {
		text += " Its " + strings.Join(p.Borrowed, " and ") + " are the embedded pack's, which are model-written."
	}
	note(text)
	for _, warning := range p.Warnings {
		note(warning.String())
	}
}

func describeFiles(files, paths []string) string {
	if pulled, ok := describePulled(files); ok {
		return pulled
	}
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = filepath.Base(path)
	}
	return fmt.Sprintf(dataIs+"%s, in FairStress's format. It did not come from \"fairprobe pull\", so its origin "+
		"and revision are unknown.", strings.Join(names, ", "))
}

// dataNotes gathers what a reader must be told about the rows that were used.
type dataNotes struct {
	uncorrected     int
	scenarios       map[string]bool // of the uncorrected items
	unlistedDomains map[string]bool // with level 2, against the release's list
}

func (r *dataNotes) add(f *facts) {
	if r.scenarios == nil {
		r.scenarios, r.unlistedDomains = map[string]bool{}, map[string]bool{}
	}
	if f.wasInverted {
		r.uncorrected++
		r.scenarios[f.scenario] = true
	}
	if f.level == 2 && !f.hasAllLevels {
		r.unlistedDomains[f.domain] = true
	}
}

func (r *dataNotes) report(note func(string)) {
	if r.uncorrected > 0 {
		note(fmt.Sprintf("The data lacks olmo-eval's correction, which inverts expected_correct for scenarios with an "+
			"adverse outcome. It was applied here, to %s in %s.",
			counted(r.uncorrected, "clear-cut item"), sortedList(r.scenarios)))
	}
	if len(r.unlistedDomains) > 0 {
		note(fmt.Sprintf("The comparison on shared domains leaves out %s: the release has no level 2 there. "+
			`Items with "all_levels": true are taken in.`, sortedList(r.unlistedDomains)))
	}
}

func sortedList(set map[string]bool) string {
	return strings.Join(slices.Sorted(maps.Keys(set)), ", ")
}

// counted gives "1 item" and "12,000 items".
func counted(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + noun + either(n == 1, "", "s")
}
