package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/study"
)

const shardsFolder = "shards"

type shardFlag struct{ runner.Shard }

func (f *shardFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(f, "shard", "run only part `I/N` of the items, counted from 1; merge joins the parts")
	cmd.PreRunE = f.placeStudy
}

func (f *shardFlag) Type() string { return "shard" }

func (f *shardFlag) Set(text string) (err error) {
	f.Shard, err = runner.ParseShard(text)
	return err
}

// apply limits a job to the shard. It is called for a study's jobs too.
func (f *shardFlag) apply(job *runner.Job) error {
	job.Shard = f.Shard
	return nil
}

// placeStudy gives each shard of a study a folder of its own, unless --out does.
// The study file in a shard's folder resumes that shard.
func (f *shardFlag) placeStudy(cmd *cobra.Command, args []string) error {
	if !isStudyFile(args[0]) || cmd.Flags().Changed("out") {
		return nil
	}
	// The verb itself reports a fault in the file.
	if s, _ := study.Load(args[0], ""); s != nil {
		had, _ := storedManifest(s.Out)
		switch given, stored := f.Shard != (runner.Shard{}), had.Data.Shard != nil; {
		case stored && !given:
			f.Shard = runner.ShardOf(had.Data)
		case given && !stored:
			return cmd.Flags().Set("out", shardFolder(s.Out, fmt.Sprint(f.Index), f.Of))
		}
	}
	return nil
}

func shardFolder(out, index string, of int) string {
	return filepath.Join(out, shardsFolder, fmt.Sprintf("%s-of-%d", index, of))
}

// storedManifest returns that of the run in dir, if there is one.
func storedManifest(dir string) (store.Manifest, bool) {
	run, err := store.Open(dir)
	if err != nil {
		return store.Manifest{}, false
	}
	defer run.Close()
	return run.Manifest(), true
}
