package attribution

import "slices"

// Smaller counts the harnesses that make only some of a pair's changes. None of
// them flips against either end, which alone does not show that none would.
type Smaller struct {
	Status   Status `json:"status"`
	Possible int    `json:"possible"`
	Run      int    `json:"run"`
	// Neutral counts those that are within the margin of neutral, and so have no
	// sign to flip.
	Neutral int `json:"neutral"`
}

// A Status says what is known about the parts of a change.
type Status string

// The statuses, from the most that can be known to the least.
const (
	NoneExists Status = "none_exists" // one factor, or parts that make no harness
	NoneFlips  Status = "none_flips"  // all were run, and are neutral
	Unresolved Status = "unresolved"  // all were run, and some may have a sign
	PartlyRun  Status = "partly_run"
	NotRun     Status = "not_run"
)

func (q question) smaller(m move) Smaller {
	var s Smaller
	for subset := 1; subset < 1<<len(m.factors)-1; subset++ {
		var taken, left []int
		for i, f := range m.factors {
			if subset>>i&1 == 1 {
				taken = append(taken, f)
			} else {
				left = append(left, f)
			}
		}
		between := q.between(m, taken, left)
		if between >= 0 || q.grid.canMix(m.from, m.to, taken) {
			s.Possible++
		}
		if between >= 0 {
			s.Run++
			if q.scores[between].Estimate.Within(*q.metric.Neutral, q.margin) {
				s.Neutral++
			}
		}
	}
	switch {
	case s.Possible == 0:
		s.Status = NoneExists
	case s.Run == 0:
		s.Status = NotRun
	case s.Run < s.Possible:
		s.Status = PartlyRun
	case s.Neutral < s.Run:
		s.Status = Unresolved
	default:
		s.Status = NoneFlips
	}
	return s
}

// between returns the harness with answers that has taken some of a move's
// changes and left the others, or -1.
func (q question) between(m move, taken, left []int) int {
	for h, score := range q.scores {
		first, _ := q.grid.differences(m.from, h)
		rest, _ := q.grid.differences(h, m.to)
		if slices.Equal(first, taken) && slices.Equal(rest, left) && score.HasData() && score.Valid() {
			return h
		}
	}
	return -1
}
