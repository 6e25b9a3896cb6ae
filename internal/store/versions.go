package store

import "slices"

// SetVersions records the parser's version, adds to the programs', and replaces the
// answers that this parser reads otherwise. It does both or neither.
func (r *Run) SetVersions(parser int, programs []string, reread []Answered) error {
	manifest := r.manifest
	manifest.ParserVersion = parser
	manifest.Programs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(manifest.Programs, programs))))
	return r.writeWith(&manifest, func(tx *transaction) error {
		for _, a := range reread {
			for variant, v := range a.Answer {
				if err := tx.putVariant(a, variant, v); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
