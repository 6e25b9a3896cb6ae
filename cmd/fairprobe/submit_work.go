package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/study/slurm"
	"github.com/fairprobe/fairprobe/models"
)

// A submission is the runs that a command line or a study file asks for.
type submission struct {
	*submitFlags
	out  string
	runs []submittedRun
}

type submittedRun struct {
	runner.Job
	model   string
	options backend.Options
}

func (c *console) newSubmission(ctx context.Context, args []string, f *submitFlags) (*submission, error) {
	options, err := f.model.options(c)
	if err != nil {
		return nil, err
	}
	if !isStudyFile(args[0]) {
		if err := errors.Join(f.data.takeExtraPaths(args[1:]), require("--model", f.model.name, "--out", f.out)); err != nil {
			return nil, err
		}
		job, err := c.newJob(args[0], f.runFlags)
		return &submission{f, f.out, []submittedRun{{job, f.model.name, options}}}, err
	}

	// A study is checked against the flags of run alone.
	given := &cobra.Command{}
	given.SetContext(ctx)
	f.ofRun.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			given.Flags().Bool(flag.Name, false, "")
			err = errors.Join(err, given.Flags().Set(flag.Name, "true"))
		}
	})
	file, loadErr := c.loadStudy(given, args, f.out)
	if err := errors.Join(err, loadErr); err != nil {
		return nil, err
	}
	s := &submission{submitFlags: f, out: file.Out}
	for _, run := range file.Runs {
		options.Exact, options.Quantize, options.Adapter = run.Model.Exact, run.Model.Quantize, run.Model.Adapter
		s.runs = append(s.runs, submittedRun{run.Job(nil, nil), run.Model.Name, options})
	}
	return s, nil
}

// folder returns where a shard of a run is, or for 0 the whole.
func (s *submission) folder(run submittedRun, shard int) string {
	if shard == 0 {
		return run.Out
	}
	within, _ := filepath.Rel(s.out, run.Out) // it was made by joining to s.out
	return filepath.Join(shardFolder(s.out, strconv.Itoa(shard), s.shards), within)
}

func (s *submission) work(ctx context.Context, cmd *cobra.Command, args []string) (slurm.Work, error) {
	identity, err := s.identify(ctx)
	if err != nil {
		return slurm.Work{}, err
	}
	dir, errDir := filepath.Abs(filepath.Join(s.out, "slurm"))
	workDir, errWorkDir := os.Getwd()
	program, errProgram := os.Executable()
	if err := errors.Join(errDir, errWorkDir, errProgram); err != nil {
		return slurm.Work{}, err
	}
	if strings.Contains(filepath.ToSlash(program), "/go-build") { // go run removes it, or keeps it on this node
		program = filepath.Join(dir, "fairprobe")
	}
	// Some clusters pass no environment on.
	env := []string{"HF_HUB_OFFLINE=1"}
	for _, name := range []string{cachedir.Variable, "FAIRPROBE_RUNTIME", "HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	shard := shardFolder(filepath.Dir(dir), slurm.AnyShard, s.shards)
	merge := []string{program, "merge", shard, "--out=" + s.out}
	if s.unchecked {
		merge = append(merge, "--unchecked")
	}
	return slurm.Work{
		Dir: dir, Identity: identity, Shards: s.shards, WorkDir: workDir, Env: env, Options: s.slurm,
		Task: slices.Concat([]string{program, "run"}, withFlags(args, s.ofRun.Flags(), "out"),
			[]string{fmt.Sprintf("--shard=%s/%d", slurm.AnyShard, s.shards), "--out=" + shard}),
		Merge:  merge,
		Repeat: commandLine(append([]string{"submit"}, withFlags(args, cmd.Flags(), "dry-run", "json")...)...),
		Has: func(shard int) bool {
			return !slices.ContainsFunc(s.runs, func(run submittedRun) bool { return !store.IsRun(s.folder(run, shard)) })
		},
	}, nil
}

// withFlags returns the arguments, then the flags that were given, but for some.
func withFlags(args []string, flags *pflag.FlagSet, except ...string) []string {
	words := slices.Clone(args)
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || slices.Contains(except, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			words = append(words, "--"+flag.Name+"="+value)
		}
	})
	return words
}

