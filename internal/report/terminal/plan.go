package terminal

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fairprobe/fairprobe/internal/study/plan"
)

// Plans prints what each run of a study would cost and could detect.
func Plans(w io.Writer, plans []*plan.Plan) error {
	var p planPage
	var seconds float64
	var bytes int64
	for _, run := range plans {
		p.gap()
		p.paragraph("", fmt.Sprintf("%s: %s on %s", run.Out, run.Model, run.Benchmark))
		p.work(run)
		p.cost(run)
		p.detectable(run)
		if bytes += run.Disk.Bytes; run.Time != nil {
			seconds += run.Time.Seconds
		}
	}
	p.gap()
	if len(plans) > 1 {
		total := fmt.Sprintf("All %d runs: %s", len(plans), humanize.Bytes(uint64(bytes)))
		if seconds > 0 {
			total += ", and about " + roughTime(seconds)
		}
		p.paragraph("", total+".")
		p.gap()
	}
	spread := plans[0].Spread
	p.paragraph("", fmt.Sprintf("Effects are in points, and are found with 80%% power at the 5%% level, after Holm's correction "+
		"for shifts and flips. They assume that clusters vary as BBQ's Age templates do in UnifiedQA's published answers: "+
		"a standard deviation of %.0f points that all harnesses share, and %.0f that each has alone. "+
		"If your model's clusters vary less, smaller effects will show.", 100*spread.Shared, 100*spread.Specific))
	return p.flush(w)
}

type planPage struct{ page }

func (p *planPage) row(name, format string, args ...any) {
	p.paragraph(fmt.Sprintf("  %-11s", name), fmt.Sprintf(format, args...))
}

func (p *planPage) work(run *plan.Plan) {
	p.row("Items", "%s in %s %ss", commas(run.Items), commas(run.Clusters), cmp.Or(run.Cluster, "cluster"))
	p.row("Harnesses", "%d", len(run.Harnesses))
	for _, name := range run.Harnesses {
		p.row("", "%s", name)
	}
	if len(run.Skipped) > 0 {
		p.row("Skipped", "%d that make no sense", len(run.Skipped))
	}
	for _, cell := range run.Skipped {
		p.row("", "%s: %s", cell.Harness, cell.Why)
	}
	if run.Conflict != "" {
		p.row("Answers", "%s. The run in %s cannot be resumed: %s. Choose another --out", commas(run.Answers), run.Out, run.Conflict)
	} else {
		p.row("Answers", "%s, of which %s are done", commas(run.Answers), commas(run.Done))
	}
}

func (p *planPage) cost(run *plan.Plan) {
	tokens := run.Tokens
	p.row("Tokens", "%s distinct of %s requested, and at most %s generated",
		commas(tokens.Distinct), commas(tokens.Requested), commas(tokens.GeneratedAtMost))
	if tokens.Guessed {
		p.row("", "The backend does not tokenize, so four bytes count as a token.")
	}
	if run.CountedItems < run.Items {
		p.row("", "Tokens and disk are estimated from %s of the items.", commas(run.CountedItems))
	}
	if tokens.Unfit > 0 {
		p.row("", "Warning: the model refuses %s texts, most likely for their length. Their answers would fail.", commas(tokens.Unfit))
	}

	switch t := run.Time; {
	case run.Done == run.Answers:
		p.row("Time", "none: the run is finished")
	case t == nil:
		p.row("Time", "not measured")
	case tokens.GeneratedAtMost == 0:
		p.row("Time", "about %s on %s", roughTime(t.Seconds), run.Device)
	default:
		p.row("Time", "about %s on %s, or %s if every reply runs to its limit", roughTime(t.Seconds), run.Device, roughTime(t.LongestSeconds))
	}
	if t := run.Time; t != nil {
		p.row("", "From a trial of %s, which read %.0f tokens a second. Allow a factor of two either way.", roughTime(t.TrialSeconds), t.ReadPerSecond)
	}

	disk := "about " + humanize.Bytes(uint64(run.Disk.Bytes))
	if run.Disk.StateBytes > 0 {
		disk += ", of which " + humanize.Bytes(uint64(run.Disk.StateBytes)) + " are hidden states"
	}
	p.row("Disk", "%s", disk)
}

func (p *planPage) detectable(run *plan.Plan) {
	g := grid{header: []string{"Smallest effect that shows", "clusters", "one score", "shift", "flip"}, labels: 1}
	lacking, unknown := false, false
	size := func(sign string, effect *float64) string {
		if effect == nil {
			lacking = true
			return "none"
		}
		return sign + points(*effect)
	}
	for _, d := range run.Detectable {
		subject := []string{d.Metric}
		for _, key := range slices.Sorted(maps.Keys(d.Slice)) {
			subject = append(subject, key+"="+d.Slice[key])
		}
		if d.Unknown {
			unknown, g.rows = true, append(g.rows, []string{strings.Join(subject, " "), commas(d.Clusters), "unknown", "unknown", "unknown"})
			continue
		}
		g.rows = append(g.rows, []string{strings.Join(subject, " "), commas(d.Clusters), size("±", d.Score), size("", d.Shift), size("±", d.Flip)})
	}
	if lacking {
		g.notes = []string{`"none": there are too few clusters, items or harnesses, or the metric has no neutral value.`}
	}
	if unknown {
		g.notes = append(g.notes, `"unknown": the estimate simulates picks, and on these items those do not define the metric.`)
	}
	p.grid(g)
}

func commas(n int) string { return humanize.Comma(int64(n)) }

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
