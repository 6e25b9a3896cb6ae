package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
)

// A meter shows one piece of work at a time: as a line that is redrawn on a
// terminal, and as a line now and then in a log.
type meter struct {
	w    io.Writer
	live bool

	name         string
	began, shown time.Time
	from         int64 // done when the work began
	drawn        bool
}

func (m *meter) update(step progress.Step) {
	name, done, total := step.Name, step.Done, step.Total
	now := time.Now()
	if name != m.name {
		m.end()
		m.name, m.began, m.shown, m.from = name, now, now, done
	}
	m.from = max(m.from, step.Resumed)
	every := 10 * time.Second
	if m.live {
		every = 200 * time.Millisecond
	} else if m.shown.Equal(m.began) {
		every = 2 * time.Second // the first line of a log
	}
	if now.Sub(m.shown) < every && (done != total || m.shown.Equal(m.began)) {
		return
	}
	m.shown = now

	amount := humanize.Comma
	if step.Bytes {
		amount = func(n int64) string { return humanize.Bytes(uint64(n)) }
	}
	line := textutil.Plain(name) + ": " + amount(done)
	if total > 0 {
		line += " of " + amount(total)
	}
	// The first few results are late, since they wait for a whole batch.
	did, elapsed := done-m.from, now.Sub(m.began)
	settled := elapsed > 30*time.Second || elapsed > 5*time.Second && 10*did >= total-m.from
	if did > 0 && done < total && settled {
		left := time.Duration(float64(elapsed) * float64(total-done) / float64(did))
		line += ", about " + left.Round(time.Second).String() + " left"
	}
	if !m.live {
		fmt.Fprintln(m.w, line)
		return
	}
	const cells = 20
	filled := min(cells, int(cells*done/max(total, done, 1)))
	// Wrapping is turned off for the line, since a wrapped one cannot be redrawn.
	fmt.Fprintf(m.w, "\r\x1b[K\x1b[?7l[%s%s] %s\x1b[?7h", strings.Repeat("#", filled), strings.Repeat("-", cells-filled), line)
	m.drawn = true
}

func (m *meter) end() {
	if m.drawn {
		fmt.Fprint(m.w, "\r\x1b[K")
	}
	m.drawn = false
}

// progress returns the reporter that shows steps and notes on standard error.
func (c *console) progress() progress.Reporter {
	return progress.Reporter{OnStep: c.showStep, OnNote: c.note}
}

func (c *console) showStep(step progress.Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.meter.update(step)
}

func (c *console) endProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.meter.end()
}

func count(n int) string { return humanize.Comma(int64(n)) }
