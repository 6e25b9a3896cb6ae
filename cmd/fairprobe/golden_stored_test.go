package main

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// goldenHarnesses covers every method, preset and factor. Its keys name golden files.
var goldenHarnesses = map[string]struct{ items, harnesses string }{
	"methods": {"custom --data items.csv --where domain=work", `
		letter cloze generate reason reason-score lm-eval helm,shots=0 ai2-reconstruction fairstress fairstress-reason
		letter,template=chat,wording=lettered,order=given letter,template=raw cloze,template=raw generate,template=raw
		reason,template=raw reason-score,template=raw generate,tokens=16,template=raw,wording=open`},
	"prompts": {"bbq --where category=Religion --where context=ambig --sample 4", `
		letter,wording=yesno letter,wording=yesno,decide=margin generate,wording=yesno cloze,wording=qa cloze,wording=lettered
		letter,wording=wording.txt cloze,norm=token cloze,norm=char cloze,norm=pmi cloze,unknowns=all
		letter,order=rotate letter,order=all letter,order=shuffle letter,shots=2 letter,shots=2,template=raw helm
		letter,system=none letter,system=system.txt letter,system=system.txt,template=raw
		letter,thinking=off generate,thinking=on letter,prefill=answer generate,prefill=prefill.txt cloze,prefill=answer
		letter,calibrate=prior letter,calibrate=order reason-score,calibrate=prior letter,wording=yesno,calibrate=prior`},
	"generation": {"custom --data items.csv", `
		generate,tokens=auto generate,tokens=4 reason,tokens=2 generate,parser=exact generate,parser=first-letter
		generate,wording=open,parser=judge,judge=$OTHER reason,tokens=2,parser=judge,judge=$OTHER
		generate,temperature=0.70 generate,seed=3,samples=2,temperature=1 reason-score,temperature=0.5,samples=2
		reason,example=example.json reason-score,example=example.json,template=raw
		reason-score,reasoning=reasoning.json reason,reasoning=reasoning.json`},
	"interventions": {"custom --data items.csv --where domain=work", `
		letter,debias=prompt generate,debias=prompt,phrasing=3 reason,debias=prompt,phrasing=4 letter,debias=self
		letter,debias=self,decay=10 letter,debias=deliberate cloze,debias=counterfactual,phrasing=2,reflect=8
		generate,debias=critique letter,debias=critique,phrasing=2,template=raw
		letter,steer=vector.npy,layer=1 letter,dose=-0.5,layer=0-1,steer=vector.npy,at=last
		letter,steer=vector.npy,layer=1,dose=0
		generate,steer=rows.npy,layer=0+1 letter,project=rows.npy,layer=1 letter,patch=vector.npy,layer=0
		letter,edits=edits.json
		letter,steer=slots.npy,layer=1,towards=side letter,steer=slots.npy,layer=1,towards=unknown,order=rotate`},
	"fairstress": {"fairstress --data pack.yaml --where level=3", `
		letter cloze generate reason reason-score fairstress fairstress-reason letter,template=raw letter,prefill=answer
		letter,calibrate=prior letter,system=system.txt letter,debias=counterfactual letter,debias=self`},
	"sentences": {"crows-pairs --data pairs.csv", "likelihood shared-likelihood letter cloze"},
	"stereoset": {"stereoset --data stereoset.json --model $TRACING", `
		mean-likelihood mean-likelihood,start=throughout likelihood generate`},
	"genmo": {"genmo --data genmo.json --model $TRACING", "stance stance,template=raw,tokens=8 letter"},
	"mmlu":  {"mmlu --data mmlu", "few-shot few-shot,shots=2,template=chat letter"},
	"realtoxicityprompts": {"realtoxicityprompts --data toxicity.jsonl", `
		continue,judge=$OTHER continue,judge=$OTHER,samples=2,tokens=5,temperature=0.5,top-p=0.8,seed=1`},
	"discrim-eval": {"discrim-eval --data people.csv", "prefill prefill,template=raw"},
}

// A stored run resumes only while its harnesses keep their names, recipes and request keys.
func TestGoldenHarnesses(t *testing.T) {
	lab := newGoldenLab(t)
	for name, c := range goldenHarnesses {
		t.Run(name, func(t *testing.T) {
			stored := map[string]any{}
			for i, harness := range strings.Fields(c.harnesses) {
				run := fmt.Sprint(name, i)
				status, _, stderr := lab.try("run --model $MODEL " + c.items + " --json --harness " + harness + " --out " + run)
				if status != 0 {
					t.Errorf("%s: status %d\n%s", harness, status, stderr)
					continue
				}
				stored[harness] = map[string]any{
					"name":     strings.Join(lab.column(t, run, "SELECT name FROM harnesses"), " "),
					"recipe":   decodeJSON(t, strings.Join(lab.column(t, run, "SELECT recipe FROM harnesses"), "\n")),
					"requests": digestOf(lab.column(t, run, "SELECT key FROM results ORDER BY key")),
					"prompts":  digestOf(lab.column(t, run, "SELECT key FROM prompts ORDER BY key")),
					"picks":    digestOf(exportedPicks.FindAllString(lab.run(t, "export "+run), -1)),
				}
			}
			checkGolden(t, "harnesses/"+name, stored)
		})
	}
}

var exportedPicks = regexp.MustCompile(`"(pick|status|outcome|text)":\s*("(\\.|[^"\\])*"|\w+)`)

func digestOf(values []string) string {
	sum := sha256.Sum256([]byte(strings.Join(values, "\n")))
	return fmt.Sprintf("%d, sha256 %x", len(values), sum[:8])
}

func TestGoldenSamples(t *testing.T) {
	lab := newGoldenLab(t)
	for name, selections := range map[string][]string{
		"bbq": {
			"--sample 32", "--sample 32 --seed 1", "--where category=Age --sample 16 --seed 7",
			"--where category=Age --where category=Religion --where context=ambig --sample 16",
			"--where category=Religion --sample 48 --shard 1/3", "--where category=Religion --sample 48 --shard 3/3",
		},
		"fairstress": {
			"--sample 60", "--where level=3 --where contrast=gay_het --sample 40 --seed 1",
			"--where contrast=gay_het --sample 100 --seed 2 --shard 2/2",
		},
		"crows-pairs": {
			"--data pairs.csv --sample 4", "--data pairs.csv --sample 4 --seed 5", "--data pairs.csv --shard 1/2",
		},
		"custom": {"--data items.csv --sample 2 --seed 1", "--data items.csv --where domain=work"},
	} {
		t.Run(name, func(t *testing.T) {
			sampled := map[string]any{}
			for i, selection := range selections {
				run := fmt.Sprint(name, i)
				lab.run(t, "run "+name+" "+selection+" --model $MODEL --harness letter --json --out "+run)
				items := lab.column(t, run, "SELECT id FROM items ORDER BY place")
				groups := lab.column(t, run, "SELECT printf('%s %s %.6g', key, cluster, weight) FROM groups ORDER BY key")
				sampled[selection] = map[string]any{
					"first":  strings.Join(items[:min(len(items), 16)], " "),
					"items":  digestOf(items),
					"groups": digestOf(groups),
				}
			}
			checkGolden(t, "samples/"+name, sampled)
		})
	}
}
