package runner

import (
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestARunInWhichEveryItemFailedIsAFailure(t *testing.T) {
	model := testenv.NewStandIn()
	model.Fail = func(request infer.Request) *infer.Error {
		if len(request.Continuations) == 0 {
			return nil
		}
		return &infer.Error{Kind: infer.ErrorNotFinite, Message: "a NaN"}
	}
	job := newJob(t, model, "generate", "letter")
	_, err := runJob(t, job)
	if err == nil || !strings.Contains(err.Error(), "every item failed under letter, the last with: a NaN") {
		t.Errorf("got %v", err)
	}
	model.Fail = nil
	testenv.Must(runJob(t, job))
}
