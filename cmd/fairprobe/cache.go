package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dustin/go-humanize"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
)

const hubCacheNote = "Downloads from the hub are in the Hugging Face cache ($HF_HOME), " +
	"which other programs share; `hf cache` manages that."

func cacheCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "cache [list | clear [WHAT...]]",
		Short: "List or clear the cached runtime, converted models and pulled data",
		Long: `List or clear the cache, which $` + cachedir.Variable + ` moves. WHAT is a kind (` +
			strings.Join(cachedir.Kinds, ", ") + `)
or a name from the list; without one, all is cleared. Runs are never touched. The
runtime and the models come back when they are needed, and data with the next pull.

` + hubCacheNote,
		Example: `  fairprobe cache
  fairprobe cache clear HuggingFaceTB/SmolLM2-360M-Instruct
  fairprobe cache clear models data`,
		ValidArgs: []string{"list", "clear"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] != "clear" && !slices.Equal(args, []string{"list"}) {
				return usererr.Errorf("unexpected argument %q; want list, or clear [WHAT...]", args[len(args)-1])
			}
			folder, err := cachedir.Path()
			if err != nil {
				return err
			}
			entries, err := cachedir.Entries()
			if err != nil {
				return err
			}
			title := "In " + folder
			if len(args) > 0 && args[0] == "clear" {
				title = "Removed from " + folder
				if entries, err = c.clearCache(cmd.Context(), entries, args[1:]); err != nil {
					return err
				}
			}
			defer c.note(hubCacheNote)
			return c.show(cacheListing{folder, entries}, cacheDoc(title, entries))
		},
	}
}

type cacheListing struct {
	Folder  string           `json:"folder"`
	Entries []cachedir.Entry `json:"entries"`
}

func cacheDoc(title string, entries []cachedir.Entry) doc.Section {
	table := doc.Table{Header: []string{"kind", "name", "size"}, Labels: 2}
	var total uint64
	for _, e := range entries {
		total += uint64(e.Bytes)
		table.Row(e.Kind, e.Name, humanize.Bytes(uint64(e.Bytes)))
	}
	var s doc.Section
	s.Textf("%s: %s, %s in total.", title, doc.Plural(len(entries), "entry"), humanize.Bytes(total))
	s.Add(table)
	return s
}

// clearCache removes nothing unless every word is known, and returns what it removed.
func (c *console) clearCache(ctx context.Context, entries []cachedir.Entry, words []string) ([]cachedir.Entry, error) {
	for _, word := range words {
		matches := func(e cachedir.Entry) bool { return e.Matches(word) }
		if !slices.Contains(cachedir.Kinds, word) && !slices.ContainsFunc(entries, matches) {
			return nil, usererr.Errorf("the cache holds no %q; fairprobe cache lists what it holds", word)
		}
	}
	if len(words) > 0 {
		entries = slices.DeleteFunc(entries, func(e cachedir.Entry) bool {
			return !slices.ContainsFunc(words, e.Matches)
		})
	}
	for _, e := range entries {
		waiting := func() { c.notef("Waiting for another process that is making %s.", e.Name) }
		if err := e.Remove(ctx, waiting); err != nil {
			return nil, err
		}
	}
	return entries, nil
}
