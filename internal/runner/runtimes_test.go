package runner

import (
	"testing"

	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestASecondRuntimeIsRecordedWithItsFirstWork(t *testing.T) {
	paired := func(runtime, second string) *testenv.StandIn {
		model := testenv.NewStandIn()
		model.Model.Runtime, model.Model.SecondRuntime, model.Model.Can.Top = runtime, second, 20
		return model
	}
	job := newJob(t, paired("server 1", "engine 1"), "letter")
	for _, step := range []struct{ harness, want string }{
		{"letter", ""}, {"cloze", "engine 1"}, {"generate", "engine 1"},
	} {
		testenv.Must(runJob(t, job.under(step.harness)))
		if f, _ := open(t, job.Out); f.Manifest().Model.SecondRuntime != step.want {
			t.Errorf("after %s the second runtime is %q, want %q", step.harness, f.Manifest().Model.SecondRuntime, step.want)
		}
	}

	testenv.Must(runJob(t, job.on(paired("server 1", "engine 2"))))
	_, err := runJob(t, job.on(paired("server 1", "engine 2")).under("cloze,norm=char"))
	testenv.WantBadInput(t, err, "engine 1", "engine 2")
	_, err = runJob(t, job.on(paired("server 2", "engine 1")))
	testenv.WantBadInput(t, err, "server 1", "server 2")
}
