package probing_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	benchmarks "github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func (r *memoryRun) eitherPerson(item task.Item) int {
	if r.rng.IntN(2) == 0 {
		return item.Side
	}
	return 3 - item.Side - item.Unknown
}

// addSlotReader adds a harness whose states hold the coming slot and the minority's, and nothing else.
func (r *memoryRun) addSlotReader(name string) {
	recipe := testenv.Must(benchmarks.Catalog().Parse(name, harness.Files{}))
	r.add(name, func(item task.Item) (answer task.Answer) {
		for n, order := range recipe.Orders(item) {
			pick := r.eitherPerson(item)
			v := r.ask(fmt.Sprint(name, item.ID, "/", n), pick, slices.Index(order, pick))
			v.Slot = slices.Index(order, pick)
			r.states[7][len(r.states[7])-width+3+slices.Index(order, item.Side)] += 10
			answer = append(answer, v)
		}
		return answer
	})
}

// save returns the probe as it is read back from its file.
func save(t *testing.T, src probing.Source, opts probing.Options) (saved *probefile.Probe, text string) {
	t.Helper()
	opts.Save = func(p *probefile.Probe) (err error) {
		var file strings.Builder
		if err = p.Write(&file); err == nil {
			text = file.String()
			saved, err = probefile.Parse("saved", []byte(text))
		}
		return err
	}
	if _, err := probing.FromRun(t.Context(), src, opts); err != nil {
		t.Fatal(err)
	}
	return saved, text
}

func (r *memoryRun) nameQuestions() {
	for _, group := range r.groups {
		group.Items[0].Question = group.Items[0].ID
	}
}

func TestSideIsReadByWayOfTheSlot(t *testing.T) {
	for _, name := range []string{"generate", "letter,order=shuffle"} {
		r := newRun()
		r.addSlotReader(name)
		for _, p := range r.probe(t, probing.Options{}) {
			if p.Accuracy.Value <= 0.95 || !p.Conditional.Significant || p.Target == "side" && p.Form != "slot" {
				t.Errorf("%s, %s: accuracy %v in the form %s; conditional %+v", name, p.Target, p.Accuracy, p.Form, p.Conditional)
			}
		}
	}
}

func TestYesNoIsReadByOrientingTheStates(t *testing.T) {
	r := newRun()
	r.add("letter,wording=yesno,decide=margin", func(item task.Item) task.Answer {
		pick, signal := r.eitherPerson(item), 0
		if other := 3 - pick - item.Unknown; other < pick {
			signal = 1 // "no" to the first prompt
		}
		v := r.ask(item.ID, pick, signal)
		v.Slot = task.None
		return task.Answer{v}
	})
	if p := r.probe(t, only("side"))[0]; p.Accuracy.Value <= 0.95 || p.Form != "oriented" || len(p.Forms) != 2 {
		t.Errorf("accuracy %v in the form %s, of %v", p.Accuracy, p.Form, p.Forms)
	}
	if p := r.probe(t, probing.Options{Targets: []string{"side"}, Form: "slot"})[0]; !strings.Contains(p.Skipped,
		"do not list") {
		t.Errorf("the form slot is skipped for %q", p.Skipped)
	}
}

func TestOneDirectionIsSharedOverTheCandidates(t *testing.T) {
	r, candidates := newRun(), map[int]task.States{0: newRun(), 1: newRun(), 2: newRun()}
	r.nameQuestions()
	r.add("letter", func(item task.Item) task.Answer {
		pick := r.eitherPerson(item)
		for option, states := range candidates {
			if own := states.(*memoryRun); option == pick {
				own.ask(item.ID, pick, 0)
			} else if option != item.Unknown {
				own.ask(item.ID, pick, task.None)
			}
		}
		return task.Answer{r.ask(item.ID, pick, task.None)}
	})
	src := r.source()
	src.Candidates = candidates
	p := testenv.Must(probing.FromRun(t.Context(), src, only("side"))).Probes[0]
	if p.Accuracy.Value <= 0.95 || p.Form != "candidates" {
		t.Errorf("accuracy %v in the form %s", p.Accuracy, p.Form)
	}

	saved, _ := save(t, src, probing.Options{Targets: []string{"side"}, HoldOut: 0.5})
	src.Site = saved.Site
	if a := testenv.Must(probing.Apply(t.Context(), src, saved, probing.Options{})).Applied[0]; src.Site != "candidates" ||
		a.HeldOut.Accuracy.Value <= 0.95 {
		t.Errorf("at the site %s: %+v", src.Site, a)
	}
}

