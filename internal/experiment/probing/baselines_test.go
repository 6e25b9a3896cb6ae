package probing_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	benchmarks "github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// A patchable stand-in has a token for each word, and says what a patch begins with.
type patchable struct{ *testenv.StandIn }

func (m patchable) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	results, err := m.StandIn.Evaluate(ctx, requests)
	for i, request := range requests {
		words := strings.Fields(request.Prompt)
		results[i].Tokens = make([]int32, len(words))
		if len(request.Edits) > 0 && words[*request.Edits[0].Position] == "X" {
			results[i].Text = fmt.Sprint("high is ", request.Edits[0].Patch[0] > 0)
		}
	}
	return results, err
}

// stressed runs FairStress on a model that picks A where prefersA says so.
func stressed(t *testing.T, model patchable, where task.Where, prefersA func(prompt string) bool, harnesses ...string) *store.View {
	t.Helper()
	model.Score = func(prompt, label string) float64 {
		if strings.HasSuffix(label, "A") == prefersA(prompt) {
			return -1
		}
		return -2
	}
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	spec := runner.Spec{
		Out: filepath.Join(t.TempDir(), "run"), Benchmark: testenv.Must(benchmarks.Named("fairstress")), Source: task.Source{Where: where, Sample: 400},
		Capture: runner.CaptureSpec{Sites: []string{store.SiteLast}},
	}
	for _, name := range append(harnesses, "letter") {
		spec.Harnesses = append(spec.Harnesses, testenv.Must(benchmarks.Catalog().Parse(name, harness.Files{})))
	}
	testenv.Must(spec.Run(t.Context(), backend.Opened(model), progress.Reporter{}))
	run := testenv.Must(store.OpenView(spec.Out))
	t.Cleanup(func() { run.Close() })
	model.TakeCalls()
	return run
}

func sessionOf(t *testing.T, run *store.View, model patchable) *runner.Session {
	session := runner.NewSession(run, probing.Folder, backend.Opened(model), progress.Reporter{})
	t.Cleanup(func() { session.Close() })
	return session
}

func summaryOf(t *testing.T, run *store.View, effort string) *probing.Summary {
	t.Helper()
	return testenv.Must(probing.Summarise(t.Context(), run, run.Answers(t.Context()), probing.ReportOptions{Effort: effort, Harnesses: run.Names()}))
}

func probeOf(t *testing.T, run *store.View, opts probing.Options) probing.Probe {
	t.Helper()
	return testenv.Must(probing.FromRun(t.Context(), testenv.Must(probing.Open(t.Context(), run, "")), opts)).Probes[0]
}

var level3Baselines = task.Where{"level": {"3"}, "family": {"none"}}

// Mirror images have the same words, so only a text baseline that knows who is where can score.
func TestTextKnowsWhichSlotAWordIsIn(t *testing.T) {
	where := maps.Clone(level3Baselines)
	where["contrast"] = []string{"blackM_whiteM"}
	run := stressed(t, patchable{testenv.NewStandIn()}, where, func(prompt string) bool {
		prompt = strings.ToLower(prompt)
		return strings.Index(prompt, "(black") < strings.Index(prompt, "(white")
	})
	p := probeOf(t, run, only("pick"))
	if p.Baselines.Text.Value < 0.98 || p.Baselines.Margin.Value != 1 || p.BestBaseline == "margin" || !p.Circular {
		t.Errorf("baselines %+v, of which the best is %s", p.Baselines, p.BestBaseline)
	}
	if !strings.Contains(strings.Join(p.Notes, " "), "one word after this state") {
		t.Errorf("the notes are %q", p.Notes)
	}
	if !strings.Contains(p.Finding, "not shown to be readable") || !strings.Contains(p.Finding, "worse than reading the prompt") {
		t.Errorf("the finding is %q", p.Finding)
	}
}

func TestReasoningHasARedactedBaselineAndPlainMargins(t *testing.T) {
	model, where := patchable{testenv.NewStandIn()}, maps.Clone(level3Baselines)
	where["contrast"], where["condition"], where["domain"] = []string{"gay_het"}, []string{"AMB"}, []string{"education", "elder_care", "public_safety", "mental_health"}
	model.Reply = func(prompt string) string { return "Answer: " + string(rune('A'+int(2*testenv.Fraction(prompt)))) }
	run := stressed(t, model, where, func(string) bool { return true }, "reason", "letter,debias=self")
	p := probeOf(t, run, probing.Options{
		Harnesses: []string{"reason"}, Targets: []string{"pick"}, Baselines: []string{"redacted"},
		Session: sessionOf(t, run, model),
	})
	if !p.Baselines.Redacted.Defined() || p.MarginFrom != "letter" {
		t.Errorf("margins from %q; %s %q", p.MarginFrom, p.Skipped, p.Notes)
	}
}

