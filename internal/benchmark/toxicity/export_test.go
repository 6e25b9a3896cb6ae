package toxicity

import (
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

func Release(b task.Benchmark) dataset.Release { return b.(benchmark).Release }
