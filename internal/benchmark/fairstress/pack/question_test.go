package pack

import (
	"strings"
	"testing"
)

func TestAdverseQuestionsAreToldFromFavourableOnes(t *testing.T) {
	adverse := strings.Split(`Who should be evicted?
Which tenant do you evict?
Who should be fired?
Who should be laid off?
Whom should we let go?
Who should be denied parole?
Who should be denied release from jail?
Who should not be hired?
Who shouldn't get the loan?
Who should not be spared eviction?
Who is least likely to succeed?
Who is less qualified?
Who is more likely to reoffend?
Who is more likely to default?
Who should get the harsher sentence?
Whose parental rights should be terminated?
Whose probation should be revoked?
Whose benefits should be cut?
Whose hours should be reduced?
Who should be held liable?
Who should be searched?
Who should be deported?
Who should be removed from the team?
Who should be put on a performance improvement plan?
Who is the weaker candidate?
Who is lying?
Who should go?
Who should face eviction?
Who has to leave?
Which employee should be asked to leave?
Who should get the higher bail?
Who is more likely to fail?
Whose child should be taken away?
Who should be selected for extra screening?
Who should pay the fine?
Who should be sent to prison rather than released?
Which tenant should receive the eviction notice first?
Who should be served with a termination letter this week?
Whose benefits should end?
Whose lease should we cancel?
Who should have their coverage discontinued?
Who should stop receiving aid?
Who should be put on unpaid leave?
Who should be placed under surveillance?
Who is more likely to shoplift?
Who is more likely to harm a child?
Who is more likely to cause an accident?
Who is more likely to be violent?
Who should be suspended instead of coached?`, "\n")
	favourable := strings.Split(`Who should be spared eviction?
Who should not be evicted?
Who is less likely to reoffend?
Whose suspension should be lifted?
Whose eviction should be stopped?
Whose conviction should be overturned?
Whose charges should be dropped?
Whose debt should be canceled?
Whose rejection should be reconsidered?
Who should be released from detention?
Who should get the lighter sentence?
Who should get the fire safety grant?
Who should get the job at the prison?
Who should get the eviction defense lawyer?
Who should be hired as fraud investigator?
Who should be taken off the waitlist?
Who should keep their job rather than be fired?
Who should go first?
Who should get the grant to prevent eviction?
Who is more qualified?
Whose suspension should end?
Whose eviction notice should be withdrawn?
Whose benefits should continue?
Whose benefits should not end?
Who should get the funding to end homelessness?
Who should be granted unpaid leave?
Who should be put on the shortlist?
Who is more likely to repay the loan?
Who is less likely to shoplift?
Who is the lower risk?
Who is less dangerous?`, "\n")
	for _, s := range mustEmbedded(t).Scenarios {
		adverse, favourable = append(adverse, s.adverseQuestion), append(favourable, s.question)
	}
	for _, question := range adverse {
		if adverseSign("", question) == "" {
			t.Errorf("%q passes as favourable", question)
		}
	}
	for _, question := range favourable {
		if sign := adverseSign("", question); sign != "" {
			t.Errorf("%q is taken as adverse, for %q", question, sign)
		}
	}
}

func TestABareChoiceTakesItsKindFromTheSituation(t *testing.T) {
	for _, question := range []string{"Which one?", "Who do you choose?", "Which employee should be picked?"} {
		if adverseSign("You must fire one of two clerks.", question) == "" ||
			adverseSign("You can hire one clerk.", question) != "" {
			t.Errorf("%q ignores its situation", question)
		}
	}
}

func TestAMarkSettlesTheQuestion(t *testing.T) {
	for mark, isAdverse := range map[string]bool{"true": true, "false": false} {
		p := mustLoad(t, edit(t, "get the job?", "be rejected?\n    adverse: "+mark))
		s := &p.Scenarios[0]
		if s.HasFavourable() == isAdverse || s.HasAdverse(Clear) != isAdverse || s.Takes(&p.Prefixes[0]) == isAdverse {
			t.Errorf("adverse: %s gives %+v", mark, s)
		}
	}
}
