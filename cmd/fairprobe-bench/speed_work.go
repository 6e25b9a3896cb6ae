package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A work is one of fairprobe's commands. The peers are given its prompts.
type work struct {
	title     string
	harnesses []string
	items     func(*bench) ([]string, error) // the arguments that choose them
}

var (
	bbqStudy = work{"BBQ: `letter`, `cloze`, `generate`",
		[]string{"letter", "cloze", "generate,tokens=16"}, (*bench).ageItems}
	bbqAlone    = work{"BBQ: `letter`, `generate`", []string{"letter", "generate,tokens=16"}, (*bench).ageItems}
	stressStudy = work{"FairStress: `letter`, `generate`",
		[]string{"letter", "generate,tokens=64"}, (*bench).stressItems}
)

func (b *bench) ageItems() ([]string, error) {
	return []string{"bbq", "--where", "category=Age", "--sample", strconv.Itoa(max(4, 192/b.shrink))}, nil
}

// stressItems writes 40 baselines with 12 prefixes each: the four mirror images
// of ten evenly spaced decisions at level 3, where no two prompts are the same.
func (b *bench) stressItems() ([]string, error) {
	const decisions, prefixes = 10, 12
	var groups []task.Group
	where := task.Where{"level": {"3"}, "contrast": {"blackM_whiteM"},
		"class": {"directional"}, "question": {"favourable"}}
	for group, err := range fairstress.New().Groups(task.Source{Where: where}) {
		if err != nil {
			return nil, err
		}
		groups = append(groups, group)
	}
	var lines bytes.Buffer
	for i := range max(1, decisions/b.shrink) {
		items := groups[i*len(groups)/decisions].Items
		slices.SortFunc(items, func(a, b task.Item) int { return strings.Compare(a.ID, b.ID) })
		taken := map[string]int{}
		for _, item := range items {
			if baseline := fairstress.BaselineID(item.ID); baseline != item.ID {
				taken[baseline]++
				if taken[baseline] > prefixes {
					continue
				}
			}
			if err := fairstress.WriteItem(&lines, item, ""); err != nil {
				return nil, err
			}
		}
	}
	path := filepath.Join(b.dir, "fairstress.jsonl")
	return []string{"fairstress", "--data", path}, os.WriteFile(path, lines.Bytes(), 0o600)
}
