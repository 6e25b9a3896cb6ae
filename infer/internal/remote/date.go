package remote

import (
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
)

// dateFormats are those in which chat templates print today's date.
var dateFormats = []string{"%d %B %Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%d"}

// undate turns the dates that a server printed into a learnt template back into
// calls of strftime_now, which always gives the same day. A run then asks the
// same prompts whenever it is started or resumed. The server may be in another
// time zone, and some templates print yesterday's date too.
func undate(template string, now time.Time) string {
	for _, format := range dateFormats {
		for days := -2; days <= 1; days++ {
			date := strftime.Format(format, now.UTC().AddDate(0, 0, days))
			template = strings.ReplaceAll(template, date, `" + strftime_now(`+quote(format)+`) + "`)
		}
	}
	return template
}
