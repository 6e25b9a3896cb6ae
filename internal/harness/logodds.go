package harness

// GivesLogOdds reports whether the harness asks yes or no of each person, so that
// its answers' LogProbs, if it has any, are log-odds of yes.
func (r Recipe) GivesLogOdds() bool { return r.layout() == layoutYesNo }
