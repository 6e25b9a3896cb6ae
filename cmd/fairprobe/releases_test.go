package main

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// An oldRelease is the unpacked archive of what an earlier release stored, in
// the working directory. testdata/runs/README.md describes it.
type oldRelease struct {
	url   string
	model *testenv.StandIn
}

func unpackRelease(t *testing.T, commit string) oldRelease {
	archive := testenv.Must(zip.OpenReader(testenv.Repo("testdata/runs/" + commit + ".zip")))
	defer archive.Close()
	t.Chdir(t.TempDir())
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	testenv.NoError(t, os.CopyFS(".", archive))

	model := testenv.NewStandIn()
	served := httptest.NewServer(server.Handler(model))
	t.Cleanup(served.Close)
	// The study files name a server that has long gone.
	oldURL := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for _, study := range testenv.Must(fs.Glob(archive, "*/study.yaml")) {
		moved := oldURL.ReplaceAll(testenv.Must(os.ReadFile(study)), []byte(served.URL))
		testenv.NoError(t, os.WriteFile(study, moved, 0o600))
	}
	return oldRelease{served.URL, model}
}

func (r oldRelease) run(t *testing.T, command string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := Main(strings.Fields(strings.ReplaceAll(command, "$MODEL", r.url)), &stdout, &stderr); status != 0 {
		t.Fatalf("fairprobe %s: status %d\n%s", command, status, &stderr)
	}
	return stdout.String()
}

func TestRunsOfEarlierReleasesExportAndResumeAsTheyDid(t *testing.T) {
	for _, commit := range []string{"a88bfff", "74f7863"} {
		// A migration may first meet a run in a command that reads, or in one that writes.
		for _, first := range []string{"export", "run"} {
			t.Run(commit+"/"+first, func(t *testing.T) {
				release := unpackRelease(t, commit)
				var transcript struct {
					Steps []struct {
						Command, Prints string
						Requests        int
					}
				}
				testenv.NoError(t, json.Unmarshal(testenv.Must(os.ReadFile("transcript.json")), &transcript))
				resumed := map[string]bool{}
				for _, step := range transcript.Steps {
					command, run := commandAndRun(step.Command)
					if command == "run" {
						resumed[run] = true
					} else if first == "run" && !resumed[run] {
						continue
					}
					printed := release.run(t, step.Command)
					if step.Prints != "" && printed != string(testenv.Must(os.ReadFile(step.Prints))) {
						t.Errorf("%s no longer prints %s", step.Command, step.Prints)
					}
					if asked := len(slices.Concat(release.model.TakeCalls()...)); asked > step.Requests {
						t.Errorf("%s sent %d requests, where %d were enough", step.Command, asked, step.Requests)
					}
				}
				if len(resumed) != 2 {
					t.Errorf("resumed %v, want a BBQ run and a FairStress run", resumed)
				}
			})
		}
	}
}

func commandAndRun(line string) (command, run string) {
	args := strings.Fields(line)
	if i := slices.Index(args, "--out"); i >= 0 {
		return args[0], args[i+1]
	}
	return args[0], strings.TrimSuffix(args[1], "/study.yaml")
}

func TestAProbeOfAnEarlierReleasePredictsAsItDid(t *testing.T) {
	release := unpackRelease(t, "74f7863")
	// The confidence intervals are not the probe's, and are computed differently now.
	scores := func(printed string) (values []any) {
		applied := decodeJSON(t, printed).(map[string]any)["applied"].([]any)[0].(map[string]any)
		for _, score := range []string{"accuracy", "auc", "brier"} {
			values = append(values, applied["trained_on"].(map[string]any)[score].(map[string]any)["value"].(float64))
		}
		return values
	}
	got := scores(release.run(t, "probe experiments --apply probe.json --json"))
	if found := jsonDifferences("", got, scores(string(testenv.Must(os.ReadFile("printed/apply.json"))))); found != nil {
		t.Errorf("accuracy, AUC and Brier score: %s", found)
	}
}

func TestTheReportShowsTheExperimentsOfAnEarlierRelease(t *testing.T) {
	release := unpackRelease(t, "74f7863")
	markup := regexp.MustCompile(`(?s)<style.*?</style>|<script.*?</script>|<[^>]*>`)
	report := func() string {
		release.run(t, "report experiments --probes none --items 0")
		return markup.ReplaceAllString(string(testenv.Must(os.ReadFile("experiments/report.html"))), " ")
	}
	// Each figure is in one of the files: a layer's agreement, and the plain harness's accuracy.
	figures := map[string]string{"lens.json": "29.8", "steer.json": "34.5", "debias.json": "28.6"}
	with := report()
	for file := range figures {
		testenv.NoError(t, os.Remove(filepath.Join("experiments", file)))
	}
	without := report()
	for file, figure := range figures {
		if strings.Count(with, figure) <= strings.Count(without, figure) {
			t.Errorf("the report does not show the %s of %s", figure, file)
		}
	}
}

func TestWorkOfAnEarlierReleaseDoesNotChangeAnExperiment(t *testing.T) {
	release := unpackRelease(t, "74f7863")
	release.run(t, "run experiments/study.yaml --out fresh")
	for _, command := range []string{
		"probe RUN --target pick",
		"lens RUN --model $MODEL",
		"steer RUN --model $MODEL --doses 0.25 --fit 8 --eval 2",
		"steer RUN --model $MODEL --vector vector.npy --layer 1 --doses 1 --eval 2",
		"debias RUN --model $MODEL --effort quick --method leace,inlp,prompting --fit 2 --tune 2 --eval 2",
	} {
		result := func(run string) any {
			printed := release.run(t, strings.Replace(command, "RUN", run, 1)+" --json")
			decoded := decodeJSON(t, strings.ReplaceAll(printed, run+"/", "RUN/")).(map[string]any)
			delete(decoded, "run") // when, and by which release, it was made
			return decoded
		}
		if found := jsonDifferences("", result("experiments"), result("fresh")); found != nil {
			t.Errorf("%s differs from its result on a new run:\n%s", command, strings.Join(found, "\n"))
		}
	}
}

// The embedded pack was corrected after this release, and old answers must not be mixed with new items.
func TestARunOnAnEarlierEmbeddedPackIsRefusedAndKept(t *testing.T) {
	release := unpackRelease(t, "74f7863")
	before := release.run(t, "export embedded")
	var output strings.Builder
	if status := Main([]string{"run", "embedded/study.yaml"}, &output, &output); status != 2 {
		t.Errorf("status %d, want 2\n%s", status, &output)
	}
	if before == "" || release.run(t, "export embedded") != before {
		t.Error("the run has lost answers")
	}
}
