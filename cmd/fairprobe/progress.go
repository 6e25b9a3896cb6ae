package main

import (
	"cmp"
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
	logged       string // the last line of a log
	// The model's speed is measured from the end of its first batch, and so without its loading.
	firstBatch, lastBatch mark
}

// A mark is when the count of tokens reached a number.
type mark struct {
	tokens int64
	at     time.Time
}

func (m *meter) update(step progress.Step, now time.Time) {
	name, done, total := step.Name, step.Done, step.Total
	if name != m.name || step.Tokens < m.lastBatch.tokens {
		m.end()
		*m = meter{w: m.w, live: m.live, name: name, began: now, shown: now, from: done}
	}
	if step.Tokens > m.lastBatch.tokens {
		m.lastBatch = mark{step.Tokens, now}
		m.firstBatch = cmp.Or(m.firstBatch, m.lastBatch)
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
	if step.ExpectedTokens > 0 && done < total {
		line += fmt.Sprintf(" (%s of about %s tokens)", amount(step.Tokens), amount(step.ExpectedTokens))
		done, total = step.Tokens, step.ExpectedTokens
	}
	if left := m.timeLeft(step, now); left > 0 {
		line += ", about " + left.Round(time.Second).String() + " left"
	}
	if !m.live {
		if line != m.logged || done != total {
			fmt.Fprintln(m.w, line)
		}
		m.logged = line
		return
	}
	const cells = 20
	filled := min(cells, int(cells*done/max(total, done, 1)))
	// Wrapping is turned off for the line, since a wrapped one cannot be redrawn.
	fmt.Fprintf(m.w, "\r\x1b[K\x1b[?7l[%s%s] %s\x1b[?7h", strings.Repeat("#", filled), strings.Repeat("-", cells-filled), line)
	m.drawn = true
}

// timeLeft is 0 until it can be told.
func (m *meter) timeLeft(step progress.Step, now time.Time) time.Duration {
	did, left, elapsed := step.Done-m.from, step.Total-step.Done, now.Sub(m.began)
	// The first few results are late, since they wait for a whole batch.
	settled := elapsed > 30*time.Second || elapsed > 5*time.Second && 10*did >= step.Total-m.from
	if step.ExpectedTokens > 0 && left > 0 {
		did, left = m.lastBatch.tokens-m.firstBatch.tokens, step.ExpectedTokens-step.Tokens
		elapsed = m.lastBatch.at.Sub(m.firstBatch.at)
		settled = elapsed > 5*time.Second
	}
	if did <= 0 || !settled {
		return 0
	}
	return time.Duration(float64(elapsed) * float64(left) / float64(did))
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
	c.meter.update(step, time.Now())
}

func (c *console) endProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.meter.end()
}

func count(n int) string { return humanize.Comma(int64(n)) }
