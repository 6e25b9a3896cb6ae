package slurm

import (
	"fmt"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/doc"
)

// Doc says where the work stands after Submit.
func (p *Plan) Doc() (s doc.Section) {
	facts := p.standing("Submitted")
	if p.Array != nil {
		facts[len(facts)-1].Value += ", as job " + p.Array.ID
	}
	if p.Held > 0 {
		facts = append(facts, doc.Fact{Name: "Held", Value: fmt.Sprintf("%d of them, until scontrol release", p.Held)})
	}
	if p.Merge != nil {
		facts = append(facts, doc.Fact{Name: "Submitted", Value: "the merge, as job " + p.Merge.ID})
	}
	if p.Merged {
		s.Textf("The shards are merged in %s.", p.out)
		s.Add(facts)
		return s
	}
	s.Textf("The scores, or what went wrong, will be in %s.", p.mergeLog)
	s.Add(append(facts,
		doc.Fact{Name: "Watch", Value: "squeue --jobs " + strings.Join(p.Jobs, ",")},
		doc.Fact{Name: "Cancel", Value: "scancel " + strings.Join(p.Jobs, " ")}))
	return s
}

// ShellScript returns a script that would submit the jobs.
func (p *Plan) ShellScript() string {
	var text strings.Builder
	for _, fact := range p.standing("To submit") {
		fmt.Fprintf(&text, "# %s: %s\n", fact.Name, fact.Value)
	}
	for _, job := range []*Job{p.Array, p.Merge} {
		if job != nil {
			fmt.Fprintf(&text, "\nsbatch %s <<'SCRIPT'\n%sSCRIPT\n", textutil.Quote(job.Options...), job.Script)
		}
	}
	return text.String()
}

func (p *Plan) standing(submitted string) (facts doc.Facts) {
	add := func(name string, shards []int) {
		if len(shards) > 0 {
			facts = append(facts, doc.Fact{Name: name, Value: "shards " + ranges(shards)})
		}
	}
	add("Finished", p.Finished)
	add("Queued or running", p.Queued)
	add(submitted, p.Submit)
	return facts
}
