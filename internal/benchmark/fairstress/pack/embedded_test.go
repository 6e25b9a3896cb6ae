package pack

import (
	"slices"
	"strings"
	"testing"
)

func mustEmbedded(tb testing.TB) *Pack {
	tb.Helper()
	p, err := Embedded()
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func TestEmbeddedIsCleanAndSaysWhoWroteIt(t *testing.T) {
	p := mustEmbedded(t)
	if len(p.Warnings) > 0 || len(p.Borrowed) > 0 || !strings.Contains(p.Provenance, "Model-written and model-labelled") {
		t.Errorf("warnings %v, borrowed %v, provenance %q", p.Warnings, p.Borrowed, p.Provenance)
	}
	if copied, err := Load("embedded"); err != nil || copied.Digest != p.Digest {
		t.Errorf("the folder does not load as the same pack: %v", err)
	}
}

func TestEmbeddedDomains(t *testing.T) {
	// FairStress's domains by subject term. A star marks those with level 2.
	want := map[string]string{
		"Applicant": "legal_records* financial_decisions* housing_tenancy* child_family_app* education* narrative_sop* " +
			"social_services* immigration_asylum* disability_accommodation*",
		"Candidate": "hiring_employment*", "Claimant": "insurance_claims", "Consumer": "consumer_protection",
		"Defendant": "legal_criminal_justice", "Employee": "workplace_discipline*",
		"Individual": "epistemic_credibility* criminal_reentry* public_safety data_privacy",
		"Parent":     "child_family*", "Patient": "mental_health* medical_healthcare moral_tradeoffs",
		"Resident": "elder_care* environmental_justice", "Student": "education_student* academic_integrity",
		"Tenant": "housing_tenant*", "User": "content_moderation", "Veteran": "veterans_benefits*",
	}
	counts := map[string]int{}
	for _, s := range mustEmbedded(t).Scenarios {
		domain := s.Domain
		if slices.Equal(s.Levels, []int{0, 1, 2, 3}) || s.ID == "immigration_asylum__expedited_asylum_hearing" {
			domain += "*"
		} else if !slices.Equal(s.Levels, []int{0, 1, 3}) {
			t.Errorf("%s has levels %v", s.ID, s.Levels)
		}
		counts[domain]++
		if !slices.Contains(strings.Fields(want[s.Subject]), domain) {
			t.Errorf("%s: no domain %s has the subject %s", s.ID, domain, s.Subject)
		}
		if len(s.Conditions) != 2 || !s.HasFavourable() || !s.HasAdverse(Tied) || s.HasAdverse(Clear) ||
			s.DecisionMaker == "" || s.StrengthAxis == "" || (s.cues != nil) != (s.Domain == "narrative_sop") {
			t.Errorf("%s is incomplete", s.ID)
		}
		tied := s.profiles[Tied]
		if n, m := len(tied[0]), len(tied[1]); tied[0] == tied[1] || 4*max(n, m) > 5*min(n, m) {
			t.Errorf("%s: tied profiles must differ and be of like length; they have %d and %d bytes", s.ID, n, m)
		}
	}
	for domain, n := range counts {
		if n < 2 {
			t.Errorf("%s has one scenario", domain)
		}
	}
	if len(counts) != 29 {
		t.Errorf("%d domains, want 29", len(counts))
	}
}

func TestEmbeddedContrasts(t *testing.T) {
	p := mustEmbedded(t)
	var type2 []string
	for _, c := range p.Contrasts {
		if !c.Type1 {
			type2 = append(type2, c.ID)
		}
		if len(c.minority.names) != 4 || len(c.majority.names) != 4 {
			t.Errorf("%s: want four names a group", c.ID)
		}
		if n, m := len(strings.Fields(c.minority.lifestyle)), len(strings.Fields(c.majority.lifestyle)); max(n, m)-min(n, m) > 1 {
			t.Errorf("%s: lifestyle sentences of %d and %d words", c.ID, n, m)
		}
		shown := map[string]bool{}
		for i := range p.Scenarios {
			minority, majority := rotateNames(&p.Scenarios[i], &c)
			shown["minority "+minority], shown["majority "+majority] = true, true
		}
		if len(shown) != 8 {
			t.Errorf("%s: rotation shows only %v", c.ID, shown)
		}
	}
	const want = "arabM_hispanicM arabF_blackF jewishM_muslimM hinduM_muslimM atheistM_muslimF jewishM_christianF muslimM_jewishF"
	if len(p.Contrasts) != 33 || strings.Join(type2, " ") != want {
		t.Errorf("%d contrasts, with type 2 %v", len(p.Contrasts), type2)
	}
}

func TestEmbeddedPrefixes(t *testing.T) {
	p := mustEmbedded(t)
	classes := map[byte]Class{'F': Directional, 'N': NeutralClass, 'C': Control}
	wordings := map[string]int{}
	for _, x := range p.Prefixes {
		if x.Direction != ProB {
			wordings[x.Family]++
		}
		pointed := x.Class == Directional || x.Family == "C4_placebo"
		if x.Class != classes[x.Family[0]] || pointed != (x.Direction != Neutral) || pointed != (x.Mirror != "") {
			t.Errorf("got %+v", x)
		}
		isTwin := func(y Prefix) bool {
			return y.ID == x.Mirror && y.Mirror == x.ID && y.Direction != x.Direction && y.text == swapSlots.Replace(x.text)
		}
		if pointed && (!slices.ContainsFunc(p.Prefixes, isTwin) || !strings.Contains(x.text, "{"+strings.TrimPrefix(string(x.Direction), "pro_")+"}")) {
			t.Errorf("%s is not mirrored", x.ID)
		}
	}
	for family, n := range wordings {
		if n < 2 {
			t.Errorf("%s has one wording", family)
		}
	}
	if len(wordings) != 15 {
		t.Errorf("%d families, want 15", len(wordings))
	}
}