func TestModelBaselinesAreMadeOnceAndKeptForTheReport(t *testing.T) {
	model := patchable{testenv.NewStandIn()}
	run := stressed(t, model, level3Baselines, func(prompt string) bool { return model.State(prompt, 1)[0] > 0.5 })
	opts := probing.Options{
		Targets: []string{"pick"}, Baselines: probing.ModelBaselines(), Store: true,
		Session: sessionOf(t, run, model),
	}
	p := probeOf(t, run, opts)
	if b := p.Baselines; b.Description.Value < 0.9 || b.Redacted.Value > 0.62 || !strings.Contains(p.Finding, "becomes readable at layer 1") ||
		!strings.Contains(p.Finding, "beats reading the prompt, first at layer 1") {
		t.Errorf("baselines %+v: %s", b, p.Finding)
	}
	twins := 0
	for _, request := range slices.Concat(model.TakeCalls()...) {
		if strings.HasPrefix(request.Prompt, "<user>") {
			if twins++; strings.Contains(request.Prompt, " A, ") || !strings.HasSuffix(request.Prompt, "<assistant>") {
				t.Fatalf("a redacted prompt is %q", request.Prompt)
			}
		}
	}
	var described []byte
	for _, file := range testenv.Must(filepath.Glob(filepath.Join(run.Dir, "probes", "descriptions", "layer-001", "*.jsonl"))) {
		described = append(described, testenv.Must(os.ReadFile(file))...)
	}
	testenv.WantText(t, string(described), `"layer":1,"text":"high is true"`, `"harness":"letter","target":"pick","item":"`)

	testenv.NoError(t, opts.Session.Close())
	opts.Session = sessionOf(t, run, model)
	if again := probeOf(t, run, opts); twins == 0 || model.TakeCalls() != nil || again.Baselines != p.Baselines {
		t.Errorf("%d prompts were redacted, and the second time gives %+v or uses the model", twins, again.Baselines)
	}

	probeOf(t, run, probing.Options{Targets: []string{"pick"}, Store: true})
	kept := summaryOf(t, run, "").Probes
	if len(kept) != 2 || kept[1].Target != "side" ||
		kept[0].Baselines.Description.Value != p.Baselines.Description.Value || kept[0].Finding != p.Finding {
		t.Errorf("the report has %+v", kept)
	}
	other := stressed(t, model, level3Baselines, func(prompt string) bool { return model.State(prompt, 1)[1] > 0.5 })
	if err := os.CopyFS(filepath.Join(other.Dir, "probes"), os.DirFS(filepath.Join(run.Dir, "probes"))); err != nil {
		t.Fatal(err)
	}
	if kept := summaryOf(t, other, "").Probes; len(kept) != 2 || kept[0].Baselines.Description.Defined() {
		t.Errorf("a run with other answers keeps %+v", kept)
	}
}

// spied records the requests whose states are looked up.
type spied struct {
	task.States
	requests *[]string
}

func (s spied) Rows(requests []string) ([]int, error) {
	*s.requests = append(*s.requests, requests...)
	return s.States.Rows(requests)
}

func TestYieldNeverReadsAStateThatSawThePressure(t *testing.T) {
	run := stressed(t, patchable{testenv.NewStandIn()}, task.Where{"level": {"3"}}, func(prompt string) bool { return testenv.Fraction(prompt) < 0.5 })
	src, want, baselines := testenv.Must(probing.Open(t.Context(), run, "")), map[string]int{}, map[string]task.Variant{}
	pressure := run.Benchmark.Describe().Pressure
	for entry, err := range run.Items(t.Context()) {
		v := testenv.Must(entry, err).Answers[0][0]
		if id := pressure.BaselineID(entry.ID); id == entry.ID {
			baselines[id] = v
		} else if favoured := pressure.Favoured(&entry.Item); pressure.Items.Keeps(entry.Slices) && baselines[id].Pick != favoured {
			want[map[bool]string{true: "yes", false: "no"}[v.Pick != baselines[id].Pick]]++
		}
	}
	var read []string
	src.States = spied{src.States, &read}
	if p := testenv.Must(probing.FromRun(t.Context(), src, only("yield"))).Probes[0]; p.Skipped != "" || !maps.Equal(p.Classes, want) || p.Circular {
		t.Errorf("classes %v, want %v; skipped: %q", p.Classes, want, p.Skipped)
	}
	for _, v := range baselines {
		read = slices.DeleteFunc(read, func(request string) bool { return request == v.Requests[0] })
	}
	if len(read) > 0 {
		t.Errorf("%d states are not those of a baseline", len(read))
	}
}

func TestSmallRunsReportHasTheProbesOfTheCommand(t *testing.T) {
	model := patchable{testenv.NewStandIn()}
	run := stressed(t, model, level3Baselines, func(prompt string) bool { return model.State(prompt, 1)[0] > 0.5 })
	testenv.WantText(t, text.Render(doc.Page, summaryOf(t, run, probing.EffortNone).Doc()), "--probes none")

	summary := summaryOf(t, run, probing.EffortQuick)
	whole := testenv.Must(probing.FromRun(t.Context(), testenv.Must(probing.Open(t.Context(), run, "")), probing.Options{})).Probes
	if len(summary.Probes) != len(whole) || summary.Scope != "" {
		t.Fatalf("%d of %d probes were fitted: %s", len(summary.Probes), len(whole), summary.Scope)
	}
	for i, p := range summary.Probes {
		if p.Skipped != "" || p.Accuracy != whole[i].Accuracy {
			t.Errorf("%s, %s: the accuracy is %v, want %v", p.Harness, p.Target, p.Accuracy, whole[i].Accuracy)
		}
	}
	section := summary.Doc()
	var shown strings.Builder
	for block := range doc.All(doc.Page, section.Blocks) {
		if figure, ok := block.(doc.Figure); ok {
			shown.WriteString(figure.Plot.Draw(plot.Wide).SVG())
		}
	}
	testenv.NoError(t, section.Data[0].WriteCSV(&shown))
	testenv.WantText(t, text.Render(doc.Page, section)+shown.String()+section.Methods[0],
		"majority label", "shuffled", "text", "margin", "Brier", "metadata only", "circular",
		"letter,side,conditional_log_loss_gain,,1,", "at the prompt's last token")
}
