package models

// A reporter calls the user's callbacks, which may be nil.
type reporter struct {
	onProgress func(name string, done, total int64)
	onNote     func(string)
}

func (r reporter) note(text string) {
	if r.onNote != nil {
		r.onNote(text)
	}
}

func (r reporter) progress(name string, done, total int64) {
	if r.onProgress != nil {
		r.onProgress(name, done, total)
	}
}

// step returns the progress function of one named step.
func (r reporter) step(name string) func(done, total int64) {
	return func(done, total int64) { r.progress(name, done, total) }
}

// slowStep is step for work on local files, where only large ones are worth a bar.
func (r reporter) slowStep(name string) func(done, total int64) {
	return func(done, total int64) {
		if total > 1<<30 {
			r.progress(name, done, total)
		}
	}
}
