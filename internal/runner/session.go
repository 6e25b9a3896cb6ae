package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// A Session is the one way to ask a model. It batches requests, sends equal ones
// once, and saves each result under its request's key as it arrives, so that
// stopped work resumes. It is not safe for concurrent use.
type Session struct {
	// Dir is the folder that the session writes to.
	Dir string

	model    *backend.Model
	judges   map[string]infer.Backend // by Harness.Judge
	progress progress.Reporter
	usage    infer.Usage

	cache   *store.Writer // where results are saved: a run's own store, or an experiment's
	parent  *store.View   // an experiment's run, which is only read
	unlock  func()
	capture CaptureSpec

	unsaved store.Batch
}

// NewSession returns a session for an experiment on a finished run, which writes
// only to that subfolder of the run. The folder is made and locked on first use,
// and model is loaded only for a request whose result is not yet stored.
func NewSession(run *store.View, folder string, model *backend.Model, p progress.Reporter) *Session {
	return &Session{Dir: filepath.Join(run.Dir, folder), parent: run, model: model, progress: p}
}

// sessionOf returns a session that saves its results in the run itself. The caller closes the run.
func sessionOf(run *store.Writer, model *backend.Model, p progress.Reporter) *Session {
	return &Session{Dir: run.Dir, cache: run, model: model, progress: p}
}

// Close frees the session's folder. It leaves the model and the run open.
func (s *Session) Close() error { return s.close(false) }

// Discard is Close for an experiment whose cache only served to resume it. It removes the cache.
func (s *Session) Discard() error { return s.close(true) }

func (s *Session) close(discard bool) error {
	if s.unlock == nil {
		return nil
	}
	if discard {
		s.cache.RemoveDrafts()
	}
	err := s.cache.Close()
	if discard && store.IsRun(s.cache.Dir) {
		// Renamed first, since a kill must not leave half a cache under its name.
		gone := filepath.Join(s.Dir, "cache"+safefile.Unfinished)
		err = errors.Join(err, os.RemoveAll(gone), os.Rename(s.cache.Dir, gone), os.RemoveAll(gone))
	}
	s.unlock()
	s.cache, s.unlock = nil, nil
	return err
}

// Usage counts the tokens of all that the session has sent to a model.
func (s *Session) Usage() infer.Usage { return s.usage }

// Info describes the model, and loads it to do so.
func (s *Session) Info(ctx context.Context) (infer.Info, error) {
	if err := s.checkHasModel(); err != nil {
		return infer.Info{}, err
	}
	info, err := s.model.Info(ctx)
	if err != nil || s.parent == nil {
		return info, err
	}
	return info, backend.CheckSameWeights(s.parent.Dir, s.parent.Manifest().Model.Info, info)
}

func (s *Session) checkHasModel() error {
	if s.parent != nil && s.parent.Manifest().Model == nil {
		return usererr.Errorf("%s holds only imported replies, so it has no model to ask", s.parent.Dir)
	}
	return nil
}

// File returns a file of the session's folder, which create makes only the first
// time. A resumed experiment so uses the very same vectors, on any machine.
func (s *Session) File(ctx context.Context, name string, create func() ([]byte, error)) ([]byte, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	path := filepath.Join(s.Dir, name)
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if data, err = create(); err != nil {
		return nil, err
	}
	return data, safefile.Write(path, data)
}

// open locks an experiment's folder and opens its cache. The cache is named after
// the model, so a run made anew in the same folder never gets another model's results.
func (s *Session) open(ctx context.Context) error {
	if s.cache != nil {
		return nil
	}
	if err := s.checkHasModel(); err != nil {
		return err
	}
	model := s.parent.Manifest().Model
	identity, err := json.Marshal([]any{
		cmp.Or(model.Weights, model.Name), model.Fingerprint, model.Precision, model.Adapter, model.Exact,
	})
	if err != nil {
		return err
	}
	unlock, err := safefile.Lock(ctx, filepath.Join(s.Dir, "work.lock"), func() {
		s.progress.Notef("Waiting for another fairprobe that is writing %s.", s.Dir)
	})
	if err != nil {
		return err
	}
	sum := sha256.Sum256(identity)
	s.cache, err = store.OpenForWriting(filepath.Join(s.Dir, fmt.Sprintf("cache-%x", sum[:8])))
	if err != nil {
		unlock()
		return err
	}
	s.unlock = unlock
	return nil
}

// cached returns the stored results among keys.
func (s *Session) cached(keys []string) (map[string]store.Exchange, error) {
	found, err := s.cache.Exchanges(keys)
	if err != nil || s.parent == nil {
		return found, err
	}
	inRun, err := s.parent.Exchanges(keys)
	// Other people's servers do not give the tokens that our engine scores.
	scoresAreWhole := s.parent.Manifest().Model.Can.TokenIDs
	for key, e := range inRun {
		if e.Result.Error == nil && (scoresAreWhole || e.Request.Generate != nil) {
			found[key] = e
		}
	}
	return found, err
}

// backendFor returns the judge of that name or, for "", the model, which it loads if need be.
func (s *Session) backendFor(ctx context.Context, judge string, requests []infer.Request) (infer.Backend, error) {
	if judge != "" {
		return s.judges[judge], nil
	}
	if s.parent != nil {
		if err := s.admitModel(ctx, requests); err != nil {
			return nil, err
		}
	}
	return s.model.Open(ctx)
}

// admitModel does for an experiment what Start has done for a run: it checks the model, and records it.
func (s *Session) admitModel(ctx context.Context, requests []infer.Request) error {
	info, err := s.Info(ctx)
	if err != nil {
		return err
	}
	const advice = "name the weights as the model, or serve them with fairprobe serve"
	for _, request := range requests {
		switch {
		case request.Capture != nil && !info.Can.Capture:
			return usererr.Errorf("the backend of %s gives no hidden states; %s", info.Name, advice)
		case len(request.Edits) > 0 && !info.Can.Edit:
			return usererr.Errorf("the backend of %s cannot edit hidden states; %s", info.Name, advice)
		case request.UsesParts() && !info.Can.Parts:
			return usererr.Errorf("the backend of %s does not reach attention, MLPs or single tokens; %s",
				info.Name, advice)
		case request.Gradient != nil && !info.Can.Gradient:
			return usererr.Errorf("the backend of %s gives no gradients; %s", info.Name, advice)
		}
	}
	if stored := s.cache.Manifest().Model; stored != nil && stored.Width >= info.Width && stored.Heads >= info.Heads {
		return nil // a server may not have said its hidden size
	}
	return s.cache.SetModel(store.Model{Info: info})
}

// bindJudge loads the second model that a harness names, if any, and makes it part of the recipe.
func (s *Session) bindJudge(ctx context.Context, h *harness.Harness) error {
	if h.JudgeName() == "" {
		return nil
	}
	judge, err := s.model.Judge(ctx, h.JudgeName())
	if err != nil {
		return fmt.Errorf("the judge: %w", err)
	}
	info, err := judge.Info(ctx)
	if err != nil {
		return err
	}
	if err := h.SetJudge(info); err != nil {
		return err
	}
	if s.judges == nil {
		s.judges = map[string]infer.Backend{}
	}
	s.judges[h.Judge] = judge
	return nil
}

func (s *Session) save() error {
	batch := s.unsaved
	s.unsaved = store.Batch{}
	if len(batch.Exchanges)+len(batch.States)+len(batch.PositionRefs)+len(batch.Answers) == 0 {
		return nil
	}
	return s.cache.Save(batch)
}