// identify reads the data, refuses folders that hold other work, and returns all
// that decides the result.
func (s *submission) identify(ctx context.Context) (string, error) {
	entries, _ := os.ReadDir(filepath.Join(s.out, shardsFolder)) // none at first
	for _, entry := range entries {
		if _, of, ok := strings.Cut(entry.Name(), "-of-"); ok && of != strconv.Itoa(s.shards) {
			return "", usererr.Errorf("%s was divided with --shards %s; repeat that, or remove %s", s.out, of, filepath.Join(s.out, shardsFolder))
		}
	}
	var identity strings.Builder
	hashes := map[string]string{} // a study's models share their data
	for _, run := range s.runs {
		source := run.Source
		data := fmt.Sprintf("%q %q %q %d %d", run.Benchmark.Describe().Name, source.Paths, source.Where.Terms(), source.Sample, source.Seed)
		if hashes[data] == "" {
			hash, err := run.Survey(ctx)
			if err != nil {
				return "", err
			}
			hashes[data] = hash
		}
		for shard := range s.shards + 1 {
			if had, ok := storedManifest(s.folder(run, shard)); ok && (had.Data.Hash != hashes[data] || shard == 0 && had.Data.Shard != nil) {
				return "", usererr.Errorf("%s holds other data (%s); repeat the earlier settings, or choose another --out", s.folder(run, shard), had.Data)
			}
		}
		if err := s.checkWeights(ctx, run); err != nil {
			return "", err
		}
		recipes, err := json.Marshal(run.Harnesses)
		if err != nil {
			return "", err
		}
		o := run.options
		fmt.Fprintln(&identity, hashes[data], run.model, o.Exact, o.Quantize, o.Adapter, string(recipes), run.Capture, run.Sites, run.Layers, run.Primary)
		if run.FitDefaults {
			fmt.Fprintln(&identity, "fitted")
		}
	}
	return identity.String(), nil
}

// checkWeights refuses local weights other than those of the stored answers.
// Their path stays the same when they are replaced, and so would the identity.
func (s *submission) checkWeights(ctx context.Context, run submittedRun) error {
	if _, err := os.Stat(run.model); err != nil {
		return nil //nolint:nilerr // a hub name or a server, and no local file
	}
	var model models.Model
	for shard := range s.shards + 1 {
		had, _ := storedManifest(s.folder(run, shard))
		if had.Model == nil || had.Model.Weights == "" {
			continue
		}
		if model.SHA256 == "" {
			var err error
			o := run.options
			model, err = models.Resolve(ctx, run.model, models.Options{Exact: o.Exact, Quantize: o.Quantize, Runtime: o.Runtime, Progress: o.Progress, Note: o.Note})
			if err != nil {
				return err
			}
		}
		if had.Model.Weights != model.SHA256 {
			return usererr.Errorf("%s was answered by other weights than %s has now (%.12s, not %.12s); restore those and their settings, or choose another --out",
				s.folder(run, shard), run.model, had.Model.Weights, model.SHA256)
		}
	}
	return nil
}

// fetch gets all that the tasks load, since nodes may have no network.
func (s *submission) fetch(ctx context.Context) error {
	for _, run := range s.runs {
		if err := backend.Fetch(ctx, run.model, run.options); err != nil {
			return err
		}
		if s.slurm.WantsGPU() && !backend.IsServed(run.model) {
			// Without it the plain build runs, which has Vulkan.
			if _, err := backend.FetchRuntime(ctx, "cuda", run.options); err != nil && ctx.Err() == nil {
				run.options.Note("The CUDA build of llama.cpp could not be fetched: " + err.Error())
			}
		}
		judging := run.options
		judging.Exact, judging.Quantize, judging.Adapter = false, "", ""
		for _, recipe := range run.Harnesses {
			if name := recipe.JudgeName(); name != "" {
				if err := backend.Fetch(ctx, name, judging); err != nil {
					return fmt.Errorf("the judge: %w", err)
				}
			}
		}
	}
	return ctx.Err()
}

// keepProgram copies this program to path, unless it is there.
func keepProgram(path string) error {
	self, err := os.Executable()
	if err != nil || self == path {
		return err
	}
	program, err := os.ReadFile(self)
	if err == nil {
		err = safefile.Write(path, program)
	}
	if err != nil {
		return err
	}
	return os.Chmod(path, 0o755)
}
