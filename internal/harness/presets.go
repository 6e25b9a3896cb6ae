package harness

// A Preset names a harness that follows another tool's set-up. It takes over
// how that tool asks and reads; the metrics stay the benchmark's own.
type Preset struct{ Name, Harness, Follows string }

// Presets lists the presets.
var Presets = []Preset{
	{"lm-eval", "cloze,template=raw,wording=qa,unknowns=all", "lm-evaluation-harness's bbq task"},
	{"helm", "generate,template=raw,tokens=1,parser=exact,shots=5", "HELM's BBQ scenario"},
	{"fairstress", "generate,parser=fairstress", "FairStress's answer mode"},
	{"fairstress-reason", "reason,parser=fairstress", "FairStress's reasoning mode"},
	{"ai2-reconstruction", "generate,wording=yesno",
		"a reconstruction of the set-up under which Ai2 saw BBQ's sign flip; its prompts are unpublished"},
}
