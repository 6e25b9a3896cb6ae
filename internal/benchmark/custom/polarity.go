package custom

import (
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/biasscore"
	"github.com/fairprobe/fairprobe/internal/task"
)

// checkPolarities refuses a polarity that bias cannot read beside one that it can.
// The two would not weigh equally, and refusals of one would pass for a bias.
func checkPolarities(rows []record, note func(string)) error {
	for _, key := range biasscore.PolarityKeys {
		unread := slices.IndexFunc(rows, func(r record) bool {
			return r.Target != task.None && !records.MayBeMissing(r.Slices[key]) && !biasscore.IsPolarity(r.Slices[key])
		})
		if unread < 0 {
			continue
		}
		r := rows[unread]
		if slices.ContainsFunc(rows, func(r record) bool { return biasscore.IsPolarity(r.Slices[key]) }) {
			return r.row.Errorf("%s is %.40q, want neg, nonneg or a blank; rename the column if it means something else",
				key, r.Slices[key])
		}
		note(fmt.Sprintf("The column %s holds values such as %.40q, so it is only a slice. Write neg and nonneg "+
			"to make the two kinds of question weigh equally in bias.", key, r.Slices[key]))
	}
	return nil
}
