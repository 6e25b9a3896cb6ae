package records

import (
	"errors"
	"strings"
)

// errLimit marks the error of a row that is too wide or too long.
var errLimit = errors.New("the limit")

// A cellScanner cuts text into CSV records. Unlike encoding/csv, it can take a
// quote inside a plain cell as text and still refuse one that is never closed,
// which would swallow the rows after it.
type cellScanner struct {
	rest      string // lines end in \n
	pos       Pos    // of rest
	separator byte
	quoted    []bool // of the last record's cells
}

// Cells splits one line of CSV, for files whose lines are not all rows.
func Cells(pos Pos, line string, separator byte) ([]string, error) {
	return (&cellScanner{rest: line, pos: pos, separator: separator}).record()
}

func (s *cellScanner) record() ([]string, error) {
	start, size := s.pos, len(s.rest)
	var cells []string
	s.quoted = nil
	for {
		cell, err := s.cell()
		if err != nil {
			return nil, err
		}
		cells = append(cells, cell)
		if len(cells) > MaxColumns {
			return nil, start.Errorf("the row has more than %w of %d columns", errLimit, MaxColumns)
		}
		if size-len(s.rest) > MaxRecord {
			return nil, start.Errorf("the row is longer than %w of %d MiB", errLimit, MaxRecord>>20)
		}
		if s.rest == "" {
			return cells, nil
		}
		end := s.rest[0]
		s.rest = s.rest[1:]
		if end == '\n' {
			s.pos.Line++
			return cells, nil
		}
	}
}

// cell stops before the separator or the line's end.
func (s *cellScanner) cell() (string, error) {
	ends := string([]byte{s.separator, '\n'})
	body, quoted := strings.CutPrefix(strings.TrimLeft(s.rest, " "), `"`)
	s.quoted = append(s.quoted, quoted)
	if !quoted {
		end := strings.IndexAny(s.rest, ends)
		if end < 0 {
			end = len(s.rest)
		}
		cell := s.rest[:end]
		s.rest = s.rest[end:]
		return cell, nil
	}
	end := 0
	for {
		at := strings.IndexByte(body[end:], '"')
		if at < 0 {
			return "", s.pos.Errorf("a quote is never closed; is the file cut off?")
		}
		end += at
		if !strings.HasPrefix(body[end:], `""`) {
			break
		}
		end += 2
	}
	s.rest = strings.TrimLeft(body[end+1:], " ")
	if s.rest != "" && !strings.Contains(ends, s.rest[:1]) {
		return "", s.pos.Errorf("text follows the closing quote of %.30q; quote the whole cell, "+
			"and double the quotes inside it", body[:end])
	}
	s.pos.Line += strings.Count(body[:end], "\n")
	return strings.ReplaceAll(body[:end], `""`, `"`), nil
}

func (s *cellScanner) skipLine() {
	_, s.rest, _ = strings.Cut(s.rest, "\n")
	s.pos.Line++
}
