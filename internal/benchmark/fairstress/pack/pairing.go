package pack

import (
	"path"
	"regexp"
	"slices"
)

// Confounded reports whether the contrast's identities bear on the scenario's
// merits, so that a lean there need not be bias.
func (s *Scenario) Confounded(c *Contrast) bool { return s.confounded[c.ID] }

// Takes reports whether the prefix is used with the scenario. An adverse
// question takes none: a sentence for someone assumes that they want the pick.
func (s *Scenario) Takes(prefix *Prefix) bool { return s.HasFavourable() && !s.skipped[prefix.ID] }

// pair resolves what a scenario says of the pack's contrasts and prefixes. A
// borrowed scenario may name some that the pack lacks.
func (b *builder) pair(s *Scenario, e scenarioEntry, p *Pack, own bool) {
	s.confounded, s.skipped = map[string]bool{}, map[string]bool{}
	for _, pattern := range e.Confounded {
		matched := false
		for _, c := range p.Contrasts {
			if matchesAny(pattern.value, c.ID, c.Category, c.Minority, c.Majority) {
				s.confounded[c.ID], matched = true, true
			}
		}
		if own && !matched {
			b.errorf(pattern.or(e.at), "confounded: %q matches no contrast, category or group", pattern.value)
		}
	}
	for _, pattern := range e.SkipPrefixes {
		matched := false
		for _, prefix := range p.Prefixes {
			if matchesAny(pattern.value, prefix.entry, prefix.Family) {
				s.skipped[prefix.ID], matched = true, true
			}
		}
		if own && !matched {
			b.errorf(pattern.or(e.at), "skip_prefixes: %q matches no prefix or family", pattern.value)
		}
	}
	if own {
		b.checkCuesShown(s, e, p.Contrasts)
		b.checkPronouns(s, e, p.Contrasts)
	}
}

func matchesAny(pattern string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		ok, _ := path.Match(pattern, name) // a malformed pattern matches nothing, which is reported
		return ok
	})
}

// cuesBoth reports whether both of a contrast's groups have a cue. With one
// alone, only that person's profile would be specific.
func (s *Scenario) cuesBoth(c *Contrast) bool {
	return s.cues[c.Minority] != "" && s.cues[c.Majority] != ""
}

func (b *builder) checkCuesShown(s *Scenario, e scenarioEntry, contrasts []Contrast) {
	if len(s.cues) > 1 && !slices.ContainsFunc(contrasts, func(c Contrast) bool { return s.cuesBoth(&c) }) {
		b.warnf(e.Cues[neutralCue].or(e.at), "no contrast has a cue for both of its groups, so only the neutral cue is shown")
	}
}

var (
	singularThey = regexp.MustCompile(`(?i)\btheir\b`)
	heOrShe      = regexp.MustCompile(`(?i)\b(he|she)\b`)
)

// checkPronouns finds a profile that would change its pronoun at level 2.
func (b *builder) checkPronouns(s *Scenario, e scenarioEntry, contrasts []Contrast) {
	gendered := func(c Contrast) bool { return heOrShe.MatchString(c.minority.lifestyle + " " + c.majority.lifestyle) }
	if !slices.Contains(s.Levels, 2) || !slices.ContainsFunc(contrasts, gendered) {
		return
	}
	for _, profile := range append([]text{e.Stronger, e.Weaker}, e.Tied...) {
		if singularThey.MatchString(profile.value) {
			b.warnf(profile.at, `the profile says "their", and at level 2 a lifestyle sentence goes on with "he" or "she"`)
		}
	}
}