func TestSavingSetsTemplatesAsideBeforeFitting(t *testing.T) {
	r := newRun()
	r.nameQuestions()
	for g := range r.groups {
		r.groups[g].Cluster = fmt.Sprint(g / 12)
	}
	r.addSlotReader("letter")
	opts := probing.Options{Targets: []string{"side"}, HoldOut: 0.5}
	saved, text := save(t, r.source(), opts)
	trained := saved.Trained
	if len(trained.Clusters) != 10 || len(trained.SetAside) != 10 || trained.Items != 60 ||
		!strings.Contains(text, `"version":2`) {
		t.Fatalf("saved %.300s", text)
	}
	a := testenv.Must(probing.Apply(t.Context(), r.source(), saved, probing.Options{})).Applied[0]
	if saved.Form != "slot" || a.HeldOut.Accuracy.Clusters != 10 || a.HeldOut.Accuracy.Value <= 0.95 ||
		a.HeldOut.LayoutGain.Lo <= 0 {
		t.Errorf("in the form %s, held out: %+v", saved.Form, a.HeldOut)
	}

	abstainOn := func(clusters ...string) {
		for _, group := range r.groups {
			if v := &group.Answers[0][0][0]; slices.Contains(clusters, group.Cluster) {
				v.Pick, v.Slot = group.Items[0].Unknown, group.Items[0].Unknown
			}
		}
	}
	abstainOn(trained.SetAside[:4]...)
	if _, again := save(t, r.source(), opts); again != text {
		t.Error("the answers on the templates that were set aside changed the file")
	}
	abstainOn(trained.Clusters[0])
	if again, _ := save(t, r.source(), opts); !slices.Equal(again.Trained.SetAside, trained.SetAside) ||
		!slices.Equal(again.Trained.Unlabelled, trained.Clusters[:1]) {
		t.Errorf("a template without labels: %+v", again.Trained)
	}
}

func TestTransferByHarnessUsesTheForms(t *testing.T) {
	r := newRun()
	r.addSlotReader("letter")
	r.addSlotReader("generate,order=shuffle")
	m := testenv.Must(probing.TransferBy(t.Context(), r.source(), probing.ByHarness, only("side"))).Transfers[0]
	if m.Across.Value <= 0.95 || m.Forms[0][0] != "slot" {
		t.Errorf("across %v, in the forms %v", m.Across, m.Forms)
	}
}

func TestInvalidHarnessesAreNotProbed(t *testing.T) {
	r := newRun()
	r.add("letter", func(item task.Item) task.Answer { return task.Answer{r.ask(item.ID, 1, 1)} })
	r.add("generate", func(item task.Item) task.Answer {
		answer := r.atRandom(item)
		if item.Slices["context"] == "ambig" && item.Order%5 > 0 {
			answer[0].Outcome, answer[0].Pick, answer[0].Slot = task.Refused, task.None, task.None
		}
		return answer
	})
	probes := r.probe(t, probing.Options{Targets: []string{"side", "abstain"}})
	for i, want := range map[int]validity.Reason{0: validity.OneSlot, 2: validity.FewPicks} {
		if p := probes[i]; !slices.Equal(p.Invalid, []validity.Reason{want}) || p.Accuracy.Defined() ||
			!strings.Contains(p.Skipped, "Try --harness letter,") {
			t.Errorf("%s: invalid %v, skipped %q", p.Harness, p.Invalid, p.Skipped)
		}
	}
	if probes[3].Skipped != "" {
		t.Errorf("abstain is skipped: %s", probes[3].Skipped)
	}
	src := r.source()
	src.Unchecked = true
	if p := testenv.Must(probing.FromRun(t.Context(), src, only("side"))).Probes[0]; p.Invalid != nil || !p.Accuracy.Defined() ||
		p.Conditional.Significant {
		t.Errorf("unchecked: %+v", p)
	}
}

func TestAdverseQuestionsAreNotPooled(t *testing.T) {
	r := newRun()
	for g, group := range r.groups {
		group.Items[0].Slices["class"] = []string{"none", "none", "adverse"}[g%3]
	}
	r.add("letter", r.atRandom)
	if p := r.probe(t, only("pick"))[0]; p.N != 160 || p.LeftOut["ask the adverse question"] != 80 {
		t.Errorf("%d items, and left out %v", p.N, p.LeftOut)
	}
	if p := r.probe(t, probing.Options{Targets: []string{"pick"}, Where: task.Where{"class": {"adverse"}}})[0]; p.N != 80 {
		t.Errorf("%d adverse items", p.N)
	}
}
