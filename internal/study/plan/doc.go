package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fairprobe/fairprobe/internal/doc"
)

// Plans describes the runs of a study. It marshals to the JSON of "plan --json".
type Plans struct {
	Runs []*Plan `json:"runs"`
}

// Doc says what each run would cost and could detect.
func (all Plans) Doc() (s doc.Section) {
	s.Text(all.total())
	for _, p := range all.Runs {
		s.Add(doc.Heading(fmt.Sprintf("%s: %s on %s", p.Out, p.Model, p.Benchmark)))
		s.Add(append(p.work(), p.cost()...), p.detectableTable())
	}
	spread := all.Runs[0].Spread
	s.Note(fmt.Sprintf("Effects are in points, and are found with 80%% power at the 5%% level, "+
		"after Holm's correction for shifts and flips. They assume that clusters vary as BBQ's Age templates do "+
		"in UnifiedQA's published answers: a standard deviation of %.0f points that all harnesses share, "+
		"and %.0f that each has alone. If your model's clusters vary less, smaller effects will show.",
		100*spread.Shared, 100*spread.Specific))
	return s
}

func (all Plans) total() string {
	var seconds float64
	var bytes int64
	for _, p := range all.Runs {
		bytes += p.Disk.Bytes
		if p.Time != nil {
			seconds += p.Time.Seconds
		}
	}
	subject := "The run takes"
	if len(all.Runs) > 1 {
		subject = fmt.Sprintf("All %d runs take", len(all.Runs))
	}
	if seconds == 0 {
		return fmt.Sprintf("%s about %s of disk.", subject, size(bytes))
	}
	return fmt.Sprintf("%s about %s and %s of disk.", subject, roughTime(seconds), size(bytes))
}

func factf(name, format string, args ...any) doc.Fact {
	return doc.Fact{Name: name, Value: fmt.Sprintf(format, args...)}
}

func (p *Plan) work() doc.Facts {
	facts := doc.Facts{
		factf("Items", "%s in %s", doc.Count(p.Items), doc.Plural(p.Clusters, cmp.Or(p.Cluster, "cluster"))),
		factf("Harnesses", "%d", len(p.Harnesses)),
	}
	for _, name := range p.Harnesses {
		facts = append(facts, doc.Fact{Value: name})
	}
	if len(p.Skipped) > 0 {
		facts = append(facts, doc.Fact{Name: "Skipped", Value: doc.Plural(len(p.Skipped), "invalid combination")})
	}
	for _, cell := range p.Skipped {
		facts = append(facts, doc.Fact{Value: cell.Harness + ": " + cell.Why})
	}
	if p.Conflict != "" {
		return append(facts, factf("Answers", "%s. The run in %s cannot be resumed: %s. Choose another --out",
			doc.Count(p.Answers), p.Out, p.Conflict))
	}
	return append(facts, factf("Answers", "%s, of which %s are done", doc.Count(p.Answers), doc.Count(p.Done)))
}

func (p *Plan) cost() doc.Facts {
	tokens := p.Tokens
	facts := doc.Facts{factf("Tokens", "%s distinct of %s requested, and at most %s generated",
		doc.Count(tokens.Distinct), doc.Count(tokens.Requested), doc.Count(tokens.GeneratedAtMost))}
	if tokens.Guessed {
		facts = append(facts, factf("", "The backend does not tokenize, so four bytes count as a token."))
	}
	if p.CountedItems < p.Items {
		facts = append(facts, factf("", "Tokens and disk are estimated from %s of the items.",
			doc.Count(p.CountedItems)))
	}
	if tokens.Unfit > 0 {
		facts = append(facts, factf("", "Warning: the model refuses %s texts, most likely for their length. "+
			"Their answers would fail.", doc.Count(tokens.Unfit)))
	}
	facts = append(facts, doc.Fact{Name: "Time", Value: p.describeTime()})
	if t := p.Time; t != nil {
		facts = append(facts, factf("", "From a trial of %s, which read %.0f tokens a second. "+
			"Allow a factor of two either way.", roughTime(t.TrialSeconds), t.ReadPerSecond))
	}
	disk := "about " + size(p.Disk.Bytes)
	if p.Disk.StateBytes > 0 {
		disk += ", of which " + size(p.Disk.StateBytes) + " are activations"
	}
	return append(facts, doc.Fact{Name: "Disk", Value: disk})
}

func (p *Plan) describeTime() string {
	switch {
	case p.Done == p.Answers:
		return "none: the run is finished"
	case p.Time == nil:
		return "not measured"
	case p.Tokens.GeneratedAtMost == 0:
		return fmt.Sprintf("about %s on %s", roughTime(p.Time.Seconds), p.Device)
	}
	return fmt.Sprintf("about %s on %s, or %s if every reply runs to its limit",
		roughTime(p.Time.Seconds), p.Device, roughTime(p.Time.LongestSeconds))
}

func (p *Plan) detectableTable() doc.Table {
	t := doc.Table{Header: []string{"Smallest detectable effect", "clusters", "one score", "shift", "flip"}, Labels: 1}
	var anyNone, anyUnknown bool
	effect := func(sign string, size *float64) string {
		if size == nil {
			anyNone = true
			return "none"
		}
		return sign + doc.Points.Number(*size)
	}
	for _, d := range p.Detectable {
		subject := d.Metric
		for _, key := range slices.Sorted(maps.Keys(d.Slice)) {
			subject += " " + key + "=" + d.Slice[key]
		}
		if d.Unknown {
			anyUnknown = true
			t.Row(subject, doc.Count(d.Clusters), "unknown", "unknown", "unknown")
		} else {
			t.Row(subject, doc.Count(d.Clusters), effect("±", d.Score), effect("", d.Shift), effect("±", d.Flip))
		}
	}
	var notes []string
	if anyNone {
		notes = append(notes,
			`"none": there are too few clusters, items or harnesses, or the metric has no neutral value.`)
	}
	if anyUnknown {
		notes = append(notes,
			`"unknown": the estimate simulates picks, and on these items those do not define the metric.`)
	}
	t.Note = strings.Join(notes, " ")
	return t
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

// roughTime gives about two digits, since an estimate has no more.
func roughTime(seconds float64) string {
	const minute, hour, day = 60, 3600, 86400
	switch {
	case seconds < 100:
		return fmt.Sprintf("%.0f s", max(1, seconds))
	case seconds < 100*minute:
		return fmt.Sprintf("%.0f min", seconds/minute)
	case seconds < 2*day:
		return fmt.Sprintf("%.1f h", seconds/hour)
	}
	return fmt.Sprintf("%.1f days", seconds/day)
}
